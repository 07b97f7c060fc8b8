"""`casewright ingest`: log the rows of a file as events."""

import logging
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

import workers
from bpmn.feel import parse_duration
from orchestrator.database import prepare
from orchestrator.events import event_types
from orchestrator.ingestion import Layout, Load, Tally, lay_out
from orchestrator.processes.outcomes import Outcome
from orchestrator.tables import Spelling, Table, open_table
from webapp.commands.options import spelling_options

LABEL_DELAY_MAX = timedelta(days=36500)
REPEAT_EVERY_S = 5
CAUSES_MAX = 10
INTERRUPTED = 130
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


def parse_delay(ctx: click.Context, parameter: click.Parameter, text: str | None) -> timedelta | None:
    if text is None:
        return None
    delay = parse_duration(text.upper())
    if not isinstance(delay, timedelta) or not timedelta() <= delay <= LABEL_DELAY_MAX:
        raise click.BadParameter(f"expected days or hours, up to 100 years, such as P7D or PT12H; found {text!r}")
    return delay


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

    def say(self, message: str) -> None:
        # While the bar shows, sys.stderr is its stand-in, which prints above it.
        print(message, file=sys.stderr, flush=True)


class Endings:
    """Counts how the instances ended."""

    def __init__(self) -> None:
        self.states: Counter[str] = Counter()
        self.causes: Counter[str] = Counter()

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self.states[f"ended at {outcome.ended_at}" if outcome.ended_at else outcome.state] += 1
            if cause := outcome.incident:
                self.causes[cause if cause in self.causes or len(self.causes) < CAUSES_MAX else "other causes"] += 1

    def lines(self) -> list[str]:
        states = [f"  {count:,} {state}" for state, count in self.states.most_common() if state != "incident"]
        causes = [f"  {count:,} x {cause}" for cause, count in self.causes.most_common()]
        return [f"instances: {self.states.total():,}", *states, f"incidents: {self.causes.total():,}", *causes]


@click.command("ingest", cls=WithSeveralPairs)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--type", "type_name", metavar="NAME", help="The event type, if the columns do not show it.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    callback=parse_mapping,
    metavar="FIELD=COLUMN ...",
    help="The columns of fields that have another name in the file.",
)
@click.option("--wait", is_flag=True, help="Return when each event has its decision, doing the work if no server does.")
@click.option("--history", is_flag=True, help="Only fill the windows: start no process and publish nothing.")
@click.option("--label", metavar="COLUMN", help="Also log this column as each row's label.")
@click.option("--label-delay", callback=parse_delay, metavar="P7D", help="How long after its row a label was known.")
@spelling_options
def command(
    file: Path,
    type_name: str | None,
    mapping: dict[str, str],
    wait: bool,
    history: bool,
    label: str | None,
    label_delay: timedelta | None,
    spelling: Spelling,
) -> None:
    """Log the rows of a CSV, Excel, JSON Lines or Parquet file as events, in time order.

    Loading a file again adds nothing twice. Bad rows are reported and the others are loaded.
    """
    if (label is None) != (label_delay is None):
        raise click.UsageError(
            "--label and --label-delay go together, as in --label TX_FRAUD --label-delay P7D. "
            "A label that counts sooner than it was known makes a model look better than it is."
        )
    prepare()
    # Failures and incidents are summed up at the end, which says more than a line for each.
    logging.disable(logging.WARNING)
    table = open_table(file, spelling)
    layout = lay_out(table, event_types(), type_name, mapping, label)
    reporter, endings = Reporter(), Endings() if wait else None
    reporter.say(_introduction(table, layout))
    with closing(Load(table, layout, lambda row: reporter.say(f"{file}: {row}"), label_delay or timedelta())) as load:
        try:
            _run(load, reporter, endings, publish=not history)
        except KeyboardInterrupt:
            reporter.say("Interrupted. Run the same command again to go on; nothing will be added twice.")
            sys.exit(INTERRUPTED)
    click.echo(_summary("rows", load.rows))
    if label:
        click.echo(_summary("labels", load.labels))
    if endings:
        click.echo("\n".join(endings.lines()))
    if load.rows.refused or load.labels.refused:
        sys.exit("casewright: some rows were refused. Correct them and load the file again; nothing is added twice.")


def _run(load: Load, reporter: Reporter, endings: Endings | None, publish: bool) -> None:
    with reporter.bar:
        reporter.begin("Reading")
        load.read(reporter.reached)
        reporter.begin("Deciding" if endings else "Logging", load.rows.total + load.labels.total)
        for positions in load.log(publish=publish):
            if endings:
                endings.add(workers.settle(positions, reporter.say_now_and_then))
            reporter.reached(load.rows.done + load.labels.done)


def _introduction(table: Table, layout: Layout) -> str:
    notes = [f"Reading {table.name} as {', '.join(layout.shapes)}."]
    if table.header_line and table.header_line > 1:
        notes.append(f"The header is on line {table.header_line}.")
    if any("id" not in shape.columns for shape in layout.shapes.values()):
        notes.append("There is no id column, so each id is made from its row.")
    return " ".join(notes)


def _summary(what: str, tally: Tally) -> str:
    return (
        f"{what}: {tally.total:,}, logged: {tally.logged:,}, "
        f"already there: {tally.repeated:,}, refused: {tally.refused:,}"
    )
