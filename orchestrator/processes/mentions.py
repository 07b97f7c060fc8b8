"""A cheap test, made by the database, of whether a snapshot or a step is worth decoding."""

import re

from django.db.models import Q

# Texts that JSON has only one way to write.
PLAIN = re.compile(r"[\w .:@/+-]+", re.ASCII)


def may_mention(column: str, value: object, as_ending: bool = False) -> Q:
    """It holds for all stored JSON that has this name or value. What is not a plain text narrows nothing."""
    if type(value) is not str or not PLAIN.fullmatch(value):
        return Q()
    return Q((f"{column}__contains", f'{value}"' if as_ending else f'"{value}"'))
