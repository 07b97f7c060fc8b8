"""The shipped solutions, one to a folder."""

from pathlib import Path

FOLDER = Path(__file__).parent


def examples() -> dict[str, Path]:
    return {diagram.parent.name: diagram.parent for diagram in sorted(FOLDER.glob("*/*.bpmn"))}
