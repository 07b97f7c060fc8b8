"""Camunda 7's `decisionResult`, which a business rule task's output mappings read. Here it is a list of rows."""

from collections.abc import Callable

from bpmn.feel import Value, Variables

NAME = "decisionResult"


def first(items: list[Value]) -> Value:
    return next(iter(items), None)


def single(items: list[Value]) -> Value:
    if len(items) > 1:
        raise ValueError(f"expected one at most, but there are {len(items)}")
    return first(items)


def entries(row: Value) -> Variables:
    if row is not None and type(row) is not dict:
        raise ValueError("this is not the result of a decision")
    return row or {}


def single_entry(row: Value) -> Value:
    return single(list(entries(row).values()))


METHODS: dict[tuple[str, int], dict[type, Callable[..., Value]]] = {
    ("getResultList", 0): {list: lambda rows: rows},
    ("getFirstResult", 0): {list: first},
    ("getSingleResult", 0): {list: single},
    ("collectEntries", 1): {list: lambda rows, name: [row[name] for row in map(entries, rows) if str(name) in row]},
    ("getSingleEntry", 0): {list: lambda rows: single_entry(single(rows)), dict: single_entry},
    ("getFirstEntry", 0): {dict: lambda row: first(list(row.values()))},
    ("getEntryMap", 0): {dict: entries},
    ("getEntry", 1): {dict: lambda row, name: row.get(str(name))},
}
