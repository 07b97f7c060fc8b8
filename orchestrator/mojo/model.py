"""A model as its users see it: named inputs in, H2O's named columns out."""

import re
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bpmn.errors import Finding, InvalidFiles
from orchestrator.mojo.archive import Archive, Damaged, Floats, Refused, Unsupported
from orchestrator.mojo.calibration import read_calibration
from orchestrator.mojo.ensembles import read_drf, read_gbm, read_isolation_forest
from orchestrator.mojo.glm import read_glm
from orchestrator.mojo.inputs import Levels, encode_numbers, row_packer
from orchestrator.mojo.links import Column, Columns, Finish, Scorer
from orchestrator.mojo.loading import Unexplained
from orchestrator.mojo.ties import likeliest

Category = Literal["binomial", "multinomial", "regression", "anomaly"]

READERS = {"gbm": read_gbm, "drf": read_drf, "glm": read_glm, "isolationforest": read_isolation_forest}
# The earliest MOJOs give only the long name.
LONG_NAMES = {
    "Gradient Boosting Machine": "gbm",
    "Distributed Random Forest": "drf",
    "Generalized Linear Modeling": "glm",
    "Generalized Linear Model": "glm",
}
TREE_VERSIONS, GLM_VERSIONS = (1.2, 1.3, 1.4), (1.0,)
CATEGORIES: dict[str, Category] = {"Binomial": "binomial", "Multinomial": "multinomial", "Regression": "regression"}
# These leave one column for each input.
PLAIN_ENCODINGS = ("AUTO", "Enum", "SortByResponse")
# A threshold is itself some row's score, so rows do land exactly on it. Our `exp` can differ from Java's in the last
# digit, and that must not turn their label.
EXP_ERROR_MAX = 1e-13


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so threads may share one."""

    algorithm: str  # "gbm", "drf", "glm" or "isolation-forest"
    category: Category
    inputs: tuple[str, ...]
    levels: Mapping[str, Levels]  # of the categorical inputs
    classes: tuple[str, ...]  # of two, the second is the positive one
    threshold: float | None  # where `predict` turns to the positive class, or to 1 for an anomaly
    _scorer: Scorer
    _calibrate: Finish | None
    _priors: Floats | None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What `predict` gives, under H2O's names and in its order."""
        if self.category == "anomaly":
            return ("predict", "mean_length") if self.threshold is None else ("predict", "score", "mean_length")
        names = [f"p{name}" if re.fullmatch(r"[-+]?[0-9]+", name) else name for name in self.classes]
        calibrated = [f"cal_{name}" for name in names] if self._calibrate else []
        return ("predict", *names, *calibrated)

    @property
    def score_column(self) -> str | None:
        """The column that is the model's one number; a multinomial model has none."""
        if self.category == "anomaly":
            return self.columns[-2]
        return None if self.category == "multinomial" else self.columns[-1]

    @property
    def trained_to_miss(self) -> dict[str, bool]:
        """Whether an input was ever missing in training. Only a GBM or a DRF tells, and only of those that it uses."""
        known = self._scorer.saw_missing if self.algorithm in ("gbm", "drf") else {}
        return {self.inputs[position]: saw for position, saw in sorted(known.items())}

    def predict(self, rows: Sequence[Mapping[str, object]]) -> dict[str, list[Any]]:
        """Score rows; a key that is absent is a missing value. Where H2O has no answer, the answer is None."""
        if len(rows) == 1 and (answer := self._predict_alone(rows[0])):
            return answer
        columns = self.predict_matrix(self.encode(rows))
        return {name: np.where(values == values, values, np.array(None)).tolist() for name, values in columns.items()}

    @np.errstate(all="ignore")
    def _predict_alone(self, row: Mapping[str, object]) -> dict[str, list[Any]] | None:
        """The same answer without arrays, which cost a single row ten times its walk through the trees."""
        finish, sum_of_row = self._scorer.finish, self._scorer.sum_of_row
        if sum_of_row is None:
            return None
        try:
            scores = finish((sum_of_row(self._pack(row)),))
        except struct.error:
            return None  # `encode` says which input is wrong
        columns: list[list[Any]] = [[float(score)] for score in (*scores, *self._calibrated(scores))]
        if self.threshold is not None:
            is_over = bool(self._is_over(scores))
            columns.insert(0, [self.classes[is_over] if self.classes else float(is_over)])
        return dict(zip(self.columns, columns))  # noqa: B905

    @cached_property
    def _pack(self) -> Callable[[Mapping[str, object]], bytes]:
        return row_packer(self.inputs, self.levels)

    def encode(self, rows: Sequence[Mapping[str, object]]) -> Floats:
        matrix = np.empty((len(rows), len(self.inputs)))
        for position, name in enumerate(self.inputs):
            values = [row.get(name) for row in rows]
            levels = self.levels.get(name)
            matrix[:, position] = levels.encode(values) if levels else encode_numbers(name, values)
        return matrix

    def predict_matrix(self, matrix: Floats) -> dict[str, NDArray[Any]]:
        """Score a matrix with a column for each input: a category is its level's position, and NaN is missing."""
        matrix = self._checked(matrix)
        with np.errstate(all="ignore"):  # as in Java, an overflow is infinite and needs no warning
            scores = self._scorer.finish([*self._scorer.sums(matrix).T])
            columns = [*self._labels(scores, matrix), *scores, *self._calibrated(scores)]
        return dict(zip(self.columns, columns, strict=True))

    def contributions(self, matrix: Floats) -> Floats:
        """Shapley values: a column for each input, and a last for the baseline. Above zero raises the score."""
        try:
            with np.errstate(all="ignore"):
                return self._scorer.explain(self._checked(matrix))
        except Refused as refusal:
            raise Unexplained(f"this model's scores cannot be explained: {refusal}") from None

    def _checked(self, matrix: Floats) -> Floats:
        matrix = np.array(matrix, np.float64, order="C")  # one layout, so the kernel is compiled once
        if matrix.shape[1:] != (len(self.inputs),):
            raise ValueError(f"wanted a matrix of {len(self.inputs)} columns, but its shape is {matrix.shape}")
        for position, name in enumerate(self.inputs):
            if levels := self.levels.get(name):
                codes = matrix[:, position]
                codes[(codes < 0) | (codes >= len(levels.names))] = np.nan
        return matrix

    def _calibrated(self, scores: Columns) -> Columns:
        return self._calibrate(scores) if self._calibrate else ()

    def _is_over(self, scores: Columns) -> Column:
        assert self.threshold is not None
        if not self.classes:
            return scores[0] > self.threshold
        return scores[1] >= self.threshold * (1 if self.algorithm == "drf" else 1 - EXP_ERROR_MAX)

    def _labels(self, scores: Columns, matrix: Floats) -> list[NDArray[Any]]:
        """The `predict` column, where it is a decision and not the score itself."""
        if not self.classes:
            return [] if self.threshold is None else [self._is_over(scores).astype(np.float64)]
        if self.threshold is None:
            winners = likeliest(np.column_stack(scores), matrix, self._priors)
        else:
            winners = self._is_over(scores).astype(np.intp)
        winners[np.isnan(scores[0])] = len(self.classes)
        return [np.array([*self.classes, None], dtype=object)[winners]]


