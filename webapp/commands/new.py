import shutil
from pathlib import Path

import click

from bpmn.errors import Rejection
from orchestrator.examples import examples


@click.command("new")
@click.argument("example", type=click.Choice(list(examples())))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(example: str, folder: Path) -> None:
    """Copy a shipped solution into a new folder, as a starting point."""
    if folder.exists() and any(folder.iterdir()):
        raise Rejection(f"{folder} is not empty; name a new folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in examples()[example].iterdir():
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise Rejection(f"cannot write {error.filename}: {error.strerror}") from None
    click.echo(f"Edit the files in {folder}, then run: casewright deploy {folder}", err=True)
