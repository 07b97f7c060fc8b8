"""The calls to a running H2O: send the rows, fit, take the metrics and the MOJO."""

import math
import re
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo
from zlib import crc32

import numpy as np

from bpmn.errors import Rejection
from orchestrator.learning.columns import Column
from workers.training.dataset import Dataset

# Ours, and H2O's, name for each.
METRICS = {
    "AUC": "AUC",
    "area under precision-recall": "pr_auc",
    "log loss": "logloss",
    "mean error per class": "mean_per_class_error",
    "RMSE": "RMSE",
    "MAE": "mae",
    "R squared": "r2",
    "mean anomaly score": "mean_normalized_score",
}
REGRESSION_ONLY = ("RMSE", "R squared")
WEIGHTS = "(weight)"
POLL_S = 0.1


def fit(
    estimator: Any, dataset: Dataset, scratch: Path | None = None, progress: Callable[[float], None] = lambda _: None
) -> tuple[bytes, dict[str, float]]:
    """The MOJO, and its metrics on the held-out rows. What it makes in the cluster is named after `scratch`."""
    from h2o.exceptions import H2OError, H2OJobCancelled

    with TemporaryDirectory(prefix="casewright-rows-", dir=scratch) as folder, warnings.catch_warnings(action="ignore"):
        try:
            name = f"{scratch.name if scratch else ''}{Path(folder).name}"
            if estimator.algo == "isolationforest":
                dataset = replace(dataset, weights=None)  # it takes none
            training, held_out = _send(dataset, Path(folder) / "rows.csv", name)
            performance = _train(estimator, dataset, training, held_out, f"{name}-model", progress)
            if not estimator.have_mojo:
                raise Rejection("H2O cannot export a model that has these parameters, such as interactions")
            mojo = Path(estimator.download_mojo(folder)).read_bytes()
        except H2OJobCancelled:
            raise KeyboardInterrupt from None  # the h2o package catches Ctrl-C while it waits for a job
        except (H2OError, OSError) as error:
            raise Rejection(f"H2O could not train the model: {_reason(error)}") from None
    return _without_traces(mojo), _metrics(performance, dataset)


def _send(dataset: Dataset, file: Path, name: str) -> tuple[Any, Any]:
    """The file holds numbers only, and the names follow, so H2O's parser has nothing to guess or misread."""
    import h2o

    columns = dataset.inputs if dataset.target is None else [*dataset.inputs, dataset.target]
    if dataset.weights is not None:
        columns = [*columns, Column(WEIGHTS, dataset.weights, None)]
    rows = np.concatenate((dataset.training_rows, dataset.held_out_rows))
    np.savetxt(file, np.column_stack([column.values[rows] for column in columns]), fmt="%.17g", delimiter=",")
    # In two steps, as `upload_file` would leave the text under a name of H2O's if it were interrupted.
    h2o.api(f"POST /3/PostFile?destination_frame={name}-text", filename=str(file))
    frame = h2o.H2OFrame()
    frame._parse(f"{name}-text", f"{name}-rows", header=-1, separator=",", column_types=["numeric"] * len(columns))
    for position, column in enumerate(columns):
        if column.levels:
            used = np.unique(column.values[rows])
            if levels := [column.levels[int(code)] for code in used[~np.isnan(used)]]:
                frame[position] = frame[position].asfactor().set_levels(levels)
    frame.names = [column.name for column in columns]
    return frame[: len(dataset.training_rows), :], frame[len(dataset.training_rows) :, :]


def _train(
    estimator: Any, dataset: Dataset, training: Any, held_out: Any, name: str, progress: Callable[[float], None]
) -> Any:
    """Gives H2O's measurements on the held-out rows."""
    import h2o

    target = dataset.target.name if dataset.target else None
    if target and estimator.algo == "isolationforest":
        # It learns without the labels; they only measure it and set its threshold.
        estimator.validation_response_column = target
        training, target = training.drop(target), None
    if getattr(estimator, "calibrate_model", False):
        estimator.calibration_frame = held_out
    if dataset.weights is not None:
        estimator.weights_column = WEIGHTS
    estimator.start(None, target, training, validation_frame=held_out if dataset.target else None, model_id=name)
    while (job := h2o.api(f"GET /3/Jobs/{estimator._job.job_key}")["jobs"][0])["status"] in ("CREATED", "RUNNING"):
        progress(job["progress"])
        time.sleep(POLL_S)
    estimator.join()
    return estimator.model_performance(valid=True) if dataset.target else estimator.model_performance(held_out)


def importances(estimator: Any) -> dict[str, float]:
    """Shares that add up to 1. A GLM has one for each level of a category, and an isolation forest has none."""
    table = estimator._model_json["output"].get("variable_importances")
    return {name: share for name, *_, share in table.cell_values if isinstance(share, float)} if table else {}


def _metrics(performance: Any, dataset: Dataset) -> dict[str, float]:
    reported = performance._metric_json
    metrics = {name: float(reported[key]) for name, key in METRICS.items() if reported.get(key) is not None}
    if dataset.target is None or dataset.target.levels:
        metrics = {name: value for name, value in metrics.items() if name not in REGRESSION_ONLY}
    return {name: value for name, value in metrics.items() if math.isfinite(value)}


def _reason(error: Exception) -> str:
    """H2O's complaint, without the request and the Java stack that come with it."""
    text = str(error)
    if complaints := re.findall(r"ERRR on field: _?(.*?)(?:\\n|\n|$)", text):
        return "; ".join(dict.fromkeys(complaint.strip(" '") for complaint in complaints))
    if complaint := re.search(r"(?:Error|failed with an exception): (.+)", text):
        return complaint[1]
    return text.partition("\n")[0]


def _without_traces(mojo: bytes) -> bytes:
    """Drop H2O's notes on the run, which describe this machine, and let the same training give the same bytes."""
    with ZipFile(BytesIO(mojo)) as source:
        files = {name: source.read(name) for name in source.namelist() if not name.startswith("experimental/")}
    files["model.ini"] = re.sub(rb"(?m)^(timestamp|uuid) = .*\n", b"", files["model.ini"], count=2)
    uuid = b"uuid = %d\nalgo = " % crc32(b"".join(files.values()))
    files["model.ini"] = files["model.ini"].replace(b"algo = ", uuid, 1)
    cleaned = BytesIO()
    with ZipFile(cleaned, "w") as target:
        for name, content in files.items():
            target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return cleaned.getvalue()
