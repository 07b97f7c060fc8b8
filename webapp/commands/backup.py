from pathlib import Path

import click

from orchestrator.database import prepare
from orchestrator.database.copying import back_up


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Write everything that is stored to a new file, while work goes on."""
    prepare()
    click.echo(f"Wrote {back_up(file):,} rows to {file}", err=True)
