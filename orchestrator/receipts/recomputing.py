"""Deriving a decision again from the log, with the versions of its time.

Each stage takes what the one before gives now, so a difference is followed to the end. After a stage that cannot be
derived again, the next takes what was recorded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from math import isclose
from typing import Literal

from django.conf import settings

from bpmn.diagram.model import Decide
from bpmn.dmn import records
from bpmn.errors import Rejection
from bpmn.feel import NOW, Value, Variables, dumps, from_python, loads, to_text
from bpmn.feel.comparison import equal
from orchestrator import catalog
from orchestrator.events import stored
from orchestrator.events.cache import WindowCache
from orchestrator.events.features import feature_set_for
from orchestrator.receipts.losses import Loss, losses
from orchestrator.receipts.parts import Features, Ruling, Scoring, position_in
from orchestrator.receipts.receipt import Receipt, Run
from orchestrator.retention.subjects import ERASED
from orchestrator.rules import Event, FeatureSet
from orchestrator.rules.streams import NO_EVENTS
from orchestrator.rules.times import DEFAULT_ZONE
from orchestrator.scoring.jobs import predictions

State = Literal["differs", "erased", "expired", "unavailable", "matches"]
GRAVEST_FIRST: tuple[State, ...] = ("differs", "erased", "expired", "unavailable", "matches")
# Another processor may round a model's last digits otherwise. Contributions are kept to four.
SCORE_TOLERANCE, CONTRIBUTION_TOLERANCE = 1e-12, 2e-3
ELSEWHERE = "a worker from elsewhere gave this"
LOST = {"erased": "were erased", "expired": "have passed their retention period"}


@dataclass(frozen=True)
class Difference:
    name: str
    recorded: Value
    recomputed: Value


@dataclass(frozen=True)
class Check:
    stage: Literal["event", "features", "score", "reasons", "decision"]
    name: str
    state: State
    note: str = ""
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Recomputed:
    checks: list[Check]

    @property
    def state(self) -> State:
        return min((check.state for check in self.checks), key=GRAVEST_FIRST.index, default="unavailable")


def recompute(receipt: Receipt) -> Recomputed:
    checks = list(event_checks(receipt))
    for run in receipt.runs:
        checks += Derivation().checks(run)
    if receipt.fate != "erased" and all(check.stage == "event" for check in checks):
        why = receipt.absence or "no features, model or decision table took part"
        checks.append(Check("decision", "Decision", "unavailable", why))
    return Recomputed(checks)


def event_checks(receipt: Receipt) -> Iterator[Check]:
    if receipt.fate == "erased":
        yield Check("event", "Event", "erased", "it was erased")
    elif receipt.fate == "expired":
        yield Check("event", "Event", "expired", "it has passed its retention period, and left the log")
    elif receipt.logged and receipt.event and receipt.runs:
        found = differences(receipt.event, receipt.logged.as_variables(DEFAULT_ZONE))
        yield Check("event", "Event", "differs" if found else "matches", "compared with the log", found)


class Derivation:
    def __init__(self) -> None:
        self._changed: dict[str, Difference] = {}
        """The variables that have come out otherwise so far."""

    def checks(self, run: Run) -> Iterator[Check]:
        for part in run.parts:
            match part:
                case Features():
                    yield self._features(part)
                case Scoring():
                    yield from self._scoring(part)
                case Ruling():
                    yield self._ruling(part)

    def _now(self, seen: Variables) -> Variables:
        """What a person or a script has put in a variable's place since then stays."""
        changed = self._changed.values()
        return seen | {each.name: each.recomputed for each in changed if equal(seen.get(each.name), each.recorded)}

    def _features(self, part: Features) -> Check:
        act, position = part.act, position_in(part.act.seen)
        if act.kind != "features" or act.version is None or position is None:
            return Check("features", act.name, "unavailable", ELSEWHERE)
        if not (event := next(iter(stored.at_positions([position])), None)):
            return Check("features", act.name, "expired", "their event has left the log")
        name = to_text(act.seen.get("feature_set")) or None
        feature_set = feature_set_for(act.revision, act.version.deployment.solution, name, event.type)
        if isinstance(feature_set, Rejection):
            return Check("features", act.name, "unavailable", f"the rule file of that time is gone: {feature_set}")
        values = from_the_log(feature_set, event)
        found = differences(part.values, {} if isinstance(values, Rejection) else values)
        if not found:
            return Check("features", act.name, "matches", f"all {len(part.values)}, as of position {position:,}")
        # Their new values stay unsaid: the gap to the recorded ones would tell what was erased.
        lost = losses(feature_set, event, act.at)
        excused = [each.name for each in found if each.name in lost]
        loss: Loss = "erased" if "erased" in map(lost.get, excused) else "expired"
        note = f"{', '.join(excused)}: events of the types that their windows read {LOST[loss]}" if excused else ""
        if len(excused) == len(found) or (excused and isinstance(values, Rejection)):
            return Check("features", act.name, loss, note)
        if isinstance(values, Rejection):
            return Check("features", act.name, "differs", f"they now fail: {values}")
        found = [each for each in found if each.name not in lost]
        mended = part.values | {each.name: each.recomputed for each in found}
        self._changed["features"] = Difference("features", part.values, mended)
        return Check("features", act.name, "differs", note, found)

    def _scoring(self, part: Scoring) -> Iterator[Check]:
        act = part.act
        if part.model is None:
            why = f"the model {part.model_version} has been removed" if act.kind == "score" else ELSEWHERE
            yield Check("score", act.name, "unavailable", why)
            return
        features = self._now({"features": part.features})["features"]
        [result] = predictions(part.model, None, [features])
        if isinstance(result, Rejection):
            yield compared("score", act.name, f"it now fails: {result}", None, features)
            return
        given = from_python(dict(result))
        found = differences({"score": part.score}, {"score": given["score"]}, SCORE_TOLERANCE)
        if found:
            self._changed |= {name: Difference(name, act.given.get(name), value) for name, value in given.items()}
        yield compared("score", act.name, f"with {part.model_version}", found, features)
        if part.explanation and part.raw_reasons:
            before, after = map(contributions, (part.raw_reasons, part.reasons_for(features)))
            found = differences(before, after, CONTRIBUTION_TOLERANCE)
            yield compared("reasons", part.explanation.name, "each one's contribution", found, features)

    def _ruling(self, part: Ruling) -> Check:
        act, fact = part.act, part.fact
        if part.version is None:
            return Check("decision", act.name, "unavailable", f"that version of {fact.decision} has been removed")
        decision, work = catalog.decision_of(part.version), act.element and act.element.work
        if isinstance(work, Decide) and work.shape == "variables":
            decision = decision.as_spiffs
        seen = self._now(act.seen)
        read = [fact.record, fact.result, *(seen.get(name) for name in decision.names)]
        try:
            outcome = decision.evaluate(seen | {NOW: act.at})
        except Rejection as rejection:
            return compared("decision", act.name, f"it now fails: {rejection}", None, read)
        result = outcome.result if equal(outcome.result, fact.result) else records.kept(outcome.result)
        recorded = {"inputs": fact.record[1], "rules": list(fact.rules), "result": fact.result}
        again = {"inputs": records.kept_inputs(outcome.inputs), "rules": list(outcome.rules), "result": result}
        found = differences(recorded, again)
        if isinstance(work, Decide) and work.result and work.shape == "natural" and found:
            self._changed[work.result] = Difference(work.result, fact.result, outcome.result)
        return compared("decision", act.name, f"with version {part.version.number} of {fact.decision}", found, read)


