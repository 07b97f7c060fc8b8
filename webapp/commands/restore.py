from pathlib import Path

import click

from orchestrator.database import prepare
from orchestrator.database.copying import restore
from webapp.commands.options import EXISTING_FILE


@click.command("restore")
@click.argument("file", type=EXISTING_FILE)
def command(file: Path) -> None:
    """Load a backup into an empty database, of either kind."""
    prepare()
    click.echo(f"Restored {restore(file):,} rows", err=True)
