"""`casewright ingest`: log the rows of some files as events."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple
from datetime import timedelta
from pathlib import Path

import click

from bpmn.feel import parse_duration
from orchestrator import monitors
from orchestrator.database import prepare
from orchestrator.events import event_types
from orchestrator.events.loads import open_load
from orchestrator.ingestion import Load, Tally, lay_out, log_merged, open_events
from orchestrator.ingestion.feeding import FedLoad, feed_layout
from orchestrator.measures.feeds import Feed
from orchestrator.processes.outcomes import Outcome
from orchestrator.tables import Spelling
from webapp.commands.event_files import Reporter, WithSeveralPairs, introduction, layout_options
from webapp.commands.options import spelling_options
from workers.embedded import catch_up, settle
from workers.monitoring import passing_watchers

LABEL_DELAY_MAX = timedelta(days=36500)
CAUSES_MAX = 10
INTERRUPTED = 130


def parse_delay(ctx: click.Context, parameter: click.Parameter, text: str | None) -> timedelta | None:
    if text is None:
        return None
    delay = parse_duration(text.upper())
    if not isinstance(delay, timedelta) or not timedelta() <= delay <= LABEL_DELAY_MAX:
        raise click.BadParameter(f"expected days or hours, up to 100 years, such as P7D or PT12H; found {text!r}")
    return delay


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
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@layout_options
@click.option("--wait", is_flag=True, help="Return when all is decided and derived, doing the work if no server does.")
@click.option("--history", is_flag=True, help="Fill the windows and derive, but start no process and publish nothing.")
@click.option("--label", metavar="COLUMN", help="Also log this column as each row's label.")
@click.option("--label-delay", callback=parse_delay, metavar="P7D", help="How long after its row a label was known.")
@click.option("--reader", metavar="NAME", help="The feed reader that makes events of the rows.")
@spelling_options
def command(
    files: tuple[Path, ...],
    type_name: str | None,
    mapping: dict[str, str],
    wait: bool,
    history: bool,
    label: str | None,
    label_delay: timedelta | None,
    reader: str | None,
    spelling: Spelling,
) -> None:
    """Log the rows of CSV, Excel, JSON, XML or Parquet files as events, merged in time order.

    Loading a file again adds nothing twice. Bad rows are reported and the others are loaded.
    """
    if (label is None) != (label_delay is None):
        raise click.UsageError(
            "--label and --label-delay go together, as in --label TX_FRAUD --label-delay P7D. "
            "A label that counts sooner than it was known makes a model look better than it is."
        )
    if reader and (type_name or mapping or label):
        raise click.UsageError("--reader decides what a row becomes, so it takes no --type, --map or --label.")
    prepare()
    # Failures and incidents are summed up at the end, which says more than a line for each.
    logging.disable(logging.WARNING)
    reporter, endings = Reporter(), Endings() if wait else None
    start = monitors.log_end()
    with ExitStack() as stack:
        loads = []
        for file in files:
            table = open_events(file, spelling, event_types(), type_name, mapping.values())
            if reader:
                load: Load = FedLoad(table, feed_layout(table, event_types()), reporter.about(file), feed=Feed(reader))
                reporter.say(f"Reading {table.name} with {reader}.")
            else:
                layout = lay_out(table, event_types(), type_name, mapping, label)
                reporter.say(introduction(table, layout))
                load = Load(table, layout, reporter.about(file), label_delay or timedelta())
            loads.append(stack.enter_context(closing(load)))
        try:
            _run(loads, str(files[0].resolve()), reporter, endings, publish=not history)
        except KeyboardInterrupt:
            reporter.say("Interrupted. Run the same command again to go on; nothing will be added twice.")
            sys.exit(INTERRUPTED)
    click.echo(_summary("rows", [load.rows for load in loads]))
    if label:
        click.echo(_summary("labels", [load.labels for load in loads]))
    if endings:
        endings.add(monitors.outcomes_after(start))
        click.echo("\n".join([*endings.lines(), *_derived_lines(start)]))
    if any(load.rows.refused or load.labels.refused for load in loads):
        sys.exit("casewright: some rows were refused. Correct them and load the file again; nothing is added twice.")


def _run(loads: Sequence[Load], name: str, reporter: Reporter, endings: Endings | None, publish: bool) -> None:
    tallies = [tally for load in loads for tally in (load.rows, load.labels)]
    with reporter.bar, open_load(name), passing_watchers() as watchers:
        for load in loads:
            reporter.begin("Reading")
            load.read(reporter.reached)
        reporter.begin("Deciding" if endings else "Logging", sum(tally.total for tally in tallies))
        for positions in log_merged(loads, publish=publish, name=name):
            if endings:
                endings.add(settle(positions, reporter.say_now_and_then, watchers))
            reporter.reached(sum(tally.done for tally in tallies))
        if endings:
            catch_up(reporter.say_now_and_then, watchers)


def _derived_lines(start: int) -> list[str]:
    sections = {"derived events": monitors.derived_after(start), "set aside": monitors.failures_after(start)}
    lines = []
    for title, counts in sections.items():
        if counts:
            lines.append(f"{title}: {counts.total():,}")
            lines += [f"  {count:,} x {what}" for what, count in counts.most_common(CAUSES_MAX * 2)]
    return lines + [f"the rules of {key} have stopped: {error}" for key, error in monitors.stuck().items()]


def _summary(what: str, tallies: Iterable[Tally]) -> str:
    tally = Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))
    return (
        f"{what}: {tally.total:,}, logged: {tally.logged:,}, "
        f"already there: {tally.repeated:,}, refused: {tally.refused:,}"
    )
