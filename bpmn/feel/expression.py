"""A compiled expression, whichever language it was written in."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from bpmn.feel.limits import metered, spend_on_value
from bpmn.feel.names import Route, missing_part
from bpmn.feel.values import Scope, Value

Frame: TypeAlias = list[Any]
"""The scope, and then one slot for each local variable."""
Code: TypeAlias = Callable[[Frame], Value]


class Expression:
    """Call it with a scope. It keeps no state, so threads can share it."""

    __slots__ = ("code", "metered", "names", "needed", "slots", "text")

    def __init__(
        self, text: str, code: Code, reads: Iterable[tuple[Route, bool]] = (), slots: int = 0, metered: bool = True
    ) -> None:
        """Only code whose work is bounded by its own length may go without the meter."""
        uses = list(reads)
        self.text = text
        self.names = frozenset(route[0] for route, _ in uses)
        self.needed = tuple(dict.fromkeys(route for route, needed in uses if needed))
        self.code = code
        self.slots = (None,) * slots
        self.metered = metered

    def __call__(self, scope: Scope) -> Value:
        return metered(self.paying, scope) if self.metered else self.code([scope])

    def paying(self, scope: Scope) -> Value:
        value = self.code([scope, *self.slots])
        if type(value) is list or type(value) is dict:
            spend_on_value(value)
        return value

    def undefined(self, scope: Scope) -> list[str]:
        """The names and dotted paths that it reads, that the scope lacks, and that it does not check for itself."""
        return list(dict.fromkeys(filter(None, (missing_part(route, scope) for route in self.needed))))

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"
