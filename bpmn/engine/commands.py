"""What can be asked of one root instance.

A `token` names one visit to an element, or one wait. It is unique within the root instance and all that it calls.
"""

from msgspec import Struct

from bpmn.feel import Variables


class Start(Struct, frozen=True):
    version: int
    variables: Variables = {}
    business_key: str = ""
    element: str | None = None
    """The start event; by default the plain one."""


class Complete(Struct, frozen=True):
    """A job or task is done, a timer is due, or a message or signal has come."""

    token: int
    variables: Variables = {}
    local_variables: Variables = {}


class ThrowError(Struct, frozen=True):
    """A job or task ends in a BPMN error."""

    token: int
    code: str
    message: str = ""
    variables: Variables = {}


class SetVariables(Struct, frozen=True):
    """Write variables as seen from a token, or from a called process; by default from the root."""

    variables: Variables = {}
    removed: tuple[str, ...] = ()
    token: int = 0
    local: bool = False


class Retry(Struct, frozen=True):
    """Try again what raised the incident on this token."""

    token: int


class Cancel(Struct, frozen=True):
    """End the root instance and all that it calls."""


Command = Start | Complete | ThrowError | SetVariables | Retry | Cancel
