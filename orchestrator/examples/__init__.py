"""The shipped solutions, one to a folder."""

from pathlib import Path

FOLDER = Path(__file__).parent


def examples() -> dict[str, Path]:
    return {sheet.parent.name: sheet.parent for sheet in sorted(FOLDER.glob("*/*.scenarios.csv"))}
