"""Options that several commands share."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from orchestrator.tables import Spelling

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_SPELLING_OPTIONS = [
    click.option("--day-first", "date_order", flag_value="dmy", help="01/02/2024 is 1 February."),
    click.option("--month-first", "date_order", flag_value="mdy", help="01/02/2024 is 2 January."),
    click.option("--year-first", "date_order", flag_value="ymd", help="24-02-01 is 1 February 2024."),
    click.option("--decimal-point", "decimal_mark", flag_value=".", help="1.234 is a little over one."),
    click.option("--decimal-comma", "decimal_mark", flag_value=",", help="1,234 is a little over one."),
    click.option("--encoding", default=Spelling.encoding, metavar="NAME", help="Of a text file that is not UTF-8."),
    click.option("--sheet", metavar="NAME", help="Of a workbook that has several tables."),
]


def spelling_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that say how a table is written, and passes them on as one argument, `spelling`."""

    @wraps(command)
    def with_spelling(*arguments: Any, **options: Any) -> None:
        said = {name: options.pop(name) for name in ("date_order", "decimal_mark", "encoding", "sheet")}
        command(*arguments, spelling=Spelling(**said), **options)

    decorated: Callable[..., None] = with_spelling
    for option in reversed(_SPELLING_OPTIONS):
        decorated = option(decorated)
    return decorated


def moment(text: str) -> datetime:
    """The type of an option. A time without a zone is in UTC."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"wanted a time such as 2027-01-31 or 2027-01-31T12:00+01:00, but got {text}") from None
    return time.replace(tzinfo=time.tzinfo or UTC)
