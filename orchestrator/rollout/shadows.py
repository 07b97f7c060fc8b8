"""Running a model on features that were served. Whatever goes wrong is a result, and nothing waits for it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

import numpy as np
from msgspec import json
from numpy.typing import NDArray

from bpmn.errors import Rejection
from bpmn.feel import Variables
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion
from orchestrator.mojo.archive import Floats
from orchestrator.mojo.model import Model
from orchestrator.scoring.records import feature_names

logger = logging.getLogger(__name__)

CHUNK = 500
# For one round. A slow shadow then sees a part of the traffic, and the figures keep up.
BUDGET_S = 5
# A model takes floats, so no decimal need be made.
decode_values = json.Decoder(float_hook=float).decode


@dataclass
class Run:
    """Each array has an entry for each row."""

    scores: Floats
    done: NDArray[np.bool_]
    skipped: NDArray[np.bool_]
    matrix: Floats | None = None
    """None if the model could not be read."""
    error: str = ""


def rows_in(stored: Sequence[tuple[int, str]]) -> list[Variables]:
    """From the names and features of scores."""
    names = feature_names({digest for digest, _ in stored})
    return [dict(zip(names[digest], decode_values(values), strict=False)) for digest, values in stored]


def run(version: ModelVersion, rows: Sequence[Variables], scoring: bool = True) -> Run:
    """Without `scoring` the rows are only encoded, for a version whose scores are known."""
    result = Run(np.full(len(rows), np.nan), np.zeros(len(rows), bool), np.zeros(len(rows), bool))
    try:
        model = catalog.model_of(version)
        result.matrix = np.full((len(rows), len(model.inputs)), np.nan)
        began = None
        for start in range(0, len(rows), CHUNK):
            if scoring and began is not None and monotonic() - began > BUDGET_S:
                result.skipped[start:], result.error = True, "it is too slow for the traffic, and leaves some out"
                break
            _run_part(model, rows, slice(start, start + CHUNK), result, scoring)
            # Not counting the first chunk, which may have had to compile the scorer.
            began = monotonic() if began is None else began
    except Exception as error:
        logger.warning("the model %s failed as a shadow", version.name, exc_info=not isinstance(error, Rejection))
        result.error = str(error) if isinstance(error, Rejection) else f"{type(error).__name__}: {error}"
    return result


def _run_part(model: Model, rows: Sequence[Variables], part: slice, result: Run, scoring: bool) -> None:
    assert result.matrix is not None
    try:
        result.matrix[part] = matrix = _encoded(model, rows[part])
    except Rejection as rejection:
        result.error = str(rejection)
        places = range(len(rows))[part]
        for at in places if len(places) > 1 else ():
            _run_part(model, rows, slice(at, at + 1), result, scoring)
        return
    if scoring and model.score_column:
        scores = model.predict_matrix(matrix)[model.score_column]
        result.scores[part], result.done[part] = np.where(np.isfinite(scores), scores, np.nan), np.isfinite(scores)
        if not result.done[part].all():
            result.error = "it gave no score, as a GLM does when an input is missing"
    else:
        result.done[part] = True


def _encoded(model: Model, rows: Sequence[Variables]) -> Floats:
    wanted = frozenset(model.inputs)
    if (lacking := next((row for row in rows if not wanted <= row.keys()), None)) is not None:
        raise Rejection(f"the features lack these inputs: {', '.join(sorted(wanted - lacking.keys()))}")
    return model.encode(rows)
