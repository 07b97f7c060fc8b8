"""Recognising one subject, such as a customer or a card, in stored values, and blotting it out."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bpmn.errors import Rejection
from bpmn.feel import Value, to_text

ERASED = "[erased]"
LENGTH_MAX = 255
# From here on, a word or a number is unlikely to mean something else too.
DISTINCT_LENGTH, DISTINCT_DIGITS = 3, 9


@dataclass(frozen=True)
class Subject:
    name: str
    """It counts as a whole word in any text, in any letter case: `C12` is in "card C12, again", and not in "C123"."""
    fields: frozenset[str] = frozenset()
    """The variables and fields that say whom an instance is about. In these, a number can be the subject too."""
    everywhere: bool = False
    """Also where it may mean something else: as a short number in any text, or joined to a word, as in `C12_b`."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.name) <= LENGTH_MAX or not self.name.isprintable():
            raise Rejection(f"a subject is 1 to {LENGTH_MAX} printable characters, such as a business key")
        if self.name != self.name.strip() or self.name in ERASED or not re.search(r"\w", self.name):
            raise Rejection(
                "a subject has a letter or a digit, no space around it, and is not the word for erased data"
            )

    @cached_property
    def is_ambiguous(self) -> bool:
        """Such as 42, which is also an amount or another thing's id. It counts only as a key and in `fields`."""
        return not self.everywhere and len(self.name) < (DISTINCT_DIGITS if self.name.isdecimal() else DISTINCT_LENGTH)

    @cached_property
    def spellings(self) -> set[str]:
        """What a database must look for, as it knows neither JSON's escapes nor every letter's cases."""
        cases = [self.name] if self.name.isascii() else [self.name, self.name.lower(), self.name.upper()]
        return {*cases, *(json.dumps(c, ensure_ascii=is_ascii)[1:-1] for c in cases for is_ascii in (False, True))}

    @cached_property
    def _word(self) -> re.Pattern[str]:
        # Nor is 123 in 1.123 or INV-123, A-12 in A-12-3, or ann@x.org in jo.ann@x.org.
        before, after = "", r"(?![-/.,:]\d)"
        if self.name.isdecimal():
            before = r"(?<!\w[-/_])(?<!\d[.,:])"
        elif "@" in self.name:
            before, after = r"(?<!\w[-._+])", r"(?![-.]\w)"
        if not self.everywhere:
            before, after = rf"{before}(?<![^\W_][-_])", rf"{after}(?![-_][^\W_])"
        return re.compile(rf"(?<![^\W_]){before}{re.escape(self.name)}(?![^\W_]){after}", re.IGNORECASE)

    def blotted(self, value: Value, replacement: str = ERASED, is_outermost: bool = True) -> Value:
        """Equal to `value` if the subject is not in it. The outermost keys are names of variables, and stay."""
        if type(value) is str:
            return value if self.is_ambiguous else self._word.sub(replacement, value)
        if type(value) is bytes:
            return ERASED.encode() if self.is_in_bytes(value) else value
        if type(value) is list:
            return [self.blotted(item, replacement, is_outermost) for item in value]
        if type(value) is dict:
            # A repair's account of a change has the variable's name beside its values.
            names = dict.fromkeys(("before", "after"), value["name"]) if type(value.get("name")) is str else {}
            return {
                key if is_outermost else self.blotted(key, replacement): (
                    replacement
                    if self.is_named_by(str(names.get(key, key)), item)
                    else self.blotted(item, replacement, False)
                )
                for key, item in value.items()
            }
        return value

    def is_in(self, value: Value) -> bool:
        return bool(self.blotted(value) != value)

    def is_in_bytes(self, content: bytes) -> bool:
        text = content.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            return self.is_in({"": json.loads(text)})
        return self.is_in(text)

    def is_named_by(self, field: str, value: Value) -> bool:
        return field in self.fields and type(value) in (str, int, Decimal) and to_text(value) == self.name
