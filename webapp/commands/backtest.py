"""`casewright backtest`: what a solution's rules would have derived from some files of events."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

import click
from django.conf import settings

from bpmn.errors import NotFound
from bpmn.feel import to_json
from orchestrator.catalog.models import Kind
from orchestrator.ingestion import Source, as_logged, lay_out, open_events
from orchestrator.rules import EventType, RuleFile, read_rules
from orchestrator.rules.evaluator import Failure
from orchestrator.rules.event_types import merged_types
from orchestrator.rules.firing import Derived
from orchestrator.rules.replay import Backtest, Replay
from orchestrator.rules.times import END_US, from_us
from orchestrator.solutions.files import Solution, find_solution, kind_of
from orchestrator.tables import Spelling
from webapp.commands.event_files import Reporter, WithSeveralPairs, introduction, layout_options, time_in
from webapp.commands.options import spelling_options
from workers.rule_functions import functions_in


@click.command("backtest", cls=WithSeveralPairs)
@click.argument("solution")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--until", metavar="TIME", help="Where the clock stops, if not at the last event: 2024-05-31T18:00.")
@layout_options
@spelling_options
def command(
    solution: str,
    files: tuple[Path, ...],
    until: str | None,
    type_name: str | None,
    mapping: dict[str, str],
    spelling: Spelling,
) -> None:
    """Run a solution's rules over files of events, and print the derived events as JSON Lines.

    SOLUTION is a rule file, a folder, a zip or a shipped example's name. Nothing is stored or sent.
    """
    found = find_solution(solution)
    rule_files = rules_in(found, solution)
    types = merged_types(known for rules in rule_files for known in rules.event_types.values())
    rule_sets = [rules.rule_set for rules in rule_files if rules.rule_set]
    until_us = END_US if until is None else time_in(until, rule_sets[0].zone, "--until")
    replays = [Replay(rules, functions_in(found.files, rules), settings.LIMITS.event_bytes) for rules in rule_sets]
    reporter = Reporter()
    with ExitStack() as stack:
        sources = []
        for file in files:
            table = open_events(file, spelling, types, type_name, mapping.values())
            layout = lay_out(table, types, type_name, mapping)
            reporter.say(introduction(table, layout))
            sources.append(stack.enter_context(closing(Source(table, layout, reporter.about(file)))))
        with reporter.bar:
            for source in sources:
                reporter.begin("Reading")
                source.read(reporter.reached)
        derived, failures = write(Backtest(replays).play(as_logged(sources), until_us), types, reporter)
    rows, repeated, refused = (sum(getattr(s.rows, name) for s in sources) for name in ("total", "repeated", "refused"))
    reporter.say(f"rows: {rows:,}, repeated: {repeated:,}, refused: {refused:,}, derived: {derived.total():,}")
    for name, count in sorted(derived.items()):
        reporter.say(f"  {count:,} {name}")
    if refused or failures:
        sys.exit(f"casewright: the result is incomplete. Refused rows: {refused:,}. Failures of rules: {failures:,}.")


def rules_in(solution: Solution, name: str) -> list[RuleFile]:
    found = [read_rules(file, content) for file, content in solution.files.items() if kind_of(file) == Kind.RULES]
    if not found:
        raise NotFound(f"{name} has no rule file; the name of one ends in .rules.yaml")
    if not any(rules.rule_set for rules in found):
        raise NotFound(f"{name} derives no events; give its rule file a `rules` section")
    return found


def write(
    output: Iterable[Derived | Failure], types: Mapping[str, EventType], reporter: Reporter
) -> tuple[Counter[str], int]:
    """Returns how many events of each type it wrote, and how many failures."""
    derived: Counter[str] = Counter()
    failures = 0
    for item in output:
        if isinstance(item, Failure):
            failures += 1
            reporter.say(f"{item.rule or 'The rules'} failed on {item.trigger.type} {item.trigger.id}: {item.reason}")
            continue
        event = item.event
        derived[event.type] += 1
        envelope = {"id": event.id, "type": event.type, "time": from_us(event.time_us, types[event.type].zone)}
        # JSON is UTF-8, whatever the terminal's encoding.
        sys.stdout.buffer.write(f"{to_json(envelope | event.fields)}\n".encode())
    sys.stdout.buffer.flush()
    return derived, failures
