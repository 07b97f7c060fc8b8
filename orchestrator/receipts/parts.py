"""What a receipt says of features, of a score and of a decision table."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from bpmn.dmn import records
from bpmn.engine.effects import DecisionEvaluated
from bpmn.errors import NotFound, Rejection
from bpmn.feel import Value, Variables, to_text
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion, Version
from orchestrator.processes.alerts import Reason, reason_in
from orchestrator.receipts.acts import Act
from orchestrator.scoring.models import Score
from orchestrator.scoring.reasons import labels_for, strongest
from orchestrator.scoring.versions import version_named


def context_in(variables: Variables, name: str) -> Variables:
    """A diagram may have put anything under the name."""
    found = variables.get(name)
    return found if isinstance(found, dict) else {}


def position_in(variables: Variables) -> int | None:
    position = context_in(variables, "event").get("position")
    return position if type(position) is int and 0 < position < 2**63 else None


@dataclass(frozen=True)
class Features:
    act: Act

    @property
    def values(self) -> Variables:
        return context_in(self.act.given, "features")

    @property
    def labelled(self) -> list[tuple[str, str, Value]]:
        labels = labels_for(self.values, self.act.revision)
        return [(name, labels.get(name, name), value) for name, value in self.values.items()]


@dataclass(frozen=True)
class Scoring:
    act: Act
    explanation: Act | None
    """If the process asked for the reasons."""
    record: Score | None

    @property
    def score(self) -> Value:
        return self.act.given.get("score")

    @property
    def model_version(self) -> str:
        return to_text(self.act.given.get("model_version"))

    @cached_property
    def model(self) -> ModelVersion | None:
        """None too if a worker from elsewhere gave the score: nothing shows which file that used."""
        return version_named(self.model_version) if self.act.kind == "score" else None

    @property
    def features(self) -> Variables:
        return context_in(self.act.seen, "features")

    @cached_property
    def raw_reasons(self) -> list[Value]:
        """An approval has no time for reasons. They follow from the model and its inputs, so they are found now."""
        if self.explanation:
            given = self.explanation.given.get("reasons")
            return given if isinstance(given, list) else []
        return self.reasons_for(self.features)

    @property
    def reasons(self) -> list[Reason]:
        return list(filter(None, map(reason_in, self.raw_reasons)))

    def reasons_for(self, features: Variables) -> list[Value]:
        if self.model:
            with suppress(Rejection):
                labels = labels_for(features, self.act.revision)
                return strongest(catalog.model_of(self.model), [features], labels, {})[0]
        return []


@dataclass(frozen=True)
class Ruling:
    act: Act
    fact: DecisionEvaluated

    @cached_property
    def version(self) -> Version | None:
        with suppress(NotFound):
            return catalog.current().version(records.version_in(self.fact.record) or 0)
        return None


Part = Features | Scoring | Ruling


def parts_of(root: int, acts: list[Act]) -> list[Part]:
    """A worker from elsewhere counts if it sets the same variables as ours."""
    stored = Score.objects.filter(instance=root).select_related("shadow").defer("features").order_by("id")
    unclaimed = list(stored)
    explanations = {scored_as(act.seen): act for act in reversed(acts) if act.kind == "reasons"}
    parts: list[Part] = []
    for act in acts:
        if act.decision:
            parts.append(Ruling(act, act.decision))
        if act.kind in ("features", "job") and context_in(act.given, "features"):
            parts.append(Features(act))
        if act.kind in ("score", "job") and "score" in act.given:
            record = next((each for each in unclaimed if act.element and each.element == act.element.id), None)
            unclaimed = [each for each in unclaimed if each is not record]
            parts.append(Scoring(act, explanations.get(scored_as(act.seen | act.given)), record))
    return parts


def scored_as(variables: Variables) -> tuple[str, str]:
    return to_text(variables.get("model_version")), to_text(variables.get("features"))
