"""A table made ready for H2O. We read it ourselves, so that training and scoring understand a file alike."""

import math
from array import array
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bpmn.errors import Finding, InvalidFiles, Rejection
from orchestrator.learning.columns import Column
from orchestrator.tables import BadRow, Kind, Table

HELD_OUT_EVERY = 5
ROWS_MIN = 10
CLASSES_MAX = 100
BAD_ROWS_SHOWN = 20
# The second of each is the positive class, however common it is.
NEGATIVE_AND_POSITIVE = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))


@dataclass(frozen=True, eq=False)
class Dataset:
    inputs: list[Column]
    target: Column | None
    training_rows: NDArray[np.intp]
    held_out_rows: NDArray[np.intp]
    left_out: dict[str, str]  # columns, each with the reason
    unlabelled_rows: int = 0
    weights: NDArray[np.float64] | None = None


def read_dataset(
    table: Table, target: str | None, *, ignore: Collection[str] = (), classify: bool = False, seed: int = 1
) -> Dataset:
    """`classify` takes a numeric target as classes even where it has more than two values."""
    target = None if target is None else column_named(table, target)
    ignored = {column_named(table, name) for name in ignore} - {target}
    kinds = {name: kind for name, kind in table.guess_kinds().items() if name not in ignored}
    left_out = {name: f"is a {kind}" for name, kind in kinds.items() if kind not in ("number", "string", "boolean")}
    if target in left_out:
        raise Rejection(f"the target {target} {left_out[target]}; wanted classes or numbers")
    columns = _read_columns(table, {name: kind for name, kind in kinds.items() if name not in left_out})

    labels = None if target is None else _as_target(columns.pop(target), classify)
    left_out |= {name: reason for name, column in columns.items() if (reason := uselessness(column))}
    inputs = [column for name, column in columns.items() if name not in left_out]
    if not inputs:
        raise Rejection(f"{table.name} has no column to learn from")
    strata = np.zeros(len(inputs[0].values)) if labels is None else labels.values
    training, held_out = _split(strata, by_class=bool(labels and labels.levels), seed=seed)
    if len(training) + len(held_out) < ROWS_MIN or not len(held_out):
        raise Rejection(f"{table.name} has too few rows to train on and hold a fifth out")
    return Dataset(inputs, labels, training, held_out, left_out, int(np.isnan(strata).sum()))


def column_named(table: Table, name: str) -> str:
    if (column := table.find(name)) is None:
        raise Rejection(f"{table.name} has no column {name}; found {', '.join(table.columns)}")
    return column


def _read_columns(table: Table, kinds: Mapping[str, Kind]) -> dict[str, Column]:
    values = {name: array("d") for name in kinds}
    levels: dict[str, dict[str, int]] = {name: {} for name, kind in kinds.items() if kind != "number"}
    faults = []
    for row in table.read(kinds):
        if isinstance(row, BadRow):
            faults.append(Finding(table.name, row.message, row.column, row.line))
            if len(faults) == BAD_ROWS_SHOWN:
                faults.append(Finding(table.name, f"stopped reading after {BAD_ROWS_SHOWN} bad rows"))
                break
            continue
        for name, value in row.values.items():
            if value is not None and name in levels:
                level = str(value).lower() if isinstance(value, bool) else value
                value = levels[name].setdefault(level, len(levels[name]))
            values[name].append(math.nan if value is None else value)
    if faults:
        raise InvalidFiles(faults)
    # A MOJO lists its columns one to a line.
    columns = {name: Column(" ".join(name.split()), np.array(values[name]), None) for name in kinds}
    for name, seen in levels.items():
        columns[name] = replace(columns[name], levels=tuple(seen)).reordered(sorted(seen))
    return columns


def _as_target(column: Column, classify: bool) -> Column:
    present = ~np.isnan(column.values)
    distinct, counts = np.unique(column.values[present], return_counts=True)
    if column.levels is None and len(distinct) > 2 and not classify:
        return column
    names = column.levels or tuple(np.format_float_positional(number, trim="-") for number in distinct)
    if len(names) < 2:
        found = f"only the value {names[0]}" if names else "no values"
        raise Rejection(f"the target {column.name} has {found}; a model needs examples of at least two")
    if len(names) > CLASSES_MAX:
        raise Rejection(f"the target {column.name} has {len(names):,} classes; the limit is {CLASSES_MAX}")
    if column.levels is None:
        return Column(column.name, np.where(present, np.searchsorted(distinct, column.values), math.nan), names)
    if len(names) > 2:
        return column
    # The score is the second class's probability. In H2O's alphabetical order that would be "ok", not "fraud".
    if tuple(sorted(map(str.lower, names))) in NEGATIVE_AND_POSITIVE:
        return column.reordered(sorted(names, key=str.lower))
    return column.reordered([names[at] for at in np.argsort(-counts, kind="stable")])


def uselessness(column: Column) -> str | None:
    if len(np.unique(column.values)) < 2:
        return "never varies"
    if column.levels and len(column.levels) == len(column.values):
        return "is different text in every row"
    return None


def _split(labels: NDArray[np.float64], by_class: bool, seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Hold out a fifth of the labelled rows, and of each class, so that a rare one is on both sides."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(labels)))
    strata = [rows[labels[rows] == label] for label in np.unique(labels[rows])] if by_class else [rows]
    held_out = np.concatenate([stratum[1::HELD_OUT_EVERY] for stratum in strata])
    return np.setdiff1d(rows, held_out), np.sort(held_out)
