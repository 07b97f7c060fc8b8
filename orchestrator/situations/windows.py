"""What the windows hold now: those of one entity, or the global ones."""

from dataclasses import dataclass
from datetime import datetime

from bpmn.feel import Variables
from orchestrator.rules.summaries import Bucket, merged, shown
from orchestrator.rules.times import DAY_US, from_us, to_us
from orchestrator.rules.windows import Window
from orchestrator.situations.looking import Lookout
from orchestrator.situations.wording import contents

LATEST_SHOWN = 10


@dataclass(frozen=True)
class WindowNow:
    name: str
    holds: str
    description: str
    count: int
    is_partial: bool
    """It holds more events than one request reads, so its figures cover only the latest."""
    is_state: bool
    has_buckets: bool
    figures: dict[str, Variables]
    """For each field with numbers."""
    latest: list[Variables]
    """The newest first."""
    first_leaves_at: datetime | None


def windows_now(lookout: Lookout, by: str = "", key: str = "") -> list[WindowNow]:
    return [window_now(lookout, name, key) for name, window in lookout.file.rules.windows.items() if window.by == by]


def window_now(lookout: Lookout, name: str, key: str) -> WindowNow:
    window, now_us = lookout.file.rules.windows[name], lookout.file.now_us
    held = lookout.held(name, key, now_us)
    if window.bucket:
        count, figures, latest = sum(row["count"] for row in held.rows), figures_of_buckets(held.rows, window), []
    else:
        count, figures, latest = (
            len(held.rows),
            figures_of_events(held.rows, window),
            held.rows[: -LATEST_SHOWN - 1 : -1],
        )
    leaves_at = first_leaves_at(window, latest and held.rows) if not held.is_partial else None
    return WindowNow(
        name,
        contents(window),
        window.description,
        count,
        held.is_partial,
        window.count == 1,
        bool(window.bucket),
        figures,
        latest,
        leaves_at,
    )


def figures_of_events(rows: list[Variables], window: Window) -> dict[str, Variables]:
    whole = Bucket()
    for order, row in enumerate(rows):
        whole.add(row, [name for name in row if name != window.by], (0, order))
    return {name: shown(summary.as_value()) for name, summary in whole.signals.items()}


def figures_of_buckets(rows: list[Variables], window: Window) -> dict[str, Variables]:
    return {name: shown(whole) for name in window.signals if (whole := merged([row[name] for row in rows]))}


def first_leaves_at(window: Window, rows: list[Variables]) -> datetime | None:
    """From a counted window, only another event pushes one out."""
    if not rows or window.count or window.bucket:
        return None
    entered_us = to_us(rows[0]["time"]) + window.lag_us
    if window.length_us:
        return from_us(entered_us + window.length_us, window.zone)
    # Half a day more, for a day that is longer as the clocks are put back.
    within_next_us = window.start_us(entered_us) + window.reach_us + DAY_US // 2
    return from_us(window.start_us(within_next_us) + window.lag_us, window.zone)
