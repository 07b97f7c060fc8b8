"""Lists and counts, with their filters, sorting and paging, served from a declaration."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from django.conf import settings
from django.db.models import F, Q, QuerySet
from msgspec import Raw

from bpmn.errors import Forbidden, NotFound, TooLarge
from bpmn.feel.exchange import encode_json
from orchestrator.limits import MB
from orchestrator.people.actors import Actor, Role
from webapp.engine_rest import filters
from webapp.engine_rest.filters import Filter, Filters, OnVariables
from webapp.engine_rest.reading import (
    Count,
    Given,
    Invalid,
    converted,
    is_empty,
    listed,
    names_in,
    read,
    refuse_unless_empty,
)
from webapp.engine_rest.routes import SERVICES, Json, route

ANSWER_BYTES_MAX = 64 * MB
OF_PROCESS = frozenset({"variables", "processVariables"})
ROWS_AT_ONCE = 100
Rows = Generator[Json, None, None]


class Sort(Given, frozen=True):
    sort_by: str
    sort_order: Literal["asc", "desc"]


class Page(Given, frozen=True):
    first_result: Count = 0
    max_results: Count | None = None
    sort_by: str | None = None
    sort_order: str | None = None
    sorting: Any = []

    def sorts(self) -> list[Sort]:
        single = [{"sortBy": self.sort_by, "sortOrder": self.sort_order}] if self.sort_by or self.sort_order else []
        return [read(converted(sort, Json, "sorting"), Sort) for sort in single + listed(self.sorting, "sorting")]


@dataclass(frozen=True, kw_only=True)
class Listing(ABC):
    filters: Filters
    sorts: Mapping[str, Any]
    options: tuple[str, ...] = ()
    """Fields that are read by the listing's own functions."""

    def serve(self, pattern: str, roles: tuple[Role, ...] = SERVICES, methods: str = "GET POST") -> None:
        route(*(f"{method} {pattern}" for method in methods.split()), roles=roles)(self.page)
        route(*(f"{method} {pattern}/count" for method in methods.split()), roles=roles)(self.total)

    def page(self, actor: Actor, given: Json) -> list[Raw]:
        page, given = self.split(given)
        order = [(self.column(sort), sort.sort_order == "desc") for sort in page.sorts()]
        allowed = settings.LIMITS.request_items
        size = allowed + 1 if page.max_results is None else min(page.max_results, allowed + 1)
        with closing(self.slice(actor, given, order, page.first_result, page.first_result + size)) as rows:
            answer = [encoded for _, encoded in within_limit(rows)]
        settings.LIMITS.check("request_items", len(answer), "page this list with maxResults, as its length")
        return answer

    def total(self, actor: Actor, given: Json) -> Json:
        return {"count": self.count(actor, self.split(given)[1])}

    def split(self, given: Json) -> tuple[Page, Json]:
        # `processInstanceId=`, from a variable that was not set, must not list the rows of every instance.
        given = {
            name: value
            for name, value in given.items()
            if not is_empty(value) or (value == "" and self.filters_by(name))
        }
        page = read({name: given.pop(name) for name in names_in(Page) & given.keys()}, Page)
        for name in given:
            if not self.knows(name):
                refuse_unless_empty(name, given[name])
        return page, given

    def knows(self, name: str) -> bool:
        return self.filters_by(name) or name in self.options

    def filters_by(self, name: str) -> bool:
        return name in self.filters

    def column(self, sort: Sort) -> Any:
        if sort.sort_by not in self.sorts:
            raise Invalid(f"sortBy must be one of {', '.join(self.sorts)}, but is {sort.sort_by[:80]!r}")
        return self.sorts[sort.sort_by]

    @abstractmethod
    def slice(self, actor: Actor, given: Json, order: list[tuple[Any, bool]], start: int, stop: int) -> Rows:
        """`order` holds columns, each with whether it descends."""

    @abstractmethod
    def count(self, actor: Actor, given: Json) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Stored(Listing):
    """Rows that the database filters, sorts and pages."""

    rows: Callable[[Actor, Json], QuerySet[Any]]
    shape: Callable[[Any], Json]
    variables: Mapping[str, OnVariables] = field(default_factory=dict)
    telling: Callable[[Actor, str, object], bool] = lambda actor, name, value: False
    """Whether a filter, with this value, would tell a party more than the answer shows."""

    def knows(self, name: str) -> bool:
        return super().knows(name) or name in self.variables

    def one(self, actor: Actor, id: int, what: str) -> Any:
        row = self.rows(actor, {}).filter(id=id).first()
        if row is None:
            raise NotFound(f"the {what} {id} does not exist, or has ended")
        return row

    def slice(self, actor: Actor, given: Json, order: list[tuple[Any, bool]], start: int, stop: int) -> Rows:
        columns = [(F(column) if isinstance(column, str) else column, descends) for column, descends in order]
        ordering = [each.desc(nulls_first=True) if down else each.asc(nulls_last=True) for each, down in columns]
        rows = self.selected(actor, given).order_by(*ordering, "id")
        if self.variables.keys().isdisjoint(given):
            yield from map(self.shape, rows[start:stop].iterator(ROWS_AT_ONCE))
        else:
            yield from map(self.shape, islice(self.compared(rows, actor, given), start, stop))

    def count(self, actor: Actor, given: Json) -> int:
        rows = self.selected(actor, given)
        return (
            rows.count()
            if self.variables.keys().isdisjoint(given)
            else sum(1 for _ in self.compared(rows, actor, given))
        )

    def selected(self, actor: Actor, given: Json) -> QuerySet[Any]:
        if not actor.has(Role.HANDLER, Role.LEAD, Role.SERVICE):
            for name, value in given.items():
                if name in self.variables or self.telling(actor, name, value):
                    raise Forbidden(f"a party may not filter by {name}, as it may not read that; leave it out")
        return self.rows(actor, given).filter(condition(self.filters, given))

    def compared(self, rows: QuerySet[Any], actor: Actor, given: Json) -> Iterable[Any]:
        tests = [(on, filters.comparisons(given[name])) for name, on in self.variables.items() if name in given]
        for name in OF_PROCESS.intersection(given, self.variables):
            rows = self.variables[name].narrowed(rows, filters.comparisons(given[name]))
        for row in rows.annotate(tree_snapshot=tests[0][0].snapshot).iterator(ROWS_AT_ONCE):
            found = ((on.variables_of(row), comparisons) for on, comparisons in tests)
            if all(each.holds_in(variables) for variables, comparisons in found for each in comparisons):
                yield row


