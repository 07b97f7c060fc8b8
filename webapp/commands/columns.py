"""Lists on a terminal."""

from collections.abc import Sequence

import click


def print_columns(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
