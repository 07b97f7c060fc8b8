"""A window's buckets over any period, rolled up."""

from dataclasses import dataclass, replace
from datetime import datetime

from bpmn.errors import NotFound, Rejection, TooLarge
from bpmn.feel import Variables
from orchestrator.events import stored
from orchestrator.rules.buckets import Buckets
from orchestrator.rules.document import unknown
from orchestrator.rules.fields import UnfitError, as_date_time
from orchestrator.rules.firing import LATEST
from orchestrator.rules.schedules import PERIODS_US, STEPS_US
from orchestrator.rules.times import BEGINNING_US, DAY_US, to_us
from orchestrator.rules.windows import Window
from orchestrator.situations.files import LiveFile
from orchestrator.situations.looking import BoundedPast
from orchestrator.situations.windows import figures_of_buckets

EVENTS_MAX = 200_000
BUCKETS_MAX = 2000
BUCKETS_USUAL = 62
PERIOD_USUAL_US = 366 * DAY_US


@dataclass(frozen=True)
class Stretch:
    start: datetime
    count: int
    figures: dict[str, Variables]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    every: str
    count: int
    figures: dict[str, Variables]
    buckets: list[Stretch]
    """Those with events, oldest first."""


def summarise(file: LiveFile, name: str, key: str, start: str = "", end: str = "", every: str = "") -> Period:
    """Of the events in `[start, end)`. By default that is the window as it stands, up to a year of it."""
    window = bucket_window(file, name, key)
    end_us = time_us_in("to", end, window) if end else file.now_us - window.lag_us + 1
    usual_us = max(window.start_us(end_us + window.lag_us - 1), end_us - PERIOD_USUAL_US)
    start_us = time_us_in("from", start, window) if start else usual_us
    if start_us >= end_us:
        raise Rejection("`from` must be before `to`")
    if every and every not in PERIODS_US:
        raise Rejection(unknown("period", every, PERIODS_US))
    places = BoundedPast(file).places(window.of, window.by, key, EVENTS_MAX + 1, start_us, (end_us, 0))
    if len(places) > EVENTS_MAX:
        raise TooLarge(f"the period has more than {EVENTS_MAX:,} events; ask for a shorter one")
    spread_us = places[0][0] - places[-1][0] if places else 0
    every = every or next((unit for unit, size in PERIODS_US.items() if spread_us < size * BUCKETS_USUAL), "year")
    rows = rolled_up(window, key, sorted({position for _, position in places}), every)
    return Period(
        file.time(start_us),
        file.time(end_us),
        every,
        sum(row["count"] for row in rows),
        figures_of_buckets(rows, window),
        [Stretch(row["start"], row["count"], figures_of_buckets([row], window)) for row in rows],
    )


def bucket_window(file: LiveFile, name: str, key: str) -> Window:
    windows = {name: window for name, window in file.rules.windows.items() if window.bucket}
    if name not in windows:
        raise NotFound(unknown("window with `bucket`", name, windows))
    if bool(key) != bool(windows[name].by):
        raise Rejection(f"{name} is global, so it takes no `key`" if key else f"{name} needs a `key`")
    return windows[name]


def time_us_in(name: str, text: str, window: Window) -> int:
    try:
        return to_us(as_date_time(text, window.zone))
    except UnfitError as wanted:
        raise Rejection(f"`{name}` must be {wanted}") from None


def rolled_up(window: Window, key: str, positions: list[int], every: str) -> list[Variables]:
    rolled = replace(window, bucket=STEPS_US.get(every, every), length_us=0, period="", lag_us=0)
    buckets = Buckets(BEGINNING_US, rolled)
    for start in range(0, len(positions), stored.CHUNK):
        for event in sorted(stored.at_positions(positions[start : start + stored.CHUNK]), key=lambda e: e.position):
            if event.type in window.of and key in event.keys(window.by):
                buckets.add(event, None)
        if len(buckets.times) > BUCKETS_MAX:
            raise TooLarge(
                f"that makes more than {BUCKETS_MAX:,} buckets; ask for a shorter period or a longer `every`"
            )
    return buckets.listed(buckets.span(rolled, LATEST, LATEST))