def compared(
    stage: Literal["score", "reasons", "decision"], name: str, note: str, found: list[Difference] | None, read: Value
) -> Check:
    """`found` is None if there was nothing to compare."""
    if found == []:
        return Check(stage, name, "matches", note)
    if ERASED in dumps(read):
        return Check(stage, name, "erased", "a value that it read was erased")
    return Check(stage, name, "differs", note, found or [])


def from_the_log(feature_set: FeatureSet, event: Event) -> Variables | Rejection:
    """With a cache of its own. The workers' might only repeat what it said then."""
    slots = [(stream, event.key(stream.match)) for stream in feature_set.streams]
    readings = {slot: [(event.time_us, event.position)] for slot in slots if slot[1] is not None}
    series = WindowCache().series_for(readings, settings.LIMITS.window_entries)
    values = feature_set.evaluate(event, [series.get(slot, NO_EVENTS) for slot in slots])
    return values if isinstance(values, Rejection) else loads(dumps(values))


def contributions(reasons: Iterable[Value]) -> Variables:
    return {to_text(each.get("feature")): each.get("contribution") for each in reasons if isinstance(each, dict)}


def differences(recorded: Variables, recomputed: Variables, tolerance: float = 0) -> list[Difference]:
    def is_same(before: Value, after: Value) -> bool:
        if tolerance and type(before) in (int, Decimal) and type(after) in (int, Decimal):
            return isclose(before, after, rel_tol=tolerance)
        return bool(equal(before, after)) or dumps(before) == dumps(after)

    pairs = (Difference(name, recorded.get(name), recomputed.get(name)) for name in recorded | recomputed)
    return [pair for pair in pairs if not is_same(pair.recorded, pair.recomputed)]
