"""Whether each model gets the features that it was trained on."""

from collections.abc import Iterator

from bpmn.analysis.spelling import Spellings
from bpmn.diagram import Process, Reference
from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.rules import FeatureSet
from orchestrator.scoring import FEATURES_TOPIC, SCORE_TOPIC
from orchestrator.solutions.checks.references import or_meant
from orchestrator.solutions.checks.surroundings import Surroundings, at_entry, of_kind, rule_files
from orchestrator.solutions.parts import Parts


def without_features(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    """The finding is about whichever is new: the diagram, or else the model, or else the rule file."""
    declared = [(file, each) for file, rules in rule_files(parts, around) for each in rules.feature_sets.values()]
    new_rules = {part.artifact.file for part in of_kind(parts, Kind.RULES)}
    processes = [(part.artifact.file, part.definition) for part in of_kind(parts, Kind.PROCESS)]
    if of_kind(parts, Kind.MODEL) or any(file in new_rules for file, _ in declared):
        processes += [("", process) for process in around.processes()]
    for diagram, process in processes:
        named = {each.headers.get("feature_set") for each in process.references if each.key == FEATURES_TOPIC}
        used = [(file, each) for file, each in declared if named & {each.name, None}]
        changed = [(file, each.name) for file, each in used if file in new_rules]
        for scoring in _scorings(process) if used else ():
            key = scoring.headers["model"]
            model = parts.get((Kind.MODEL, key))
            if not (model or ((diagram or changed) and (Kind.MODEL, key) in around.keys)):
                continue
            inputs = model.definition.inputs if model else around.model_inputs(key)
            if not (message := _fault(key, list(inputs), [each for _, each in used])):
                continue
            if diagram:
                yield Finding(diagram, message, scoring.element, scoring.line)
            elif model:
                yield Finding(model.artifact.file, message, key)
            else:
                yield at_entry(parts, changed[0][0], ("features",), changed[0][1], message)


def _scorings(process: Process) -> Iterator[Reference]:
    """But those that map features of their own."""
    for each in process.references:
        if each.key == SCORE_TOPIC and each.headers.get("model"):
            mapped = {mapping.target[0] for mapping in process.elements[each.element].inputs}
            if "features" not in mapped:
                yield each


def _fault(model: str, inputs: list[str], feature_sets: list[FeatureSet]) -> str | None:
    features = {name for each in feature_sets for name in each.names}
    if not (lacking := [name for name in inputs if name not in features]):
        return None
    remedy = or_meant("add them to the feature set, or train the model again", lacking[0], Spellings(features))
    return f"no feature supplies these inputs of the model {model}: {', '.join(lacking)}; {remedy}"