@dataclass(frozen=True, kw_only=True)
class Derived(Listing):
    """Rows that are worked out. `filters` choose what from; `field_filters` and `sorts` name fields of the answer."""

    rows: Callable[[Q, Json], Iterable[Json]]
    field_filters: Filters
    counted: Callable[[Q, Json], int] | None = None
    """A quicker count, for when no field is filtered."""
    in_order: Mapping[tuple[str, bool], Callable[[Q, Json], Iterable[Json]]] = field(default_factory=dict)
    """In place of `rows`, where the database can sort by a field, descending or not."""

    def filters_by(self, name: str) -> bool:
        return super().filters_by(name) or name in self.field_filters

    def slice(self, actor: Actor, given: Json, order: list[tuple[Any, bool]], start: int, stop: int) -> Rows:
        presorted = self.in_order.get(order[0]) if len(order) == 1 else None
        rows = self.selected(given, presorted)
        if order and not presorted:
            rows = [row for row, _ in within_limit(rows)]
            for name, descends in reversed(order):
                rows.sort(key=lambda row: (row[name] is None, row[name]), reverse=descends)
        yield from islice(rows, start, stop)

    def count(self, actor: Actor, given: Json) -> int:
        if self.counted and self.field_filters.keys().isdisjoint(given):
            return self.counted(condition(self.filters, given), given)
        return sum(1 for _ in self.selected(given))

    def selected(self, given: Json, source: Callable[[Q, Json], Iterable[Json]] | None = None) -> Iterable[Json]:
        wanted, rows = condition(self.field_filters, given), source or self.rows
        return (row for row in rows(condition(self.filters, given), given) if filters.holds(wanted, row))


def condition(known: Filters, given: Json) -> Q:
    return Q(*filter(None, (applied(known[name], name, value) for name, value in given.items() if name in known)))


def applied(filter: Filter, name: str, value: object) -> Q:
    try:
        return filter(value)
    except Invalid as fault:
        raise Invalid(f"{name}: {fault}") from None


def within_limit(rows: Iterable[Json]) -> Iterable[tuple[Json, Raw]]:
    size = 0
    for row in rows:
        encoded = encode_json(row)
        size += len(encoded)
        if size > ANSWER_BYTES_MAX:
            raise TooLarge(f"this list is past {ANSWER_BYTES_MAX // MB} MB; narrow it with a filter, or page it")
        yield row, Raw(encoded)


def option(given: Json, name: str, default: bool = False) -> bool:
    return bool(converted(given.get(name, default), bool, name))


def nulls(names: str) -> Json:
    """Fields of Camunda's that have no meaning here. Clients expect every one."""
    return dict.fromkeys(names.split())
