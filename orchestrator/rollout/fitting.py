"""Whether a version can take the place of the live one."""

from collections.abc import Iterator
from itertools import chain

from bpmn.diagram import Process
from bpmn.errors import Rejection
from bpmn.feel import Variables, parse
from bpmn.feel.syntax import Context, Literal, Name, Node
from orchestrator import catalog, events
from orchestrator.catalog.models import Kind, ModelVersion, Version
from orchestrator.events.declared import live_rules
from orchestrator.rules.derivations import SCORE, Row, RuleSet
from orchestrator.rules.rows import calls_in
from orchestrator.scoring import FEATURES_TOPIC, SCORE_TOPIC
from orchestrator.scoring.models import Score
from orchestrator.scoring.records import features_of
from orchestrator.scoring.versions import live_version

# The scores of all models, among which the last of this one is looked for.
RECENT_SCORES = 5000


def check_fit(version: ModelVersion) -> None:
    model, live = catalog.model_of(version), live_version(version.key)
    stays = f"; {live.name} stays live" if live else ""
    known = set(catalog.model_of(live).inputs) if live else set()
    served = _last_served(version.key)
    for user, supplied in users_of(version.key):
        if supplied is None and not (live or served):
            continue
        # What is known to be there, where no feature set says.
        supplied = known | set(served) if supplied is None else supplied
        if lacking := [name for name in model.inputs if name not in supplied]:
            raise Rejection(
                f"the live features of {user.key} do not supply these inputs of {version.name}: {', '.join(lacking)}; "
                f"deploy them first, or train the model again{stays}"
            )
    if live and catalog.model_of(live).score_column and not model.score_column:
        raise Rejection(f"{version.name} has several classes, so it gives no `score` to decide by{stays}")
    try:
        model.predict([served])
    except Rejection as rejection:
        raise Rejection(f"{version.name} cannot score the live features: {rejection}{stays}") from None


def users_of(key: str) -> Iterator[tuple[Version, set[str] | None]]:
    """The live processes and rule files that score with a model, each with the names it supplies if they are known."""
    for version in catalog.live(Kind.PROCESS):
        process = catalog.process_of(version)
        for each in process.references:
            if each.key == SCORE_TOPIC and each.headers.get("model") == key:
                is_mapped = any(mapping.target[0] == "features" for mapping in process.elements[each.element].inputs)
                yield version, None if is_mapped else _features_of(process)
    for version in catalog.live(Kind.RULES):
        if rules := events.rules_of(version).rule_set:
            for row, name, call in calls_in(chain(*rules.rules.values()), rules.functions):
                if name == SCORE and _may_name(call.arguments[0], key, version):
                    yield version, _names_in(call.arguments[1], row, rules)


def _may_name(model: Node, key: str, version: Version) -> bool:
    return model.value == key if isinstance(model, Literal) else f'"{key}"'.encode() in version.content()


def _names_in(inputs: Node, row: Row, rules: RuleSet) -> set[str] | None:
    if isinstance(inputs, Name) and (formula := dict(row.let).get(inputs.name)):
        inputs = parse(formula.expression.text, rules.functions)
    if inputs == Name("event"):
        return set.intersection(*(set(rules.types[name].fields) for name in row.each))
    return set(inputs.keys) if isinstance(inputs, Context) else None


def _features_of(process: Process) -> set[str] | None:
    named = {each.headers.get("feature_set") for each in process.references if each.key == FEATURES_TOPIC}
    declared = (each for rules in live_rules() for each in rules.feature_sets.values())
    return {name for each in declared if named & {each.name, None} for name in each.names} or None


def _last_served(key: str) -> Variables:
    recent = Score.objects.order_by("-id").values("id")[:RECENT_SCORES]
    last = Score.objects.filter(id__in=recent, version__key=key).order_by("id").last()
    return features_of([last])[0] if last else {}
