"""A case's variables, laid out for reading: plain values as a list of facts, and lists of records as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bpmn.feel import Value, Variables
from bpmn.forms.form import dig
from orchestrator import catalog
from orchestrator.cases.answers import EMPTY
from orchestrator.cases.case import Case

PROPERTY = "casewright:facts"
FACTS_SHOWN = 30
TABLES_SHOWN, ROWS_SHOWN, COLUMNS_SHOWN = 3, 50, 6
ENVELOPE = ("id", "type", "position")
SHOWN_AS_WHY = ("score", "reasons", "because", "causes", "rule", "model_version", "features")


def facts_of(case: Case) -> list[tuple[str, Value]]:
    """Those that the process names, as in `applicant.name, income as Yearly income`, or else all."""
    if declared := catalog.process_of(case.version).properties.get(PROPERTY):
        named = (item.strip().partition(" as ") for item in declared.split(","))
        found = [
            (label or path.replace(".", " "), dig(case.variables, tuple(path.split(".")))) for path, _, label in named
        ]
    else:
        found = list(islice(plain_facts(unexplained(case)), FACTS_SHOWN))
    return [(label, value) for label, value in found if value not in EMPTY]


def unexplained(case: Case) -> Variables:
    # The message that brings an alert also leaves its event behind.
    hidden = (*SHOWN_AS_WHY, "event") if case.alerts else SHOWN_AS_WHY if case.main_alert else ()
    return {name: value for name, value in case.other_variables.items() if name not in hidden}


def plain_facts(variables: Variables) -> Iterator[tuple[str, Value]]:
    """The event that began a case, and its features, are the case's own facts, so they get no prefix."""
    for name, value in variables.items():
        if name == "event" and isinstance(value, dict) and value.keys() >= set(ENVELOPE):
            yield str(value["type"]), value["id"]
            yield from flattened({field: each for field, each in value.items() if field not in ENVELOPE})
        else:
            yield from flattened(value if name == "features" and isinstance(value, dict) else {name: value})


def flattened(variables: Variables, within: str = "") -> Iterator[tuple[str, Value]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{within}{name} ")
        elif not is_table(value):
            yield within + name, value


def is_table(value: Value) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[Variables]
    total: int


def tables_of(case: Case) -> list[Table]:
    """Such as an invoice's lines. A case with alerts is about those, and its other lists are its bookkeeping."""
    lists = [] if case.alerts else [(name, rows) for name, rows in unexplained(case).items() if is_table(rows)]
    return [
        Table(name, columns_in(rows[:ROWS_SHOWN]), rows[:ROWS_SHOWN], len(rows)) for name, rows in lists[:TABLES_SHOWN]
    ]


def columns_in(rows: list[Variables]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))[:COLUMNS_SHOWN]
