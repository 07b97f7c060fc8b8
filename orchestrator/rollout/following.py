"""Behind the decisions: shadows score, labels find their scores, the roll-ups grow, and drift is noticed.

A round reads and computes with no lock held. It commits only if no other round has since, so a score counts once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from orchestrator.database import query, transactional, update_rows
from orchestrator.rollout import drift_events, labels, shadows, tallies
from orchestrator.rollout.models import Counting
from orchestrator.rollout.tallies import Batch
from orchestrator.scoring.models import Score

# On SQLite all other writers wait while a round is written.
SCORES_PER_ROUND = 2000
POSITIONS_PER_ROUND = 4000


def keep_up() -> bool:
    """One round of each. Says whether more is waiting. Where there is nothing, it only reads."""
    return _count_scores() | _count_labels()


def catch_up(rounds_max: int | None = None) -> bool:
    """Says whether all that has committed could be counted in so many rounds."""
    rounds = 1
    while keep_up():
        if rounds == rounds_max:
            return False
        rounds += 1
    return True


def scores_waiting() -> int:
    return Score.objects.filter(counted=False).count()


def _count_scores() -> bool:
    seen = _progress()
    sql = (
        f"SELECT {Batch.COLUMNS}, event, names, features FROM orchestrator_score WHERE NOT counted ORDER BY id LIMIT %s"
    )
    if not (rows := query(sql, SCORES_PER_ROUND)):
        return False
    batch, features = _labelled(Batch.of(rows), [row[-3] for row in rows]), shadows.rows_in([row[-2:] for row in rows])
    runs = {}
    for side in batch.sides():
        run = shadows.run(side.version, [features[at] for at in side.at], scoring=not side.decides)
        runs[side.version.id, side.decides] = run
        if not side.decides:
            batch.shadow_score[side.at] = run.scores

    # Afresh, as it is now known which scores have a rival.
    sides = list(batch.sides())

    def write() -> None:
        _update(batch, np.arange(len(rows)))
        for side in sides:
            tallies.add_scores(batch, side, runs[side.version.id, side.decides])

    if not _commit(seen, seen.position, write):
        return True
    for side in sides:
        if side.decides:
            drift_events.notice(side.version)
    return len(rows) == SCORES_PER_ROUND


def _count_labels() -> bool:
    """A score that is not counted yet is left alone: it will look for its own label."""
    seen = _progress()
    [(end, scores)] = query("SELECT (SELECT max(position) FROM orchestrator_log), max(id) FROM orchestrator_score")
    if scores is None or (end or 0) <= seen.position:
        return False
    last = min(end, seen.position + POSITIONS_PER_ROUND)
    events = labels.labelled_between(seen.position, last, labels.label_types())
    rows = query(f"SELECT {Batch.COLUMNS}, event FROM orchestrator_score WHERE event = ANY(%s) AND counted", events)
    before = Batch.of(rows) if rows else None
    after = before and _labelled(before, [row[-1] for row in rows])

    def write() -> None:
        if before and after:
            is_same = np.isclose(before.label, after.label, equal_nan=True) & (before.weight == after.weight)
            if not is_same.all():
                _update(after, np.flatnonzero(~is_same))
                tallies.change_labels(before, after)

    return not _commit(seen, last, write) or last < end


def _labelled(batch: Batch, events: Sequence[int | None]) -> Batch:
    known, none = labels.labels_of({event for event in events if event}, labels.label_types()), labels.Label()
    found = np.array([known.get(event or 0, none) for event in events] if known else [none], float)
    positive, weight = np.broadcast_to(found, (len(events), 2)).T
    return replace(batch, label=positive, weight=weight)


def _update(batch: Batch, at: tallies.Places) -> None:
    columns: list[list[Any]] = [each[at].tolist() for each in (batch.shadow_score, batch.label, batch.weight, batch.id)]
    rows = [
        (shadow if shadow == shadow else None, bool(label) if label == label else None, weight, True, id)
        for shadow, label, weight, id in zip(*columns, strict=True)
    ]
    update_rows(Score, ("shadow_score", "label", "weight", "counted"), rows)


def _progress() -> Counting:
    return Counting.objects.filter(id=1).first() or Counting(id=1)


@transactional
def _commit(seen: Counting, position: int, write: Callable[[], None]) -> bool:
    if not seen.rounds:
        Counting.objects.bulk_create([Counting(id=1)], ignore_conflicts=True)
    if not Counting.objects.filter(id=1, rounds=seen.rounds).update(rounds=seen.rounds + 1, position=position):
        return False
    write()
    return True
