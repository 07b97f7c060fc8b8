"""From the outcomes of two sides to the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal

from msgspec import json

from orchestrator.processes.alerts import number
from orchestrator.replay import notes
from orchestrator.replay.detection import detection_in, events_named
from orchestrator.replay.ledger import DRAFT, LIVE, Decision, Ledger
from orchestrator.replay.outcomes import DERIVED, STOPPED, WAITING
from orchestrator.replay.period import Period, moment
from orchestrator.replay.report import Both, Change, Decisions, Example, Line, Report, Unknown, Work, Workload
from orchestrator.replay.sides import Side
from orchestrator.replay.workload import Times
from orchestrator.rules.times import DAY_US

CHANGED, UNKNOWN, NOT_COMPARED, SAME = "changed", "unknown", "not compared", "same"
EXAMPLES_MAX, LINES_MAX, DETAIL_LENGTH_MAX = 5, 30, 300

Pair = tuple[Decision | None, Decision | None]


def report_of(
    ledger: Ledger,
    live: Side,
    draft: Side,
    period: Period,
    handling: Mapping[str, Times],
    counts: Mapping[str, Mapping[str, Counter[str]]],
) -> Report:
    decisions, changes = compared(ledger, live, period)
    # Less than a day would make much of a few cases.
    days = max((period.latest_us - period.earliest_us) / DAY_US, 1)
    derived = counts[LIVE]["derived"], counts[DRAFT]["derived"]
    report = Report(
        first=moment(period.earliest_us),
        last=moment(period.latest_us),
        days=round(days, 2),
        baseline="none" if not live.files else "recorded" if period.is_recorded else "replayed",
        decisions=decisions,
        changes=changes,
        detection=detection_in(ledger, period),
        workload=workload_in(ledger, live, draft, handling, days),
        unknown=[Unknown(*row) for row in ledger.unknown()[:LINES_MAX]],
        ends=most([Line(*key, *both) for key, both in ledger.counted("ends").items()]),
        derived=most([Line("", name, derived[0][name], derived[1][name]) for name in derived[0] | derived[1]]),
        notes=[],
    )
    report.notes = list(notes.about(report, live, draft, period, counts[DRAFT]))
    return report


def most(lines: list[Line]) -> list[Line]:
    largest = sorted(lines, key=lambda line: (-line.live - line.draft, line.name))[:LINES_MAX]
    return sorted(largest, key=lambda line: line.process)


def compared(ledger: Ledger, live: Side, period: Period) -> tuple[Decisions, list[Change]]:
    kinds: Counter[str] = Counter()
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    total = ledger.pairs()
    for pair in ledger.differing():
        kinds[kind := kind_of(*pair, live, period)] += 1
        total += (None in pair) - (kind == NOT_COMPARED)
        if kind == CHANGED:
            counts[words := words_for(*pair)] += 1
            if len(examples[words]) < EXAMPLES_MAX:
                examples[words].append(pair)
        elif kind != SAME:
            ledger.set_aside(next(each.key for each in pair if each), is_unknown=kind == UNKNOWN)
    changes = [
        Change(*words, count, [example_of(*pair, ledger, period) for pair in examples[words]])
        for words, count in counts.most_common(LINES_MAX)
    ]
    return Decisions(total, kinds[CHANGED], kinds[UNKNOWN], kinds[NOT_COMPARED]), changes


def kind_of(live: Decision | None, draft: Decision | None, side: Side, period: Period) -> str:
    if live is None:
        assert draft
        # Live must have decided it too, so its instance has expired or been erased.
        is_gone = draft.state != DERIVED and draft.key.partition(" ")[0] in side.messaging and period.is_recorded
        return NOT_COMPARED if is_gone and not side.correlates else CHANGED
    if draft is None or any(differences(live, draft)):
        return CHANGED
    if live.state == WAITING:
        if (draft.state, draft.place) == (live.state, live.place):
            return SAME
        return CHANGED if draft.state == STOPPED or (live.flags and not draft.flags) else NOT_COMPARED
    if draft.state == WAITING:
        return CHANGED if draft.flags and not live.flags else UNKNOWN
    return SAME if (live.state, live.place, live.flags) == (draft.state, draft.place, draft.flags) else CHANGED


def differences(live: Decision, draft: Decision) -> Iterator[tuple[str, str, str]]:
    """Each table that both have asked, with the first two results that differ."""
    theirs = json.decode(draft.values)
    for name, results in json.decode(live.values).items():
        if found := next(
            (pair for pair in zip(results, theirs.get(name, ()), strict=False) if pair[0] != pair[1]), None
        ):
            yield name, *found


def words_for(live: Decision | None, draft: Decision | None) -> tuple[str, str]:
    if live is None or draft is None:
        nothing = "Not raised" if any(each and each.state == DERIVED for each in (live, draft)) else "No process"
        return live.words if live else nothing, draft.words if draft else nothing
    if live.words != draft.words:
        return live.words, draft.words
    if names := ", ".join(name for name, *_ in differences(live, draft)):
        return live.words, f"{draft.words}, with another {names}"
    return live.words, f"{draft.words}, {'flagged' if draft.flags else 'not flagged' if live.flags else 'elsewhere'}"


def example_of(live: Decision | None, draft: Decision | None, ledger: Ledger, period: Period) -> Example:
    either = live or draft
    assert either
    found = list(differences(live, draft)) if live and draft else []
    said = ["; ".join(f"{name}: {was}" for name, was, _ in found), "; ".join(now for *_, now in found)]
    said = [text[:DETAIL_LENGTH_MAX] for text in said]
    instance = live.root if live and period.is_recorded else int(either.key[1:]) if either.key[0] == "#" else None
    name = either.about or either.key
    example = Example(said[0], said[1], instance, fraud=ledger.is_fraud(either.flags or name))
    for event in events_named([name]):
        amount = number(event.fields.get("amount"))
        example.position, example.event, example.amount = (
            event.position,
            name,
            None if amount is None else Decimal(amount),
        )
    return example


def workload_in(ledger: Ledger, live: Side, draft: Side, handling: Mapping[str, Times], days: float) -> Workload:
    cases = [sum(both[side] for both in ledger.counted("cases").values()) for side in (0, 1)]
    tasks, hours = [], []
    for (key, id), both in ledger.counted("tasks").items():
        elements = (side.processes[key].elements for side in (draft, live) if key in side.processes)
        name = next((each[id].name for each in elements if id in each), "") or id
        handling_s = times.handling_s if (times := handling.get(f"{key} {id}")) else None
        tasks.append(Work(key, name, both[0], both[1], handling_s and round(handling_s / 60, 1)))
        hours += [[count * handling_s / 3600 for count in both]] if handling_s else []
    total = Both(*(round(sum(side), 2) for side in zip(*hours, strict=True))) if hours else None
    return Workload(Both(*cases), Both(*(round(count / days, 2) for count in cases)), total, tasks)
