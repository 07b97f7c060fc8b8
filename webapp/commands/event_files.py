"""What the commands that read files of events share: their options, and how they report."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from orchestrator.ingestion import Layout
from orchestrator.rules.fields import UnfitError, as_date_time
from orchestrator.rules.times import to_us
from orchestrator.tables import BadRow, Table

REPEAT_EVERY_S = 5
_PAIR = re.compile(r"\w[\w ]*=")


class WithSeveralPairs(click.Command):
    """Lets one --map take all the FIELD=COLUMN words after it, which click has no way to declare."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            after_pair = spelled_out[-2:-1] == ["--map"] or (spelled_out and spelled_out[-1].startswith("--map="))
            if after_pair and _PAIR.match(word) and not Path(word).is_file():
                spelled_out.append("--map")
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def parse_mapping(ctx: click.Context, parameter: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for text in texts:
        for pair in re.split(r"[,\s]+(?=\w+=)", text.strip(", ")) if text.count("=") > 1 else [text.strip(", ")]:
            field, _, column = (part.strip() for part in pair.partition("="))
            if not field or not column:
                raise click.BadParameter(f"expected FIELD=COLUMN, such as card=CUSTOMER_ID; found {pair!r}")
            if mapping.setdefault(field, column) != column:
                raise click.BadParameter(f"{field} is given two columns, {mapping[field]} and {column}")
    return mapping


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    mapping = click.option(
        "--map",
        "mapping",
        multiple=True,
        callback=parse_mapping,
        metavar="FIELD=COLUMN ...",
        help="The columns of fields that have another name in the file.",
    )
    type_name = click.option(
        "--type", "type_name", metavar="NAME", help="The event type, if the columns do not show it."
    )
    return type_name(mapping(command))


class Reporter:
    """Progress and messages on stderr: a bar on a terminal, and a line every few seconds elsewhere."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self.bar = Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not console.is_interactive
        )
        self._printed_at = time.monotonic()
        self._total: int | None = None

    def begin(self, stage: str, total: int | None = None) -> None:
        for task in self.bar.task_ids:
            self.bar.remove_task(task)
        self._stage, self._total = stage, total
        self._task = self.bar.add_task(stage, total=total)

    def reached(self, done: int) -> None:
        self.bar.update(self._task, completed=done)
        if self.bar.disable:
            share = f"of {self._total:,} ({done / self._total:.0%})" if self._total else "rows"
            self.say_now_and_then(f"{self._stage}: {done:,} {share}")

    def say_now_and_then(self, message: str) -> None:
        if time.monotonic() - self._printed_at >= REPEAT_EVERY_S:
            self._printed_at = time.monotonic()
            self.say(message)

    def about(self, file: Path) -> Callable[[BadRow], None]:
        return lambda row: self.say(f"{file}: {row}")

    def say(self, message: str) -> None:
        # While the bar shows, sys.stderr is its stand-in, which prints above it.
        print(message, file=sys.stderr, flush=True)


def introduction(table: Table, layout: Layout) -> str:
    notes = [f"Reading {table.name} as {', '.join(layout.shapes)}."]
    if table.header_line and table.header_line > 1:
        notes.append(f"The header is on line {table.header_line}.")
    if not layout.has_ids:
        notes.append("There is no id column, so each id is made from its row.")
    return " ".join(notes)


def time_in(text: str, zone: ZoneInfo, option: str) -> int:
    try:
        return to_us(as_date_time(text, zone))
    except UnfitError as wanted:
        raise click.BadParameter(f"must be {wanted}; found {text!r}", param_hint=option) from None
