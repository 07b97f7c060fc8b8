"""`casewright score`: a model and a table in, a CSV of predictions out."""

import csv
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from bpmn.errors import Finding, Rejection, TooLarge
from orchestrator.mojo import UNPACKED_BYTES_MAX, read_model
from orchestrator.mojo.model import Model
from orchestrator.tables import BadRow, Kind, Row, Spelling, Table, open_table
from orchestrator.tables.records import chunks
from orchestrator.tables.writing import cell
from webapp.commands.options import EXISTING_FILE, spelling_options

BATCH_ROWS = 4096


@click.command("score")
@click.argument("model_file", metavar="MODEL.zip", type=EXISTING_FILE)
@click.argument("file", type=EXISTING_FILE)
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy this column, such as an id. Repeatable.")
@click.option("--contributions", is_flag=True, help="Also print how much each input moved the score: Shapley values.")
@spelling_options
def command(model_file: Path, file: Path, keep: tuple[str, ...], contributions: bool, spelling: Spelling) -> None:
    """Score each row of the table FILE with an H2O MOJO, and print the predictions as CSV, in the same order.

    A bad row is reported and gets empty predictions; the other rows are scored, and the exit status is 1.
    """
    if model_file.stat().st_size > UNPACKED_BYTES_MAX:
        raise TooLarge(f"{model_file} is past the limit of {UNPACKED_BYTES_MAX:,} bytes for a model")
    model = read_model(str(model_file), model_file.read_bytes())
    if contributions:
        model.contributions(model.encode([]))  # so that a model with none is refused before anything is printed
    explained = [*(f"contribution_{name}" for name in model.inputs), "baseline"] if contributions else []
    table = open_table(file, spelling)
    sources, kept = find_columns(table, model.inputs, "the model"), list(find_columns(table, keep, "--keep").values())
    kinds: dict[str, Kind] = {
        column: "string" if name in model.levels else "number" for name, column in sources.items()
    }
    rows = noting_unseen_levels(table.read(kinds), model, sources, table.name)
    # A reading of their own, so that a row with a bad input still shows its id.
    copies = table.read(dict.fromkeys(kept, "any")) if kept else None

    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(map(as_text, [*kept, *model.columns, *explained]))
    bad_rows = 0
    for row, cells in score_rows(model, sources, rows, contributions):
        if isinstance(row, BadRow):
            bad_rows += 1
            click.echo(Finding(table.name, row.message, row.column, row.line), err=True)
        if copies:
            copy = next(copies)
            cells = [*(as_text(copy.values[column]) if isinstance(copy, Row) else None for column in kept), *cells]
        output.writerow(cells)
    if bad_rows:
        raise Rejection(f"{bad_rows:,} row(s) could not be scored; their predictions are empty")


def find_columns(table: Table, names: Iterable[str], needed_by: str) -> dict[str, str]:
    found = {name: table.find(name) for name in names}
    if missing := [name for name, column in found.items() if column is None]:
        wanted, present = ", ".join(missing), ", ".join(table.columns)
        raise Rejection(f"{table.name} has no column {wanted}, which {needed_by} needs; found {present}")
    return {name: column for name, column in found.items() if column is not None}


def noting_unseen_levels(
    rows: Iterator[Row | BadRow], model: Model, sources: Mapping[str, str], file: str
) -> Iterator[Row | BadRow]:
    """H2O scores an unseen level as a missing value. It may well be a misspelling, so say so, once for each column."""
    counts: Counter[str] = Counter()
    first: dict[str, Row] = {}
    for row in rows:
        if isinstance(row, Row):
            for name, levels in model.levels.items():
                if (value := row.values[sources[name]]) is not None and math.isnan(levels.position(value)):
                    counts[sources[name]] += 1
                    first.setdefault(sources[name], row)
        yield row
    for column, row in first.items():
        found = f"{row.values[column]!r:.60} is the first of {counts[column]:,} value(s) that the model has never seen"
        click.echo(Finding(file, f"{found}; they were scored as missing", column, row.line), err=True)


def score_rows(
    model: Model, sources: Mapping[str, str], rows: Iterator[Row | BadRow], contributions: bool
) -> Iterator[tuple[Row | BadRow, Sequence[Any]]]:
    """Each row with its predictions. `sources` names the table's column for each input."""
    for batch in chunks(rows, BATCH_ROWS):
        good = [row.values for row in batch if isinstance(row, Row)]
        inputs = [{name: values[column] for name, column in sources.items()} for values in good]
        columns = list(model.predict(inputs).values())
        if model.classes:
            columns[0] = list(map(as_text, columns[0]))
        if contributions:
            columns += model.contributions(model.encode(inputs)).T.tolist()
        predictions = zip(*columns, strict=True)
        for row in batch:
            cells = next(predictions) if isinstance(row, Row) else [None] * len(columns)
            if isinstance(row, Row) and cells[0] is None:
                yield BadRow(row.line, None, "the model has no prediction: an input is missing or out of range"), cells
            else:
                yield row, cells


def as_text(value: object) -> object:
    """A signed number is no formula, even where the table has it as text."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        float(value.replace(",", "."))
        return value
    return cell(value)
