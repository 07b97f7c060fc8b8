"""A replay from end to end. This process reads the history and compares, while a helper plays what it has read."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bpmn.errors import Rejection
from orchestrator import monitors
from orchestrator.replay import workload
from orchestrator.replay.comparing import report_of
from orchestrator.replay.derived import derived_in
from orchestrator.replay.ledger import DRAFT, LIVE, Ledger
from orchestrator.replay.period import Period, period_of
from orchestrator.replay.report import Report
from orchestrator.replay.sides import Side, sides_of
from orchestrator.replay.tape import STRETCH, Stretch, Tape
from orchestrator.replay.truth import read_labels, read_verdicts
from orchestrator.solutions import Solution
from workers.scenarios.helpers import result_in, take_helper
from workers.scenarios.stage import HARMLESS

# A stage in words, and how far the whole has come, from 0 to 1. It is called at least every second, and may raise.
Progress = Callable[[str, float], None]
POLL_S = 1


@dataclass(frozen=True)
class Plan:
    live: Side
    draft: Side
    period: Period


def plan(solution: Solution, start: datetime | None, end: datetime | None, replays_live: bool = False) -> Plan:
    """Raises where the draft has errors, or the period is empty."""
    live, draft = sides_of(solution)
    return Plan(live, draft, period_of(live, draft, start, end, replays_live))


class Remote:
    """A player in a helper. It works on one request while the next is prepared."""

    def __init__(self, side: str, ledger: Ledger, on_waiting: Callable[[], None]) -> None:
        self.side, self.ledger, self.on_waiting = side, ledger, on_waiting
        self.helper, self.is_busy = take_helper(), False
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def send(self, *request: object) -> None:
        """With no request it only waits for the last."""
        try:
            played = self.receive() if self.is_busy else None
            if request:
                self.helper.pipe.send(("replay", 0, request))
        except (EOFError, OSError):
            raise Rejection("the replay stopped, as it does when it runs out of memory or disk") from None
        self.is_busy = bool(request)
        if played:
            self.ledger.add(self.side, played.outcomes)
            for name, counts in played.counts.items():
                self.counts[name].update(counts)

    def receive(self) -> Any:
        while not self.helper.pipe.poll(POLL_S):
            self.on_waiting()
        return result_in(*self.helper.pipe.recv())

    def close(self) -> None:
        self.helper.stop()


def replay(plan: Plan, progress: Progress = lambda stage, share: None) -> Report:
    live, draft, period = plan.live, plan.draft, plan.period
    stage, share = "Starting", 0.0

    def tell() -> None:
        progress(stage, share)

    with ExitStack() as stack:
        ledger = stack.enter_context(closing(Ledger()))
        played = {DRAFT: draft} | ({LIVE: live} if live.files and not period.is_recorded else {})
        remotes = {name: stack.enter_context(closing(Remote(name, ledger, tell))) for name in played}
        handling = workload.recorded_times(live.processes.keys() | draft.processes.keys())
        label_types = [declared for declared in (draft.types | live.types).values() if declared.labelling]
        labelled = {str(declared.labels) for declared in label_types}
        open_us = {place: times.open_us for place, times in handling.items()}
        for name, remote in remotes.items():
            remote.send("begin", dict(played[name].files), period, labelled, open_us)
        read_verdicts(ledger, live, period)
        read_labels(ledger, label_types, period, tell)

        tape = Tape(live, draft, period, HARMLESS, lambda outcomes: ledger.add(LIVE, outcomes))
        stage = "Filling windows"
        for stretch in tape.warm_up():
            for remote in remotes.values():
                remote.send("warm", stretch)
            tell()
        stage = "Replaying"
        for stretch in tape.stretches():
            for remote in remotes.values():
                remote.send("take", stretch)
            share = max(share, share_at(stretch, period))
            tell()
        for remote in remotes.values():
            remote.send("finish")
        counts = {LIVE: {"derived": read_derived(ledger, plan, labelled)}}
        for name, remote in remotes.items():
            remote.send()
            counts[name] = remote.counts
        progress("Comparing", 1)
        return report_of(ledger, live, draft, period, handling, counts)


def share_at(stretch: Stretch, period: Period) -> float:
    if stretch.events:
        return min((stretch.events[0].position - period.first) / (period.last + 1 - period.first or 1), 1)
    is_of_starts = period.last < period.first and stretch.until_us > period.earliest_us
    return min((stretch.until_us - period.earliest_us) / (period.latest_us - period.earliest_us or 1), 1) * is_of_starts


def read_derived(ledger: Ledger, plan: Plan, labelled: set[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    has_rules = plan.period.is_recorded and plan.live.types.keys() - plan.live.inputs
    for after in range(plan.period.first - 1, monitors.log_end(), STRETCH) if has_rules else ():
        found, outcomes = derived_in(after, after + STRETCH, plan.live, labelled, plan.period)
        counts.update(found)
        ledger.add(LIVE, outcomes)
    return counts
