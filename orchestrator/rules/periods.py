"""The stretch of days that a document covers."""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from bpmn.feel import Value, to_text
from orchestrator.rules.fields import YEARS

# What a date in a field of this name stands for, in months.
MONTHS = {"day": 0, "month": 1, "quarter": 3, "year": 12}
SPELLED = re.compile(r"(\d{4})(?:-?Q([1-4])|-(\d\d)(?:-(\d\d))?)?", re.ASCII | re.IGNORECASE)


class Period(NamedTuple):
    first: date
    last: date

    def __str__(self) -> str:
        first, last = self
        if first == last:
            return str(first)
        quarter = f"{first.year}-Q{(first.month + 2) // 3}"
        names = {12: str(first.year), 3: quarter, 1: f"{first:%Y-%m}"}
        return next((name for months, name in names.items() if around(first, months) == self), f"{first} to {last}")


def period_in(value: Value, months: int) -> Period | None:
    """A date stands for the `months` around it. `2024`, `2024-Q1` and `2024-03` say their own length."""
    if isinstance(value, date):
        day = value.date() if isinstance(value, datetime) else value
        return around(day, months)
    found = SPELLED.fullmatch(to_text(value).strip()) if value is not None else None
    if not found or int(found[1]) not in YEARS:
        return None
    year, quarter, month, day_of_month = found.groups()
    try:
        day = date(int(year), int(quarter) * 3 if quarter else int(month or 1), int(day_of_month or 1))
    except ValueError:
        return None
    return around(day, months if day_of_month else 3 if quarter else months or 1 if month else 12)


@lru_cache(maxsize=4096)
def around(day: date, months: int) -> Period:
    """Periods of several months are counted from January."""
    if not months:
        return Period(day, day)
    first = day.replace(month=(day.month - 1) // months * months + 1, day=1)
    last = first.replace(month=first.month + months - 1)
    return Period(first, last + timedelta(days=monthrange(last.year, last.month)[1] - 1))
