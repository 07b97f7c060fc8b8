"""The `training` section: how a model is trained, so that anyone who trains it again does so alike."""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, get_args

import msgspec

from bpmn.feel import Value
from orchestrator.rules.declarations import read_length_us
from orchestrator.rules.document import Entry
from orchestrator.rules.features import FeatureSet
from orchestrator.rules.parameters import read_value
from orchestrator.rules.times import MICROSECOND

Algorithm = Literal["gbm", "drf", "glm", "isolation-forest", "search"]
Unlabelled = Literal["honest", "unknown"]
CHOICES = {"algorithm": get_args(Algorithm), "unlabelled": get_args(Unlabelled)}
FEATURE_LISTS = ("ignore", "trust", "rising", "falling")
LENGTHS = ("maturity", "period", "validation", "gap")
# Most chargebacks have come by then.
MATURITY = timedelta(days=30)


class Training(msgspec.Struct, frozen=True, kw_only=True):
    features: str = ""
    """The feature set's name."""
    algorithm: Algorithm = "gbm"
    parameters: dict[str, Any] = {}
    """H2O's, by its names."""
    ignore: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()
    """Features that are no leak, however well they tell the label."""
    rising: tuple[str, ...] = ()
    """Features of which more never lowers a GBM's score."""
    falling: tuple[str, ...] = ()
    unlabelled: Unlabelled = "honest"
    """What an event is that has no label at the age of `maturity`."""
    maturity: timedelta = MATURITY
    period: timedelta | None = None
    """How far back from the newest usable event; None for all."""
    validation: timedelta | None = None
    """None for the last fifth of the events."""
    gap: timedelta | None = None
    """Between training and validation; None for the time that a label usually takes."""


def read_training(entry: Entry, feature_sets: Mapping[str, FeatureSet]) -> Training:
    options = entry.options(["features"], ["parameters", *CHOICES, *FEATURE_LISTS, *LENGTHS])
    features = feature_sets[options["features"].choice("feature set", feature_sets)]
    said: dict[str, Any] = {"features": features.name}
    for name, option in options.items():
        if name in CHOICES:
            said[name] = option.choice(f"value of `{name}`", CHOICES[name])
        elif name in FEATURE_LISTS:
            said[name] = tuple(item.choice("feature", features.names) for item in option.items())
        elif name in LENGTHS:
            said[name] = read_length_us(option, 0 if name in ("maturity", "gap") else 1) * MICROSECOND
        elif name == "parameters":
            said[name] = {key: for_h2o(read_value(value), value) for key, value in option.entries().items()}
    training = Training(**said)
    if both := set(training.rising) & set(training.falling):
        raise options["falling"].mistake(f"`{min(both)}` is also listed as rising; keep one")
    return training


def for_h2o(value: Value, entry: Entry) -> object:
    if isinstance(value, list):
        return [for_h2o(item, entry) for item in value]
    if isinstance(value, dict):
        return {name: for_h2o(item, entry) for name, item in value.items()}
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if not isinstance(value, int | str):
        raise entry.mistake(f"`{entry.name}` must be a number, a word, true or false, or a list of those")
    return value
