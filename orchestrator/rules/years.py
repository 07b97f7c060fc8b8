"""Rows that apply to some years only. A document's period chooses among them, whenever it is sent."""

import re
from collections.abc import Iterable

from bpmn.feel import ExpressionError
from orchestrator.rules.document import Entry
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.fields import YEARS

SPELLED = re.compile(r"(\d{4})? *(\.\.)? *(\d{4})?", re.ASCII)


def read_years(entry: Entry, triggers: Iterable[EventType]) -> frozenset[int]:
    for trigger in triggers:
        if not (trigger.heading and trigger.heading.period):
            raise entry.mistake(f"`year` goes by a period, which {trigger.name} lacks; name one under `documents`")
    if not (years := frozenset(year for item in entry.items() for year in years_in(item))):
        raise entry.mistake("`year` needs at least one year")
    return years


def years_in(entry: Entry) -> range:
    found = SPELLED.fullmatch(entry.text())
    first, dots, last = found.groups() if found else (None, None, None)
    years = range(int(first or YEARS[0]), int((last or YEARS[-1]) if dots else first or 0) + 1)
    if not (first or last) or (last and not dots) or not years or years[0] not in YEARS or years[-1] not in YEARS:
        raise entry.mistake(f"`year` must be such as 2024, 2020..2023, 2025.. or a list; found `{entry.text()[:40]}`")
    return years


def year_of(event: Event, event_type: EventType) -> int:
    """That in which its period starts."""
    period = event_type.heading and event_type.heading.period_of(event.fields)
    if not period:
        raise ExpressionError(f"this {event.type} has no period, so no year's rules apply; correct it")
    return period.first.year
