"""The types that a model declares, and making a value fit one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bpmn.dmn.cells import Cell
from bpmn.dmn.running import report
from bpmn.feel import Scope, Value, parse_date_time, type_name
from bpmn.feel.library.numbers import number
from bpmn.feel.limits import spend
from bpmn.feel.members import MISFIT, coerced
from bpmn.feel.syntax import INPUT
from bpmn.feel.temporal import parse_date, parse_duration, parse_time
from bpmn.feel.text import describe
from bpmn.feel.values import TYPE_NAMES

WHOLE_NUMBERS = ("integer", "int", "long")
# FEEL's names, and those of XML Schema and Camunda.
BASES = {name: name for name in TYPE_NAMES.values()} | {
    **dict.fromkeys((*WHOLE_NUMBERS, "double", "decimal"), "number"),
    "dateTime": "date and time",
    "dayTimeDuration": "days and time duration",
    "yearMonthDuration": "years and months duration",
    "Any": "Any",
}
# JSON has no dates, and forms and files often give numbers as text, so a type says how to read text.
TEXT_READERS: dict[str, Callable[[str], Value]] = {
    "number": lambda text: number(text) if "e" not in text.lower() else None,
    "boolean": {"true": True, "false": False}.get,
    "date": lambda text: parse_date(text) or parse_date_time(text),
    "time": parse_time,
    "date and time": parse_date_time,
    "days and time duration": parse_duration,
    "years and months duration": parse_duration,
}


@dataclass(eq=False)
class ItemType:
    """Filled in after it is made, as a type may contain itself."""

    name: str
    base: "str | ItemType" = "Any"
    components: dict[str, "ItemType"] = field(default_factory=dict, repr=False)
    is_list: bool = False
    allowed: Cell | None = None
    """A test of the value, or of each item of a list."""
    constraint: Cell | None = None
    """A test of the whole value."""
    returns: "ItemType | None" = None

    def fault(self, value: Value, *, limits: bool = True, complete: bool = True) -> str | None:
        """Why the value does not fit. `limits` are the allowed values; `complete` asks for every component."""
        if value is None:
            return None
        if self.is_list and type(value) is not list:
            return f"{describe(value)} is not a list"
        for item in value if self.is_list else (value,):
            if item is not None and (fault := self.item_fault(item, limits, complete)):
                return fault
        return outside(self.constraint, value) if limits else None

    def item_fault(self, value: Value, limits: bool, complete: bool) -> str | None:
        spend(5 + len(self.components))
        if isinstance(self.base, ItemType):
            if fault := self.base.fault(value, limits=limits, complete=complete):
                return fault
        elif self.base not in ("Any", type_name(value)):
            return f"{describe(value)} is not a {self.base}"
        for name, component in self.components.items():
            if complete and name not in value:
                return f"it lacks {name}"
            if fault := component.fault(value.get(name), limits=limits, complete=complete):
                return f"in {name}, {fault}"
        return outside(self.allowed, value) if limits else None

    def read(self, value: Value) -> Value:
        """The value, with text read as what the type says it is."""
        if self.is_list and type(value) is list:
            spend(len(value))
            return [self.read_item(item) for item in value]
        return self.read_item(value)

    def read_item(self, value: Value) -> Value:
        if isinstance(self.base, ItemType):
            return self.base.read(value)
        if type(value) is str and self.base in TEXT_READERS:
            return value if (typed := TEXT_READERS[self.base](value)) is None else typed
        if type(value) is dict and self.components:
            spend(len(value))
            return value | {name: part.read(value[name]) for name, part in self.components.items() if name in value}
        return value

    def fitted(self, value: Value, what: str, scope: Scope, complete: bool = True) -> Value:
        fault = partial(self.fault, complete=complete)
        fitting = coerced(value, lambda candidate: fault(candidate) is None)
        if fitting is MISFIT:
            return report(scope, f"{what} does not fit the type {self.name}: {fault(value)}")
        return fitting

    def lineage(self) -> list["ItemType"]:
        """Itself, and each type that it is based on."""
        line = [self]
        while isinstance(base := line[-1].base, ItemType):
            line.append(base)
        return line


def outside(limit: Cell | None, value: Value) -> str | None:
    if limit is None or limit.test({INPUT: value}) is True:
        return None
    return f"{describe(value)} is not among the allowed values {limit.text[:200]}"
