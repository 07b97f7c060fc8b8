"""Numbers as people write them."""

import re
from collections.abc import Collection
from decimal import Decimal

CHARACTERS_MAX = 400
_DIGITS_ALIKE = str.maketrans("12345678", "99999999")
_DECORATED = re.compile(r"([-+]?)(?:[$€£¥₹]\s?)?([-+]?)(.*?)(?:\s?[$€£¥₹])?(-?)", re.DOTALL)


def _pattern(mark: str, separator: str) -> re.Pattern[str]:
    # Groups of two before the last are the Indian way: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{separator}\s'\u2019][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?!,)"
    return re.compile(rf"(?=[{mark}]?[0-9])({grouped}|[0-9]*)(?:[{mark}]([0-9]*))?([eE][-+]?[0-9]{{1,3}})?")


_PLAIN = {mark: re.compile(rf"-?[0-9]{{1,40}}([{mark}][0-9]{{1,40}})?") for mark in ".,"}
_UNSIGNED = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_number(text: str, mark: str) -> int | Decimal:
    """The exact value of `text`, whose decimal mark is `mark`."""
    if text.isdecimal() and len(text) <= CHARACTERS_MAX:
        return int(text)
    if plain := _PLAIN[mark].fullmatch(text):
        return Decimal(text.replace(",", ".")) if plain.lastindex else int(text)
    if len(text) > CHARACTERS_MAX:
        raise ValueError
    sign, unsigned = _split_sign(text)
    if not (match := _UNSIGNED[mark].fullmatch(unsigned)):
        raise ValueError
    whole, fraction, exponent = match.groups("")
    digits = sign + (re.sub(r"\D", "", whole) or "0")
    return Decimal(f"{digits}.{fraction}{exponent}") if fraction or exponent else int(digits)


def _split_sign(text: str) -> tuple[str, str]:
    """Takes off a currency symbol, and a sign in any of the places where accountants put it."""
    text = text.replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    match = _DECORATED.fullmatch(text)
    if not match or len(sign := match[1] + match[2] + match[4]) > 1:
        raise ValueError
    return sign, match[3]


def number_shape(text: str) -> str:
    """A number that is spelled like `text`. A column has few shapes, however many numbers it has."""
    return text.translate(_DIGITS_ALIKE)


def number_shapes(texts: Collection[str]) -> list[str]:
    shapes = number_shape("\n".join(texts)).split("\n")
    return shapes if len(shapes) == len(texts) else list(map(number_shape, texts))
