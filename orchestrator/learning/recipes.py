"""What a model is trained from: a rule file's features and labels, and the settings that the solution keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

import msgspec

from bpmn.errors import NotFound, Rejection
from orchestrator import catalog, events
from orchestrator.catalog.models import Kind
from orchestrator.events.declared import live_rules
from orchestrator.rules import EventType, FeatureSet, RuleFile, read_rules
from orchestrator.rules.document import unknown
from orchestrator.rules.training import FEATURE_LISTS, Training

rules_in = lru_cache(maxsize=16)(read_rules)


@dataclass(frozen=True)
class Recipe:
    model: str
    file: str
    content: bytes
    """The rule file's, which need not be deployed."""
    training: Training

    @property
    def rules(self) -> RuleFile:
        return rules_in(self.file, self.content)

    @property
    def features(self) -> FeatureSet:
        return self.rules.feature_sets[self.training.features]

    @property
    def types(self) -> list[EventType]:
        """Another solution may bring labels too, such as chargebacks."""
        return list((events.event_types() | self.rules.event_types).values())

    @property
    def maturity(self) -> timedelta | None:
        return self.training.maturity if self.training.unlabelled == "honest" else None

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """With other settings, as values or as in JSON. Parameters and lists add to the solution's."""
        kept = msgspec.structs.asdict(self.training)
        if strange := sorted(changes.keys() - (kept.keys() - {"features"})):
            raise Rejection(unknown("setting", strange[0], kept.keys() - {"features"}))
        try:
            said = msgspec.convert(changes, Training)
        except msgspec.ValidationError as error:
            raise Rejection(f"a setting of the training is wrong: {error}") from None
        new = {name: getattr(said, name) for name in changes}
        # One algorithm's parameters mean nothing to another.
        inherited = self.training.parameters if new.get("algorithm") in (None, self.training.algorithm) else {}
        new["parameters"] = inherited | said.parameters
        for name, value in new.items():
            if isinstance(value, timedelta) and not timedelta(0) <= value <= timedelta(days=36_500):
                raise Rejection(f"{name} must be a length of up to 100 years, and not below zero")
        for name in FEATURE_LISTS:
            if strange := [feature for feature in getattr(said, name) if feature not in self.features.names]:
                raise Rejection(f"{name}: {unknown('feature', strange[0], self.features.names)}")
            new[name] = tuple(dict.fromkeys((*kept[name], *getattr(said, name))))
        return replace(self, training=Training(**kept | new))


def recipe_in(rule_files: Mapping[str, bytes], model: str, features: str | None = None) -> Recipe:
    """As `training` has it for this model. Failing that, the defaults and the only feature set that has labels."""
    read = {file: rules_in(file, content) for file, content in rule_files.items()}
    for file, rules in read.items():
        if (training := rules.training.get(model)) and features in (None, training.features):
            return Recipe(model, file, rule_files[file], training)
    sets = [(file, found) for file, rules in read.items() for found in rules.feature_sets.values()]
    if not sets:
        raise NotFound(f"{model} has no features to learn from; declare them under `features` in a rule file")
    if features is None:
        labelled = {declared.labels for rules in read.values() for declared in rules.event_types.values()}
        sets = [(file, found) for file, found in sets if found.of in labelled] or sets
    elif not (sets := [(file, found) for file, found in sets if found.name == features]):
        raise NotFound(unknown("feature set", features, (name for of in read.values() for name in of.feature_sets)))
    if len(sets) > 1:
        names = ", ".join(found.name for _, found in sets)
        raise Rejection(
            f"several feature sets could feed {model} ({names}); name one under `training` in its rule file"
        )
    [(file, found)] = sets
    return Recipe(model, file, rule_files[file], Training(features=found.name))


def deployed_rule_files(solution: str) -> dict[str, bytes]:
    return {live.file: live.content() for live in catalog.live(Kind.RULES) if live.deployment.solution == solution}


def deployed_recipe(model: str) -> Recipe:
    version = catalog.current().newest(Kind.MODEL, model)
    if version is None:
        raise NotFound(unknown("model", model, (live.key for live in catalog.live(Kind.MODEL))))
    return recipe_in(deployed_rule_files(version.deployment.solution), model)


def check_supplied(recipe: Recipe) -> None:
    """A version that is registered must be able to run on the features that are deployed."""
    live_sets = (found for rules in live_rules() for found in rules.feature_sets.values())
    supplied = {name for found in live_sets if found.name == recipe.features.name for name in found.names}
    if absent := [name for name in recipe.features.names if name not in {*supplied, *recipe.training.ignore}]:
        raise Rejection(
            f"the deployed features do not supply these inputs of the model: {', '.join(absent)}. "
            "Deploy the rule file first, or write the model into the solution with --out and deploy them together"
        )
