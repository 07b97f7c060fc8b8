"""`casewright rerun`: what a deployed file's rules find in the events that are already stored."""

import sys
from collections.abc import Collection

import click

from orchestrator.database import prepare
from orchestrator.events.declared import publications
from orchestrator.monitors.rerunning import HistoryRun, Request, Tally, latest_takeover
from orchestrator.people.actors import SYSTEM
from orchestrator.rules.times import BEGINNING_US, END_US, from_us
from orchestrator.solutions.files import stem_of
from webapp.commands.event_files import Reporter, time_in
from workers.rule_functions import functions_for


@click.command("rerun")
@click.argument("file")
@click.option("--rule", "rules", multiple=True, metavar="NAME", help="Only this rule, and those that build on it.")
@click.option("--since", metavar="TIME", help="Derive nothing earlier. Older events still fill the windows.")
@click.option("--publish-since", metavar="TIME", help="Publish the findings from this time on, which may open tasks.")
def command(file: str, rules: tuple[str, ...], since: str | None, publish_since: str | None) -> None:
    """Run the rules of a deployed FILE over the stored events, and log what they find.

    By default nothing is published: no task is opened, and nothing is sent. What is logged already is not added again,
    and the same command goes on where an interrupted one stopped.
    """
    prepare()
    name = stem_of(file) if file.endswith((".yaml", ".yml")) else file
    zone = latest_takeover(name)[1].zone
    since_us = time_in(since, zone, "--since") if since else BEGINNING_US
    publish_since_us = time_in(publish_since, zone, "--publish-since") if publish_since else END_US
    run = HistoryRun(Request(name, rules, since_us, publish_since_us), functions_for, SYSTEM)
    reporter = Reporter()
    reporter.say(f"Running {', '.join(run.rules.rules)} over the stored events.")
    if routed := [rule for rule in run.rules.rules if rule in publications()]:
        how = f"only from {publish_since} on" if publish_since else "only with --publish-since, and not afterwards"
        reporter.say(f"Findings of {', '.join(routed)} are published {how}.")
    if run.tally.reached_us > since_us:
        reporter.say(f"Going on from {from_us(run.tally.reached_us, zone):%Y-%m-%d %H:%M}, after filling windows.")
    has_begun = False

    def show(done: int, total: int) -> None:
        nonlocal has_begun
        if not has_begun:
            reporter.begin("Events", total)
            has_begun = True
        reporter.reached(done)

    with reporter.bar:
        tally = run.run(show)
    summarise(tally, routed, run.timers_set)
    for reason, count in tally.failures.items():
        reporter.say(f"failed {count:,} times: {reason}")
    if tally.failures:
        sys.exit("casewright: the result is incomplete. Mend what failed, and run this again.")


def summarise(tally: Tally, routed: Collection[str], timers: int) -> None:
    click.echo(f"added: {sum(tally.added.values()):,}")
    for name, count in sorted(tally.added.items()):
        published = f", of which {tally.published.get(name, 0):,} were published" if name in routed else ""
        click.echo(f"  {count:,} {name}{published}")
    if timers:
        click.echo(f"timers that are not yet due: {timers:,}. The monitor has them, and publishes what they derive.")
