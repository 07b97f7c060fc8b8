"""Kinds of filter. Each turns what a caller gave into a condition on a column, or on a field of an answer."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal

from django.db.models import Lookup, Q, QuerySet, TextField

from bpmn.feel import Value, Variables
from bpmn.feel.comparison import COMPARISONS
from orchestrator.processes.models import Instance
from orchestrator.reports import finding
from webapp.engine_rest import ids, times
from webapp.engine_rest.reading import Count, Given, Invalid, Name, Text, converted, listed, read

Json = dict[str, Any]
Filter = Callable[[Any], Q]
Filters = dict[str, Filter]

EVERYTHING = Q()
NOTHING = Q(id__in=[])
LIKE_PARTS = re.compile(r"\\(.)|(.)", re.DOTALL)


def text(value: object) -> str:
    checked: str = converted(str(value) if type(value) is int else value, Text, "the value")
    return checked


def count(value: object) -> int:
    checked: int = converted(value, Count, "the value")
    return checked


def row_id(value: object) -> int:
    return ids.number(text(value))


def version_id(value: object) -> int:
    return ids.version(text(value))


def where(lookup: str, reader: Callable[[Any], object] = text) -> Filter:
    return lambda value: Q((lookup, reader(value)))


def among(column: str, reader: Callable[[Any], object] = text) -> Filter:
    return where(f"{column}__in", lambda value: [reader(item) for item in listed(value, "the value")])


def opposite(filter: Filter) -> Filter:
    return lambda value: ~filter(value)


def flag(condition: Q | Callable[[], Q]) -> Filter:
    """As in Camunda, false is no filter at all."""

    def filter(value: object) -> Q:
        if not converted(value, bool, "the value"):
            return EVERYTHING
        return condition if isinstance(condition, Q) else condition()

    return filter


def flags(name: str, opposite_name: str, condition: Q) -> Filters:
    return {name: flag(condition), opposite_name: flag(~condition)}


def keyed(name: str, column: str, reader: Callable[[Any], object] = row_id) -> Filters:
    """One id, or a list, which Camunda spells in two ways."""
    return {name: where(column, reader), f"{name}In": among(column, reader), f"{name}s": among(column, reader)}


def named(name: str, column: str, any_case: bool = False) -> Filters:
    same, like = (f"{column}__iexact", f"{column}__ilike") if any_case else (column, f"{column}__like")
    is_it, is_among, is_like = where(same), among(column), where(like)
    positive = {name: is_it, f"{name}In": is_among, f"{name}Like": is_like}
    negative = {f"{name}NotEqual": is_it, f"{name}NotIn": is_among, f"{name}NotLike": is_like}
    return positive | {each: opposite(filter) for each, filter in negative.items()}


def timed(column: str, relation: str) -> Filter:
    """Times are shown to the millisecond, so they are compared as if stored so."""

    def filter(value: object) -> Q:
        time = times.parsed(value)
        start = time.replace(microsecond=time.microsecond // 1000 * 1000)
        end = start.replace(microsecond=start.microsecond + 999)
        if relation == "exact":
            return Q((f"{column}__range", (start, end)))
        return Q((f"{column}__{relation}", start if relation in ("lt", "gte") else end))

    return filter


def period(name: str, column: str, inclusive: bool = False) -> Filters:
    before, after = ("lte", "gte") if inclusive else ("lt", "gt")
    return {f"{name}Before": timed(column, before), f"{name}After": timed(column, after)}


# There are no tenants.
UNTENANTED = {"withoutTenantId": flag(EVERYTHING)}


@lru_cache(maxsize=64)
def as_glob(pattern: str) -> str:
    def part(match: re.Match[str]) -> str:
        character = match[1] or match[2]
        if match[2] in ("%", "_"):
            return "*" if character == "%" else "?"
        return f"[{character}]" if character in "*?[" else character

    return LIKE_PARTS.sub(part, pattern)


@TextField.register_lookup
class Like(Lookup):  # type: ignore[type-arg]
    """SQL's LIKE, minding letter case on both databases."""

    lookup_name = "like"
    side = "{}"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        column, pattern = self.side.format(column), self.side.format("%s")
        if connection.vendor == "sqlite":
            return f"{column} GLOB {pattern}", [*parameters, as_glob(self.rhs)]
        # PostgreSQL refuses a backslash with nothing to escape.
        whole = LIKE_PARTS.sub(lambda match: "\\\\" if match[2] == "\\" else match[0], self.rhs)
        return f"{column} LIKE {pattern}", [*parameters, whole]


