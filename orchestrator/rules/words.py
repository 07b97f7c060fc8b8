"""A list of tags or places that came as one text, as a spreadsheet's cell has it."""

import re
from ast import literal_eval
from contextlib import suppress

from bpmn.errors import Rejection
from bpmn.feel import Value, from_json, from_python
from orchestrator.rules.points import coordinates_in

SEPARATORS = r",;|\n\uff0c\uff1b\u3001"
QUOTED = r"""(?:"([^"]*)"|'([^']*)'|\u201c([^\u201c\u201d]*)\u201d)"""
# A quote ends a word only before a separator or, as numpy writes a list, before the next quote.
WORD = re.compile(rf"""{QUOTED}(?=\s*(?:$|[{SEPARATORS}])|\s+["'])|([^\s{SEPARATORS}][^{SEPARATORS}]*)""")
BETWEEN_POINTS = re.compile(r"[;|\n]|(?<=\)),")
PYTHON_DICT = re.compile(r"\[?\{'[^']*':")


def words_in(text: str) -> list[Value]:
    """In JSON, as Python prints it, or typed. A point stays one word, though it has a comma."""
    text = text.strip()
    with suppress(Rejection, ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        if text.startswith(("[", "{")):
            found = from_python(literal_eval(text)) if PYTHON_DICT.match(text) else from_json(text)
            return found if type(found) is list else [found]
    if coordinates_in(text):
        return [text]
    parts = BETWEEN_POINTS.split(without_brackets(text))
    if not any(map(coordinates_in, parts)):
        return list(split_tags(text))
    return [word for part in parts for word in ([part.strip()] if coordinates_in(part) else split_tags(part))]


def split_tags(text: str) -> list[str]:
    """Of one cell: `Apple, NASDAQ`, or `['Apple, Inc.', 'NASDAQ']` as a data frame writes a list."""
    return [tag for found in WORD.findall(without_brackets(text.strip())) if (tag := "".join(found).strip())]


def without_brackets(text: str) -> str:
    is_tuple = text.startswith(("('", '("')) and text.endswith(")")
    return text[1:-1] if is_tuple or text[:1] + text[-1:] in ("[]", "{}") else text
