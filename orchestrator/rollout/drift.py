"""How far a version's inputs and scores have moved, as the population stability index (PSI), and what is missing."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial
from math import sqrt
from typing import Literal

import numpy as np
from django.conf import settings
from django.db.models import Max
from msgspec import convert

from orchestrator import catalog, clock
from orchestrator.catalog.models import ModelVersion
from orchestrator.rollout.figures import ALWAYS, Days, date_of, tallies_of
from orchestrator.rollout.models import ScoreTally, Watch
from orchestrator.rollout.tallies import SCORE, trained_on
from orchestrator.scoring.profiles import Profile

# A week holds each weekday once.
WINDOW = timedelta(days=7)
ROWS_MIN = 200
# In standard deviations of what chance alone gives. Many inputs are looked at many times a day.
MARGIN = 5
DAYS_AT_ONCE = 60


@dataclass(frozen=True)
class Drift:
    """Of one input, or of the score."""

    name: str
    psi: float | None
    """None while there is too little to compare."""
    beyond_chance: float
    """What is left of it after the most that samples of this size would give by chance. The limit applies to this."""
    past_limit: bool
    against: Literal["training", "period"]
    reference: Days | None
    """The period that it is compared with, if that has begun."""
    bins: Profile | None
    expected: list[int]
    found: list[int]
    """These two have a count for each bin, and a last for missing values."""
    missing: int
    missing_rate: float | None
    trained_to_miss: bool | None
    """None if that is not known."""


@dataclass(frozen=True)
class DriftReport:
    period: Days
    rows: int
    limit: float
    inputs: list[Drift]
    score: Drift

    @property
    def never_trained_to_miss(self) -> dict[str, int]:
        """How often each such input was missing."""
        return {each.name: each.missing for each in self.inputs if each.missing and each.trained_to_miss is False}


def drift_of(version: ModelVersion, days: Days = ALWAYS, reference: Days | None = None) -> DriftReport:
    """By default its last week against its training data, or against its first week where the card has no profile."""
    last = _last_day(version)
    days = Days(_shifted(last, -1), last) if days == ALWAYS else days
    model, profiles = catalog.model_of(version), trained_on(version) if version.card else {}
    training = {} if reference else profiles
    recent, watch = _tallies(version, days), Watch.objects.filter(version=version).first() or Watch()
    bins, rows = convert(watch.bins, dict[str, Profile]), sum(tally.rows for tally in recent)
    first_weeks = {} if reference else _first_full_weeks(version, bins.keys() - training.keys())
    tallies_in = cache(partial(_tallies, version))

    def drift(name: str) -> Drift:
        profile, earlier = training.get(name), reference or first_weeks.get(name)
        if profile:
            expected, compared = [*profile.counts, profile.missing], recent
        elif earlier:
            # A first week says nothing about itself.
            compared = [tally for tally in recent if reference or date_of(tally.day) > (earlier.last or date.max)]
            expected = _sum(tallies_in(earlier), name)
        else:
            expected, compared = [], []
        found = _sum(compared, name)
        psi, beyond_chance = stability(expected, found)
        # An input such as `weekend` differs from its training on every single day.
        is_judged = len({tally.day for tally in compared}) >= WINDOW.days or np.count_nonzero(expected) != 2
        if not is_judged:
            # But it can still be told whether it is there.
            beyond_chance = stability(*([sum(each[:-1]), *each[-1:]] for each in (expected, found)))[1]
        missing = sum(tally.missing.get(name, 0) for tally in recent)
        return Drift(
            name=name,
            psi=psi,
            beyond_chance=beyond_chance,
            past_limit=beyond_chance > limit(),
            against="training" if profile else "period",
            reference=earlier,
            bins=bins.get(name),
            expected=expected,
            found=found,
            missing=missing,
            missing_rate=missing / rows if rows else None,
            trained_to_miss=profiles[name].missing > 0 if name in profiles else model.trained_to_miss.get(name),
        )

    return DriftReport(days, rows, limit(), [drift(name) for name in model.inputs], drift(SCORE))


def limit() -> float:
    return float(settings.LIMITS.drift_percent / 100)


def stability(expected: Sequence[int], found: Sequence[int]) -> tuple[float | None, float]:
    """The index, and what is left of it beyond chance."""
    if min(sum(expected), sum(found)) < ROWS_MIN or len(expected) != len(found):
        return None, 0
    counts = np.array([expected, found], float)
    # Half a row in each bin that either has, so that an empty one is large but not infinite.
    counts = counts[:, counts.any(0)] + 0.5
    then, now = counts / counts.sum(1, keepdims=True)
    psi, freedom = float((now - then) @ np.log(now / then)), len(now) - 1
    # Between two samples of one population, the index divided by this scale is chi-squared.
    scale = 1 / sum(expected) + 1 / sum(found)
    return psi, max(0, psi - scale * (freedom + MARGIN * sqrt(2 * freedom)))


def _last_day(version: ModelVersion) -> date:
    """An event with a wrong date, far ahead, must not draw the window away from all others."""
    today = clock.now().date()
    last = tallies_of(version, Days(last=today + timedelta(1))).filter(rows__gt=0).aggregate(day=Max("day"))["day"]
    return today if last is None else date_of(last)


def _first_full_weeks(version: ModelVersion, names: Collection[str]) -> dict[str, Days]:
    """For each, the first with enough in its bins to be a reference."""
    weeks: dict[str, deque[tuple[int, int]]] = {name: deque() for name in names}
    tallies = tallies_of(version, ALWAYS).order_by("day", "rival").values_list("day", "counts")
    found: dict[str, Days] = {}
    done = 0
    while len(found) < len(weeks) and (some := tallies[done : done + DAYS_AT_ONCE]):
        done += DAYS_AT_ONCE
        for day, counts in some:
            for name in (weeks.keys() - found.keys()) & counts.keys():
                (week := weeks[name]).append((day, sum(counts[name])))
                while week[0][0] <= day - WINDOW.days:
                    week.popleft()
                if sum(rows for _, rows in week) >= ROWS_MIN:
                    found[name] = Days(first := date_of(week[0][0]), _shifted(first, 1))
    return found


def _shifted(day: date, way: int) -> date:
    """The other end of the window."""
    return date.fromordinal(min(max(day.toordinal() + way * (WINDOW.days - 1), 1), date.max.toordinal()))


def _tallies(version: ModelVersion, days: Days) -> list[ScoreTally]:
    return list(tallies_of(version, days).filter(rows__gt=0).only("day", "rows", "missing", "counts"))


def _sum(tallies: Sequence[ScoreTally], name: str) -> list[int]:
    rows = [tally.counts[name] for tally in tallies if name in tally.counts]
    return [sum(column) for column in zip(*rows, strict=True)]
