"""Settings that are read with a check, so that a wrong one is refused by its name."""

import os
from collections.abc import Sequence
from urllib.parse import urlsplit

from bpmn.errors import Rejection


def text(name: str, default: str = "") -> str:
    """As it is. django-environ would take a password that begins with $ for the name of another variable."""
    return os.environ.get(name) or default


def whole_number(name: str, default: int) -> int:
    found = text(name).strip()
    if found and not found.isdecimal():
        raise Rejection(f"{name} must be a whole number, in digits alone; found {found!r}")
    return int(found or default)


def url(name: str, schemes: Sequence[str], example: str) -> str:
    """Empty if it is not set. A refusal does not repeat it, as it may hold a password."""
    found = text(name).strip()
    if found and found.partition("://")[0] not in schemes:
        raise Rejection(f"{name} must be a URL that begins like {example}")
    try:
        # SQLite's URL for memory is sqlite://:memory:
        _ = found.endswith(":memory:") or urlsplit(found).port
    except ValueError:
        raise Rejection(
            f"{name} has no readable host and port; wanted {example}. In a password, write / # ? as %2F %23 %3F."
        ) from None
    return found
