"""Where a value lies along an axis, and the round values that are written on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import count, takewhile
from math import ceil, floor, log10

Position = float | Decimal | datetime
TICKS_MAX = 6
MINUTE, HOUR, DAY = 60, 3600, 86_400
CLOCK_STEPS_S = (
    *(1, 5, 15, 30),
    *(minutes * MINUTE for minutes in (1, 2, 5, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 6, 12)),
    *(days * DAY for days in (1, 2, 4, 7, 14)),
)


def plain(number: float) -> str:
    return f"{number + 0.0:,.12g}"


def percentage(share: float) -> str:
    return f"{100 * share:.3g}%"


@dataclass(frozen=True)
class Axis:
    """It shows times if it is given datetimes. An end that is left open follows the data."""

    label: str = ""
    low: Position | None = None
    high: Position | None = None
    written: Callable[[float], str] = plain
    logarithmic: bool = False
    """Zero and less are then drawn at the low end."""
    zone: tzinfo = UTC


@dataclass(frozen=True)
class Scale:
    """An axis, fitted to the data."""

    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    written: Callable[[float], str]
    logarithmic: bool = False

    def place(self, number: float) -> float:
        """From 0 to 100."""
        number = min(max(number, self.low), self.high)
        if self.logarithmic:
            return 100 * log10(number / self.low) / log10(self.high / self.low)
        return 100 * (number - self.low) / (self.high - self.low)


def number_of(position: Position) -> float:
    return position.timestamp() if isinstance(position, datetime) else float(position)


def scale_for(axis: Axis, numbers: Sequence[float], of_times: bool = False) -> Scale:
    if axis.logarithmic:
        numbers = [number for number in numbers if number > 0] or [1]
    low = min(numbers, default=0) if axis.low is None else number_of(axis.low)
    high = max(low, max(numbers, default=1) if axis.high is None else number_of(axis.high))
    if of_times:
        return _times(axis, low, high) if low < high else _times(axis, low - MINUTE, high + MINUTE)
    if axis.logarithmic:
        first = floor(log10(low))
        last = max(ceil(log10(high)), first + 1)
        powers = [10.0**power for power in range(last, first - 1, -ceil((last - first) / TICKS_MAX))]
        return Scale(axis.label, 10.0**first, 10.0**last, [(at, axis.written(at)) for at in powers], axis.written, True)
    if high - low <= abs(high) * 1e-11:
        room = abs(high) / 10 or 1
        low, high = low - room if low and axis.low is None else low, high + room
    unit = 10.0 ** floor(log10((high - low) / (TICKS_MAX - 1)))
    step = next(unit * times for times in (1, 2, 5, 10) if (high - low) / (unit * times) <= TICKS_MAX - 1 + 1e-9)
    low = floor(low / step + 1e-9) * step if axis.low is None else low
    high = ceil(high / step - 1e-9) * step if axis.high is None else high
    ticks = [steps * step for steps in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)]
    return Scale(axis.label, low, high, [(at, axis.written(at)) for at in ticks], axis.written)


def _times(axis: Axis, low: float, high: float) -> Scale:
    def written(seconds: float) -> str:
        return f"{datetime.fromtimestamp(seconds, axis.zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")

    moments = takewhile(lambda tick: tick[0] <= high, _round_times(datetime.fromtimestamp(low, axis.zone), high - low))
    ticks = {seconds: text for seconds, text in moments if seconds >= low}
    return Scale(f"{axis.label or 'Time'} ({axis.zone})", low, high, list(ticks.items()), written)


def _round_times(start: datetime, span_s: float) -> Iterator[tuple[float, str]]:
    """By the wall clock, so that midnight stays midnight across a clock change."""
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    if step_s := next((step for step in CLOCK_STEPS_S if span_s / step <= TICKS_MAX), None):
        for steps in count(int((start - midnight).total_seconds() // step_s)):
            moment = midnight + timedelta(seconds=steps * step_s)
            clock = f"{moment:%H:%M:%S}" if step_s < MINUTE else f"{moment:%H:%M}"
            yield moment.timestamp(), f"{moment.day} {moment:%b}" if clock == "00:00" else clock
    months = span_s / (30.5 * DAY * TICKS_MAX)
    step = next((step for step in (1, 2, 3, 6) if step >= months), 12 * ceil(months / 12))
    for month in range(start.year * 12, MAXYEAR * 12, step):
        moment = midnight.replace(year=month // 12, month=month % 12 + 1, day=1)
        yield moment.timestamp(), f"{moment:%b %Y}" if step < 12 else str(moment.year)
