"""One training job, from a table on disk to a model that we are sure to be able to score."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType

from bpmn.errors import Rejection
from orchestrator.learning.leaks import Leak, leaks_in
from orchestrator.mojo import read_model
from orchestrator.mojo.model import Model
from orchestrator.tables import Spelling, open_table
from workers.training.algorithms import make_estimator
from workers.training.cluster import check_tools, cluster_at
from workers.training.dataset import Dataset, column_named, read_dataset
from workers.training.fitting import fit

_AS_FOUND = Spelling()


@dataclass(frozen=True)
class Report:
    model: Model
    training_rows: int
    held_out_rows: int
    unlabelled_rows: int
    left_out: Mapping[str, str]  # columns, each with the reason
    metrics: Mapping[str, float]  # on the held-out rows
    suspects: list[Leak]


def train(
    table: Path,
    target: str | None,
    out: Path,
    *,
    algorithm: str = "gbm",
    ignore: Collection[str] = (),
    parameters: Mapping[str, object] = MappingProxyType({}),
    trust: Collection[str] = (),
    seed: int = 1,
    cluster: str | None = None,
    spelling: Spelling = _AS_FOUND,
) -> Report:
    """Write a MOJO to `out`, which is touched only on success. `parameters` are H2O's, by its own names."""
    check_tools(cluster)
    check_destination(out)
    if out.resolve() == table.resolve():
        raise Rejection(f"the model would overwrite the table {table}; give it another name")
    classify = "multinomial" in (parameters.get("distribution"), parameters.get("family"))
    opened = open_table(table, spelling)
    dataset = read_dataset(opened, target, ignore=ignore, classify=classify, seed=seed)
    _check_target(dataset, algorithm)
    suspects = _check_leaks(dataset, {column_named(opened, name) for name in trust})
    estimator = make_estimator(algorithm, parameters, dataset, seed)
    with cluster_at(cluster) as scratch:
        mojo, metrics = fit(estimator, dataset, scratch)
    model = read_model(str(out), mojo)
    write_model(mojo, out)
    rows = len(dataset.training_rows), len(dataset.held_out_rows), dataset.unlabelled_rows
    return Report(model, *rows, dataset.left_out, metrics, suspects)


def write_model(mojo: bytes, out: Path) -> None:
    with TemporaryDirectory(dir=out.parent) as folder:
        (Path(folder) / out.name).write_bytes(mojo)
        (Path(folder) / out.name).replace(out)


def _check_leaks(dataset: Dataset, trusted: Collection[str]) -> list[Leak]:
    """Refuses a copy of the label. A table may well be labelled by a rule, so the others are only reported."""
    if dataset.target is None or len(dataset.target.levels or ()) != 2:
        return []
    rows = dataset.training_rows
    columns = (column.taken(rows) for column in dataset.inputs if column.name not in trusted)
    leaks = list(leaks_in(columns, dataset.target.values[rows] == 1))
    if copy := next((leak for leak in leaks if leak.is_copy), None):
        raise Rejection(f"{copy}. Leave it out with --ignore, or use --trust if it is known before the outcome")
    return leaks


def check_destination(out: Path) -> None:
    if (out.exists() and not out.is_file()) or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise Rejection(f"cannot write the model to {out}; name a file in a folder that exists and is writable")


def _check_target(dataset: Dataset, algorithm: str) -> None:
    if algorithm != "isolation-forest":
        if dataset.target is None:
            raise Rejection(f"{algorithm} needs a target column; only isolation-forest learns without one")
    elif dataset.target and len(dataset.target.levels or ()) != 2:
        raise Rejection(f"an isolation forest is measured against two classes, which {dataset.target.name} is not")
