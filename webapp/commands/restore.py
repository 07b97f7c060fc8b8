from pathlib import Path

import click

from orchestrator.database import prepare
from orchestrator.database.copying import restore


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Load a backup into an empty database, of either kind."""
    prepare()
    click.echo(f"Restored {restore(file):,} rows", err=True)
