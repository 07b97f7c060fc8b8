"""What a shadow model adds to the CPU time of the card flow, what the records cost, and how quick the figures are.

Stretches of traffic with and without a shadow take turns, so that both meet windows that are as full.
The argument is the number of days.
"""

import io
import sys
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from benchmarks import verdict
from benchmarks.scratch_log import batches, scratch_log, with_labels
from orchestrator.examples.card_simulator import simulate

MODEL = "card_fraud_model"
CARDS, TERMINALS, DAYS = 1200, 2400, 16
WARM_UP_TURNS = 4
SHADOW_SHARE_TARGET, QUERY_MS_TARGET = 0.1, 200


def twin(content: bytes) -> bytes:
    """The same trees in other bytes, and so another version."""
    with zipfile.ZipFile(buffer := io.BytesIO(content), "a") as archive:
        archive.comment = b"twin"
    return buffer.getvalue()


def cpu_s(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def measure_flow(days: int) -> None:
    from orchestrator import events, solutions
    from orchestrator.people.actors import SYSTEM
    from orchestrator.reports import following as reports
    from orchestrator.rollout import changes, figures, following
    from orchestrator.scoring import SCORE_TOPIC, keep_scores, versions
    from workers.rig import Rig

    solutions.deploy(solution := solutions.find_solution("card_fraud"))
    candidate, rig = versions.register(MODEL, twin(solution.files[f"{MODEL}.zip"])), Rig()
    spent: Counter[tuple[str, bool]] = Counter()

    def note(what: str, work: Callable[[], object]) -> None:
        spent[what, has_shadow] += cpu_s(work)  # type: ignore[assignment]

    def keep(*batch: Any) -> None:
        note("records", partial(keep_scores, *batch))

    rig.handlers[SCORE_TOPIC] = replace(rig.handlers[SCORE_TOPIC], keep=keep)
    traffic = simulate(11, CARDS, TERMINALS, datetime(2024, 1, 1, tzinfo=UTC), days)
    for turn, batch in enumerate(batches(with_labels(traffic, timedelta(7)))):
        has_shadow = turn % 4 < 2
        if turn % 4 == 0:
            changes.shadow(candidate, SYSTEM)
        elif turn % 4 == 2:
            changes.stop(MODEL, SYSTEM)
        for work in (partial(events.log_events, [event for event, _ in batch]), rig.settle, reports.catch_up):
            note("flow", work)
        note("following", following.catch_up)
        spent["transactions", has_shadow] += sum(is_fraud is not None for _, is_fraud in batch)
        if turn == WARM_UP_TURNS - 1:
            # Until here, modules were loaded, the scorer compiled, and the bins for drift chosen.
            spent.clear()

    assert figures.figures_of(candidate).scored >= spent["transactions", True], figures.failures_of(candidate)
    each_us = {key: spent[key] / spent["transactions", key[1]] * 1e6 for key in spent}
    alone, beside = (each_us["flow", shadow] + each_us["following", shadow] for shadow in (False, True))
    added = beside / alone - 1
    print(f"CPU per transaction in µs: {alone:,.0f} without a shadow, {beside:,.0f} with one")
    print(f"Of that, for its record: {each_us['records', False]:,.0f}")
    print(f"For roll-ups: {each_us['following', False]:,.0f}, with the shadow {each_us['following', True]:,.0f}")
    print(f"A shadow adds {added:.1%}, target {SHADOW_SHARE_TARGET:.0%}: {verdict(added < SHADOW_SHARE_TARGET)}")


def measure_figures() -> None:
    """They read one row a day, however many scores it stands for. So the last day is copied, to make a year."""
    from orchestrator.rollout import drift, figures
    from orchestrator.rollout.models import ScoreTally
    from orchestrator.scoring import versions

    candidate, live = versions.versions_of(MODEL)
    first_day = ScoreTally.objects.earliest("day").day
    for tally in {(each.version_id, each.rival): each for each in ScoreTally.objects.order_by("day")}.values():
        for day in range(first_day - 365, first_day):
            tally.pk, tally.day = None, day
            tally.save()
    queries: dict[str, Callable[[], object]] = {
        "Figures": partial(figures.figures_of, live),
        "Comparison": partial(figures.compare, live, candidate),
        "Drift": partial(drift.drift_of, live, figures.Days(figures.date_of(first_day - 365))),
    }
    for name, work in queries.items():
        ms = cpu_s(work) * 1000
        print(f"{name} over a year in CPU ms: {ms:,.0f}, target {QUERY_MS_TARGET}: {verdict(ms < QUERY_MS_TARGET)}")


if __name__ == "__main__":
    with scratch_log():
        measure_flow(int(sys.argv[1]) if sys.argv[1:] else DAYS)
        measure_figures()
