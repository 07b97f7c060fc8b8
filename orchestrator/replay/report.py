"""What a replay found. Its fields are those of the JSON report."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct


class Both(Struct):
    live: int | float
    draft: int | float

    @property
    def difference(self) -> int | float:
        return self.draft - self.live


class Example(Struct):
    live: str
    draft: str
    """What the tables gave, where that differs."""
    instance: int | None
    """The live one."""
    position: int | None = None
    event: str | None = None
    """Its type and id."""
    amount: Decimal | None = None
    fraud: bool | None = None


class Change(Struct):
    live: str
    draft: str
    count: int
    examples: list[Example]


class Decisions(Struct):
    compared: int
    changed: int
    unknown: int
    """The draft came to a question that nobody has answered."""
    not_compared: int
    """Live has no decision on record, or has yet to come to one."""


class Fraud(Struct):
    count: int = 0
    amount: float = 0


class Detection(Struct):
    known: Fraud
    live: Fraud
    draft: Fraud
    """What each has caught of it."""
    gained: Fraud
    lost: Fraud
    unknown: Fraud
    flagged: Both
    false_alarms: Both
    unlabelled: Both
    """Flagged, and nothing is known of them."""


class Line(Struct):
    process: str
    name: str
    live: int
    draft: int

    @property
    def difference(self) -> int:
        return self.draft - self.live


class Work(Line):
    minutes: float | None
    """The usual handling time; None if none is recorded."""


class Workload(Struct):
    cases: Both
    cases_a_day: Both
    handler_hours: Both | None
    """Of the tasks that have a handling time."""
    tasks: list[Work]


class Unknown(Struct):
    process: str
    name: str
    count: int


class Report(Struct):
    first: datetime
    last: datetime
    days: float
    baseline: Literal["recorded", "replayed", "none"]
    decisions: Decisions
    changes: list[Change]
    detection: Detection | None
    workload: Workload
    unknown: list[Unknown]
    ends: list[Line]
    derived: list[Line]
    notes: list[str]

    @property
    def figures(self) -> list[tuple[str, Both, int]]:
        """Live beside draft: a heading, the two numbers, and their decimals."""
        rows = []
        if found := self.detection:
            rows.append((f"Known fraud caught, of {found.known.count:,}", Both(found.live.count, found.draft.count), 0))
            if found.known.amount:
                rows.append(
                    (f"Amount caught, of {found.known.amount:,.2f}", Both(found.live.amount, found.draft.amount), 2)
                )
            rows += [("False alarms", found.false_alarms, 0), ("Flagged, with no label", found.unlabelled, 0)]
        load = self.workload
        rows += [("Cases", load.cases, 0), ("Cases a day", load.cases_a_day, 1)]
        return rows + ([("Handler hours", load.handler_hours, 1)] if load.handler_hours else [])
