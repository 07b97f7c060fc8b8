"""The `casewright` command. Each subcommand is the `command` of the module with its name."""

import gc
import os
import sys
from importlib import import_module

import click

from bpmn.errors import Rejection

# These work on files alone, and start faster without Django.
FILE_COMMANDS = ("decide", "feel", "new", "score", "train")
STORE_COMMANDS = (
    "backtest",
    "backup",
    "restore",
    "demo",
    "deploy",
    "erase",
    "export",
    "retention",
    "rerun",
    "model",
    "replay",
    "ingest",
    "kafka",
    "lint",
    "monitor",
    "reactive_fraud",
    "scenarios",
    "scheduler",
    "serve",
    "token",
    "user",
    "worker",
)
# A batch makes many objects that live until its end. At the default, looking through them takes a tenth of the time.
GC_THRESHOLD = 50_000


class Commands(click.Group):
    """Imports a subcommand only when it is asked for, and leaves unknown ones, such as `migrate`, to Django."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(FILE_COMMANDS + STORE_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in FILE_COMMANDS:
            import django

            django.setup()
            if cmd_name not in STORE_COMMANDS:
                return django_command(cmd_name)
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command


def django_command(name: str) -> click.Command | None:
    from django.core import management
    from django.db import connection

    from orchestrator.database import prepare

    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def run(arguments: tuple[str, ...]) -> None:
        if name == "migrate" and connection.vendor == "sqlite":
            prepare()  # Django would not make its folder
        management.execute_from_command_line(["casewright", name, *arguments])

    return run if name in management.get_commands() else None


@click.group(cls=Commands, epilog="Django's own commands, such as migrate and check, work too.")
@click.version_option(package_name="casewright")
def casewright() -> None:
    """Run BPMN processes that score events with H2O models and hand cases to people."""


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    try:
        casewright(prog_name="casewright")
    except Rejection as rejection:
        sys.exit(f"casewright: {rejection}")
