from collections.abc import Iterator, Sequence
from datetime import datetime

import click
from msgspec import json

from orchestrator import solutions
from orchestrator.database import prepare
from orchestrator.replay.report import Example, Line, Report
from orchestrator.rules.fields import UnfitError, as_date_time
from orchestrator.rules.times import DEFAULT_ZONE
from webapp.commands.event_files import Reporter
from workers.replay.running import plan, replay
from workers.scenarios.helpers import start_helper

STEPS, WIDTH = 100, 48


def time_in(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        return as_date_time(text, DEFAULT_ZONE) if text else None
    except UnfitError as wanted:
        raise click.BadParameter(f"must be {wanted}; found {text!r}") from None


@click.command("replay")
@click.argument("solution")
@click.option("--from", "start", metavar="TIME", callback=time_in, help="By the events' own time; UTC unless it says.")
@click.option("--to", "end", metavar="TIME", callback=time_in, help="The period ends just before it.")
@click.option("--replay-live", is_flag=True, help="Compare with today's live versions, and not with what was decided.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(solution: str, start: datetime | None, end: datetime | None, replay_live: bool, as_json: bool) -> None:
    """Run a stored period through a draft, and set it beside the live solution. Nothing is stored or sent."""
    found = solutions.find_solution(solution)
    start_helper()
    prepare()
    planned, reporter = plan(found, start, end, replay_live), Reporter()
    stages = []

    def progress(stage: str, share: float) -> None:
        if stage not in stages:
            stages.append(stage)
            reporter.begin(stage, STEPS)
        reporter.reached(int(share * STEPS))

    with reporter.bar:
        report = replay(planned, progress)
    encoder = json.Encoder(decimal_format="number")
    click.echo(json.format(encoder.encode(report)) if as_json else "\n".join(lines_of(report)))


def lines_of(report: Report) -> Iterator[str]:
    decisions = report.decisions
    yield f"From {report.first:%Y-%m-%d %H:%M} to {report.last:%Y-%m-%d %H:%M} UTC"
    yield f"Decisions: {decisions.compared:,}, changed: {decisions.changed:,}, unknown: {decisions.unknown:,}"
    for change in report.changes:
        yield f"\n  {change.count:,}  {change.live} -> {change.draft}"
        yield from (f"      {in_words(example)}" for example in change.examples)
    yield from table("", [(name, both.live, both.draft, digits) for name, both, digits in report.figures])
    if (found := report.detection) and found.known.count:
        parts = {"gained": found.gained, "lost": found.lost} | (
            {"unknown": found.unknown} if found.unknown.count else {}
        )
        amounts = {name: f" (amount {each.amount:,.2f})" * bool(each.amount) for name, each in parts.items()}
        yield "\nKnown fraud " + ", ".join(f"{name}: {each.count:,}{amounts[name]}" for name, each in parts.items())
    sections: dict[str, Sequence[Line]] = {
        "Instances": report.ends,
        "Tasks": report.workload.tasks,
        "Derived events": report.derived,
    }
    for heading, lines in sections.items():
        yield from table(
            heading, [(": ".join(filter(None, (it.process, it.name))), it.live, it.draft, 0) for it in lines]
        )
    if report.unknown:
        yield "\nUnknown paths, for which no answer is recorded"
        yield from (f"  {each.count:,}  {each.process}: {each.name}" for each in report.unknown)
    yield from (f"\n{note}" for note in report.notes)


def in_words(example: Example) -> str:
    parts = [
        example.event,
        example.instance and f"instance {example.instance}",
        example.amount is not None and f"amount {example.amount}",
        {True: "fraud", False: "no fraud", None: ""}[example.fraud],
        example.live and f"{example.live} -> {example.draft}",
    ]
    return ", ".join(str(part) for part in parts if part)


def table(heading: str, rows: list[tuple[str, float, float, int]]) -> Iterator[str]:
    if rows:
        width = min(max(WIDTH, *(len(row[0]) for row in rows)), 2 * WIDTH)
        yield f"\n{heading:{width}} {'live':>13} {'draft':>13} {'change':>13}"
        for name, live, draft, digits in rows:
            change = f"{draft - live:+,.{digits}f}" if draft != live else ""
            yield f"{name:{width}} {live:13,.{digits}f} {draft:13,.{digits}f} {change:>13}".rstrip()
