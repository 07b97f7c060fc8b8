"""Conditions on variables, as people write them and as the index answers them."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from bpmn.errors import Rejection
from bpmn.feel import Value, to_text
from orchestrator import catalog
from orchestrator.reports.models import Term
from orchestrator.reports.terms import SEARCH_PROPERTY, TEXT_KEPT, Kind, declared_fields, digest, form_of

ORDERS = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
WRITTEN = re.compile(r"\s*([^<>=!~]*[^<>=!~\s])\s*(<=|>=|!=|==?|<|>|~)\s*(\S.*?)\s*", re.DOTALL)
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
WORDS = {"true": True, "false": False, "null": None}
LENGTH_MAX = 1000


@dataclass(frozen=True)
class Condition:
    name: str
    operator: str
    """One of = != < <= > >=, or ~ for text that contains the value in any letter case."""
    value: Value
    as_text: str | None = None
    """What was written without quotes, as `7` may mean the number or the text."""

    def terms(self) -> QuerySet[Term]:
        return Term.objects.filter(self._test(), name=digest(self.name))

    def _test(self) -> Q:
        if self.operator == "~":
            return Q(kind=Kind.TEXT, text__icontains=self.as_text or to_text(self.value))
        if self.operator in ORDERS:
            form = form_of(self.value)
            if form is None or form[0] not in (Kind.NUMBER, Kind.TIME):
                raise Rejection(f"{self.name} {self.operator} needs a number or a date, such as 100 or 2030-01-31")
            return Q((f"rank__{ORDERS[self.operator]}", form[1]), kind=form[0])
        same = equal_to(self.value) if self.as_text is None else equal_to(self.value) | equal_to(self.as_text)
        return same if self.operator == "=" else ~same


def equal_to(value: Value) -> Q:
    if (form := form_of(value)) is None:
        raise Rejection("only a text, a number, a date, true, false or null can be searched for")
    kind, rank, text = form
    return Q(kind=kind, rank=rank, text=text) if text and kind == Kind.NUMBER else Q(kind=kind, rank=rank)


def may_hold(name: str, operator: str, value: Value) -> QuerySet[Term] | None:
    """For callers that compare exactly: at least the terms that meet a condition, or None if the index cannot tell."""
    if operator == "~":
        texts = Term.objects.filter(name=digest(name), kind=Kind.TEXT).alias(length=Length("text"))
        # Only the beginning of a long text is kept.
        return texts.filter(Q(text__contains=value) | Q(length__gt=TEXT_KEPT // 2))
    form = form_of(value)
    if form is None or not (operator == "=" or (operator in ORDERS and form[0] == Kind.NUMBER)):
        return None
    # Two numbers that differ may have one rank.
    relation = "exact" if operator == "=" else f"{ORDERS[operator][:2]}e"
    return Term.objects.filter(Q((f"rank__{relation}", form[1])), name=digest(name), kind=form[0])


def parse_condition(written: str) -> Condition:
    """Such as `amount >= 100`, `country = SE`, `code = "042"`, `name ~ ann` or `due < 2030-01-31`."""
    match = WRITTEN.fullmatch(written) if len(written) <= LENGTH_MAX and "\0" not in written else None
    if match is None:
        raise Rejection(f"write a variable, one of = != < <= > >= ~, and a value; not {written[:80]!r}")
    name, operator, text = match[1], match[2].replace("==", "="), match[3]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return Condition(name, operator, text[1:-1])
    value = meaning_of(text)
    return Condition(name, operator, value, None if isinstance(value, str) else text)


def meaning_of(text: str) -> Value:
    if NUMBER.fullmatch(text):
        return Decimal(text)
    if re.match(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return WORDS.get(text, text)


def check_searchable(conditions: Collection[Condition], versions: Collection[int]) -> None:
    """A field of a context is indexed only on request, and a search for another would silently find nothing."""
    for condition in conditions:
        if "." in condition.name and not is_indexed(condition.name, versions):
            raise Rejection(
                f"{condition.name} cannot be searched for: list it in the process's property {SEARCH_PROPERTY}"
            )


def is_indexed(name: str, versions: Collection[int]) -> bool:
    if Term.objects.filter(name=digest(name)).exists():
        return True
    deployed = catalog.current()
    return any(name in declared_fields(catalog.process_of(deployed.version(version))) for version in versions)