def model_in(file: str, content: bytes, unpacked_bytes_max: int) -> Model:
    """Read and check a MOJO. `file` is its name, for the refusal."""
    try:
        model = _read(Archive(content, unpacked_bytes_max))
        if len(set(model.columns)) < len(model.columns):
            raise Unsupported("a class with the name of another output column", "rename the class and train again")
        return model
    except Refused as refusal:
        raise InvalidFiles([Finding(file, str(refusal))]) from None


def _read(archive: Archive) -> Model:
    algorithm = _read_algorithm(archive)
    _check_options(archive, algorithm)
    category: Category = "anomaly"
    if algorithm != "isolationforest":
        category = CATEGORIES[archive.choice("category", "kind of model", CATEGORIES)]
    inputs, levels = _read_inputs(archive), archive.levels()
    classes = _read_classes(archive, category, levels.get(len(archive.columns) - 1))
    has_threshold = category == "binomial" or (category == "anomaly" and archive.flag("output_anomaly_flag"))
    draws_lots = category == "multinomial" and algorithm != "glm"
    return Model(
        algorithm="isolation-forest" if category == "anomaly" else algorithm,
        category=category,
        inputs=inputs,
        levels={name: Levels(levels[position]) for position, name in enumerate(inputs) if position in levels},
        classes=classes,
        threshold=archive.number("default_threshold") if has_threshold else None,
        _scorer=READERS[algorithm](archive, len(inputs), len(classes) or 1),
        _calibrate=read_calibration(archive) if category == "binomial" else None,
        _priors=archive.numbers("prior_class_distrib", len(classes)) if draws_lots else None,
    )


def _read_algorithm(archive: Archive) -> str:
    if archive.has("algo"):
        return archive.choice("algo", "algorithm", READERS)
    return LONG_NAMES[archive.choice("algorithm", "algorithm", LONG_NAMES)]


def _check_options(archive: Archive, algorithm: str) -> None:
    version = archive.number("mojo_version")
    if version not in (GLM_VERSIONS if algorithm == "glm" else TREE_VERSIONS):
        raise Unsupported(f"MOJO version {version:.2f} of {algorithm}", "export the model from H2O 3.46")
    if algorithm != "glm" and archive.has("endianness"):
        archive.choice("endianness", "byte order", ["LITTLE_ENDIAN"])
    # Some releases name these two only among the training parameters.
    options = archive.training_parameters()
    if archive.has("offset_column") or options.get("offset_column"):
        raise Unsupported("an offset column", "train without offset_column")
    encoding = archive.settings.get("_genmodel_encoding") or options.get("categorical_encoding") or "AUTO"
    if algorithm != "glm" and encoding not in PLAIN_ENCODINGS:
        raise Unsupported(f"the categorical encoding {encoding!r}", f"use one of: {', '.join(PLAIN_ENCODINGS)}")


def _read_inputs(archive: Archive) -> tuple[str, ...]:
    count = archive.count("n_features", least=1)
    inputs = tuple(archive.columns[:count])
    if len(archive.columns) != archive.count("n_columns") or len(set(inputs)) != count:
        raise Damaged("the columns in model.ini do not match n_columns and n_features")
    return inputs


def _read_classes(archive: Archive, category: Category, names: tuple[str, ...] | None) -> tuple[str, ...]:
    if category in ("regression", "anomaly"):
        return ()
    names = names or ("0", "1")  # a GLM also takes a numeric target for two classes
    if len(names) != archive.count("n_classes", least=2) or (len(names) == 2) != (category == "binomial"):
        raise Damaged(f"the classes do not match n_classes and the category {category}")
    return names
