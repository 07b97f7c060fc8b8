"""Text that is indexed: business keys, correlation keys, names and ids."""

from bpmn.engine.effects import KEY_LENGTH_MAX
from bpmn.errors import Rejection


def check_keys(**keys: str | None) -> None:
    for what, key in keys.items():
        if key and (len(key) > KEY_LENGTH_MAX or "\0" in key):
            raise Rejection(f"the {what.replace('_', ' ')} must be at most {KEY_LENGTH_MAX} characters, none a NUL")