@TextField.register_lookup
class LikeInAnyCase(Like):
    lookup_name = "ilike"
    side = "UPPER({})"


def is_like(value: Value, pattern: Value) -> bool:
    return type(value) is type(pattern) is str and fnmatchcase(value, as_glob(pattern))


RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "in": lambda value, items: value in items,
    "like": is_like,
    **{name: getattr(operator, name.replace("te", "e")) for name in ("lt", "lte", "gt", "gte")},
}


def holds(condition: Q, row: Json) -> bool:
    """For rows that are worked out, and so cannot be filtered by the database. Written times sort as times do."""

    def is_met(part: Any) -> bool:
        if isinstance(part, Q):
            return holds(part, row)
        (field, _, relation), wanted = part[0].partition("__"), part[1]
        wanted = times.written(wanted) if isinstance(wanted, datetime) else wanted
        if not relation:
            return bool(row[field] == wanted)
        return row[field] is not None and RELATIONS[relation](row[field], wanted)

    return (any if condition.connector == Q.OR else all)(map(is_met, condition.children)) != condition.negated


OPERATORS: dict[str, Callable[[Value, Value], bool | None]] = {
    "eq": COMPARISONS["="],
    "neq": lambda value, wanted: not COMPARISONS["="](value, wanted),
    "gt": COMPARISONS[">"],
    "gteq": COMPARISONS[">="],
    "lt": COMPARISONS["<"],
    "lteq": COMPARISONS["<="],
    "like": is_like,
    "notLike": lambda value, pattern: type(value) is str and not is_like(value, pattern),
}
SIGNS = {"eq": "=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<="}
WILDCARDS = re.compile(r"[%_\\]")
COMPARISON = re.compile(f"(?P<name>.+?)_(?P<operator>{'|'.join(OPERATORS)})_(?P<value>.*)", re.DOTALL)


class Comparison(Given, frozen=True):
    name: Name
    operator: Literal["eq", "neq", "gt", "gteq", "lt", "lteq", "like", "notLike"]
    value: Any = None

    def holds_in(self, variables: Variables) -> bool:
        return self.name in variables and bool(OPERATORS[self.operator](variables[self.name], self.value))


def comparisons(value: object) -> list[Comparison]:
    """A list of objects, or `name_operator_value,...`, in which every value is a text."""

    def one(item: object) -> Comparison:
        if not isinstance(item, str):
            fields = converted(item, Json, "a comparison")
        elif match := COMPARISON.fullmatch(text(item)):
            fields = match.groupdict()
        else:
            raise Invalid(f"write name_operator_value, with one of {', '.join(OPERATORS)}")
        if isinstance(fields.get("value"), str):
            text(fields["value"])
        return read(fields, Comparison)

    return [one(item) for item in listed(value, "the value")]


@dataclass(frozen=True)
class OnVariables:
    """A filter on variables. They live in snapshots, so each row that the search index lets through is read."""

    snapshot: Any
    """The expression that gives a row its `tree_snapshot`."""
    variables_of: Callable[[Any], Variables]

    def narrowed(self, rows: QuerySet[Any], wanted: list[Comparison]) -> QuerySet[Any]:
        """Only for the variables of a process itself, as the index holds no local ones."""
        known = [(each.name, SIGNS[each.operator], each.value) for each in wanted if each.operator in SIGNS]
        patterns = [(each.name, each.value) for each in wanted if each.operator == "like" and type(each.value) is str]
        known += [(name, "~", max(WILDCARDS.split(pattern), key=len)) for name, pattern in patterns]
        return rows.filter(finding.narrowed(known, "id" if rows.model is Instance else "instance"))
