"""The algorithms on offer, with the parameters that we start from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from inspect import signature
from typing import Any

from bpmn.errors import Rejection
from workers.training.dataset import Dataset


@dataclass(frozen=True)
class Algorithm:
    estimator: str
    defaults: Mapping[str, object]
    class_defaults: Mapping[str, object] = field(default_factory=dict)  # only where the target is a class


# H2O scores a growing model by the clock unless it is given an interval, and that would defeat the seed.
_TREES = {"score_tree_interval": 50}
ALGORITHMS = {
    "gbm": Algorithm(
        "H2OGradientBoostingEstimator",
        {"ntrees": 150, "learn_rate": 0.05, "sample_rate": 0.8, "col_sample_rate": 0.8} | _TREES,
        # With a rare class, a leaf's step in log odds can be huge and wreck the model.
        class_defaults={"max_abs_leafnode_pred": 5},
    ),
    "drf": Algorithm("H2ORandomForestEstimator", _TREES),
    "glm": Algorithm("H2OGeneralizedLinearEstimator", {}),
    "isolation-forest": Algorithm("H2OIsolationForestEstimator", {"ntrees": 100} | _TREES),
}
# What a search tries.
CANDIDATES: tuple[tuple[str, dict[str, object]], ...] = (
    ("gbm", {"max_depth": 3}),
    ("gbm", {"max_depth": 5}),
    ("gbm", {"max_depth": 8}),
    ("drf", {}),
    ("glm", {}),
    ("isolation-forest", {}),
)
# The job sets these itself, or they name things in a cluster that lasts only as long as the job.
RESERVED = frozenset(
    {"self", "model_id", "seed", "response_column", "validation_response_column", "ignored_columns", "checkpoint"}
    | {
        "training_frame",
        "validation_frame",
        "calibration_frame",
        "export_checkpoints_dir",
        "in_training_checkpoints_dir",
    }
)


def make_estimator(algorithm: str, parameters: Mapping[str, object], dataset: Dataset, seed: int) -> Any:
    """Checks names and types, which needs no cluster."""
    from h2o import estimators
    from h2o.exceptions import H2OError

    if algorithm not in ALGORITHMS:
        raise Rejection(f"there is no algorithm {algorithm}; use one of: {', '.join(ALGORITHMS)}")
    chosen = ALGORITHMS[algorithm]
    class_defaults = chosen.class_defaults if dataset.target and dataset.target.levels else {}
    estimator_class = getattr(estimators, chosen.estimator)
    known = set(signature(estimator_class.__init__).parameters) - RESERVED
    estimator = estimator_class(seed=seed)
    for name, value in {**chosen.defaults, **class_defaults, **parameters}.items():
        if name not in known:
            hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1, cutoff=0.75))
            raise Rejection(f"{algorithm} has no parameter {name} that can be set.{hint}")
        try:
            setattr(estimator, name, value)
        except H2OError as error:
            raise Rejection(f"{name} cannot be {value!r}. H2O says: {error}") from None
    return estimator
