import sys
from datetime import datetime

import click

from orchestrator.database import prepare
from orchestrator.reports.event_log import event_log
from orchestrator.reports.periods import Period
from orchestrator.tables.writing import csv_lines
from webapp.commands.options import moment


@click.command("export")
@click.argument("process")
@click.option("--version", type=click.IntRange(1, 2**31 - 1), help="Only the instances of this version.")
@click.option("--since", type=moment, metavar="TIME", help="Only those that started then or later, such as 2030-01-31.")
@click.option("--until", type=moment, metavar="TIME", help="Only those that started before then.")
def command(process: str, version: int | None, since: datetime | None, until: datetime | None) -> None:
    """Print a process's history as a CSV event log, for process-mining tools."""
    prepare()
    sys.stdout.buffer.writelines(line.encode() for line in csv_lines(event_log(process, version, Period(since, until))))
