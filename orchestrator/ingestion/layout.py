"""Decides which event type a table holds, and which column gives which field."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from bpmn.errors import NotFound, Rejection
from orchestrator.rules import EventType
from orchestrator.tables import Kind, Table, name_key

T = TypeVar("T")

ENVELOPE = ("id", "type", "time")
# The log gives every event a position, which would hide a column of that name.
RESERVED = (*ENVELOPE, "position")
_CELL_KINDS: dict[str, Kind] = {
    "string": "string",
    "number": "number",
    "boolean": "boolean",
    "date": "date",
    "date and time": "date and time",
    "point": "json or text",
    "any": "json or text",
}


@dataclass(frozen=True)
class Shape:
    """How a row becomes an event of one type."""

    event_type: EventType
    # The column of each field: time, the declared fields, the extra ones, and the id if the table has it.
    columns: dict[str, str]
    label_type: EventType | None


@dataclass(frozen=True)
class Layout:
    shapes: dict[str, Shape]
    kinds: dict[str, Kind]
    # None when every row is of the one type.
    type_column: str | None
    label_column: str | None

    @property
    def has_ids(self) -> bool:
        return all("id" in shape.columns for shape in self.shapes.values())


def lay_out(
    table: Table,
    types: Mapping[str, EventType],
    type_name: str | None = None,
    mapping: Mapping[str, str] | None = None,
    label: str | None = None,
) -> Layout:
    """`mapping` gives the column of each field whose column has another name."""
    if not types:
        raise NotFound("no event type is deployed. Deploy a solution first, such as: casewright deploy card_fraud")
    label_column = None if label is None else _column(table, label, f"--label {label}")
    mapped = {name: _mapped_column(table, name, column) for name, column in (mapping or {}).items()}
    if label_column in mapped.values():
        raise Rejection(f"{label_column} is the label, so --map cannot put it on the event, where a model would see it")
    columns = _Columns(table, {name_key(name): column for name, column in mapped.items()}, label_column)
    type_column, chosen = _choose_types(columns, types, type_name)
    _check_mapped_fields(mapped, chosen)
    shapes = {
        event_type.name: Shape(
            event_type, columns.for_type(event_type, type_column), _label_type(event_type, types) if label else None
        )
        for event_type in chosen
    }
    if label and not any(shape.label_type for shape in shapes.values()):
        raise Rejection(f"--label needs an event type that labels {_names(chosen)}, and none is deployed")
    return Layout(shapes, _kinds(shapes.values(), type_column, label_column), type_column, label_column)


@dataclass(frozen=True)
class _Columns:
    table: Table
    mapped: dict[str, str]
    label: str | None

    def of(self, field: str) -> str | None:
        column = self.mapped.get(name_key(field)) or self.table.find(field)
        return None if column == self.label else column

    def missing(self, event_type: EventType) -> list[str]:
        required = ["time", *(name for name, field in event_type.fields.items() if field.required)]
        return [name for name in required if not self.of(name)]

    def for_type(self, event_type: EventType, type_column: str | None) -> dict[str, str]:
        if self.missing(event_type):
            raise Rejection(self.advice(event_type))
        columns = {name: column for name in ("id", "time", *event_type.fields) if (column := self.of(name))}
        used = {*columns.values(), type_column, self.label}
        for column in self.table.columns:
            if column not in used:
                name = column
                while name in columns or name in event_type.fields or name in RESERVED:
                    name += "_column"
                columns[name] = column
        return columns

    def advice(self, event_type: EventType) -> str:
        missing = self.missing(event_type)
        pairs = " ".join(shlex.quote(f"{name}=COLUMN") for name in missing)
        advice = (
            f"{self.table.name} has no column for {', '.join(missing)}, which every {event_type.name} needs. "
            f"Its columns are: {_listed(self.table)}. Say which to use: --map {pairs}"
        )
        return advice if self.of("id") else f"{advice} (and id=COLUMN, if the rows have ids)"


def _choose_types(
    columns: _Columns, types: Mapping[str, EventType], type_name: str | None
) -> tuple[str | None, list[EventType]]:
    """The column that names each row's type, if one does, and the types."""
    if type_name is not None:
        if not (named := named_type(type_name, types)):
            raise NotFound(f"no event type {type_name} is deployed; there are {_names(types.values())}")
        return None, [named]
    if column := columns.of("type"):
        chunks = columns.table.read_chunks({column: "string"})
        written = (name for chunk in chunks for name in set(chunk.columns[column]) if isinstance(name, str))
        if found := {known.name for name in written if (known := named_type(name, types))}:
            return column, [types[name] for name in sorted(found)]
    return None, [_evident_type(columns, types)]


def named_type(name: str, types: Mapping[str, T]) -> T | None:
    """Whatever its letter case, spaces, hyphens and underscores."""
    return types.get(name) or next((types[other] for other in types if name_key(other) == name_key(name)), None)


def _evident_type(columns: _Columns, types: Mapping[str, EventType]) -> EventType:
    # A type with no fields, such as a tick of the clock, would fit any table.
    sendable = [event_type for event_type in types.values() if not event_type.is_derived]
    candidates = [event_type for event_type in sendable if event_type.fields] or sendable or list(types.values())
    fitting = [event_type for event_type in candidates if not columns.missing(event_type)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise Rejection(f"the columns of {columns.table.name} fit {_names(fitting)}. Choose one with --type NAME.")
    nearest = min(candidates, key=lambda event_type: len(columns.missing(event_type)))
    others = [event_type for event_type in candidates if event_type is not nearest]
    alternative = f"\nOr choose another event type with --type: {_names(others)}" if others else ""
    raise Rejection(columns.advice(nearest) + alternative)


def _check_mapped_fields(mapped: Iterable[str], chosen: list[EventType]) -> None:
    fields = dict.fromkeys([*ENVELOPE, *(name for event_type in chosen for name in event_type.fields)])
    for name in mapped:
        if name_key(name) not in map(name_key, fields):
            raise Rejection(f"--map names {name}, which is not a field of {_names(chosen)}: {', '.join(fields)}")


def _label_type(event_type: EventType, types: Mapping[str, EventType]) -> EventType | None:
    found = [label_type for label_type in types.values() if label_type.labels == event_type.name]
    if len(found) > 1:
        raise Rejection(f"{_names(found)} all label {event_type.name}; load the labels as a file of their own")
    return found[0] if found else None


def _kinds(shapes: Iterable[Shape], type_column: str | None, label_column: str | None) -> dict[str, Kind]:
    """Where types disagree about a column, each gets the cell as it is, and makes of it what its check can."""
    extra: dict[str, Kind] = {}
    agreed: dict[str, Kind] = {}
    for shape in shapes:
        extra |= dict.fromkeys(shape.columns.values(), "any")
        for column, kind in _declared_kinds(shape, type_column, label_column).items():
            agreed[column] = kind if agreed.get(column, kind) == kind else "any"
    return extra | agreed


def _declared_kinds(shape: Shape, type_column: str | None, label_column: str | None) -> dict[str, Kind]:
    declared = {name: field.kind for name, field in shape.event_type.fields.items()}
    declared |= dict.fromkeys(shape.event_type.word_lists, "any")
    if heading := shape.event_type.heading:
        declared |= dict.fromkeys(heading.marks & {"anomalies", "trail", "sources"}, "any")
    declared |= {"id": "string", "time": "date and time"}
    wanted = [(column, declared[name]) for name, column in shape.columns.items() if name in declared]
    if type_column:
        wanted.append((type_column, "string"))
    if label_column and (label := shape.label_type) and label.labelling:
        wanted.append((label_column, label.fields[label.labelling.outcome_field].kind))
    kinds: dict[str, Kind] = {}
    for column, field_kind in wanted:
        if kinds.setdefault(column, kind := _CELL_KINDS.get(field_kind, "json")) != kind:
            raise Rejection(f"the column {column} cannot be read both as {kinds[column]} and as {kind}")
    return kinds


def _mapped_column(table: Table, field: str, name: str) -> str:
    option = f"--map {field}={name}"
    day, plus, clock = name.partition("+")
    if plus and not table.find(name):
        return table.join(_column(table, day, option), _column(table, clock, option))
    return _column(table, name, option)


def _column(table: Table, name: str, option: str) -> str:
    if not (column := table.find(name)):
        raise Rejection(f"{option}: {table.name} has no column {name}. Its columns are: {_listed(table)}")
    return column


def _listed(table: Table) -> str:
    return ", ".join(column if column.isprintable() else repr(column) for column in table.columns)


def _names(types: Iterable[EventType]) -> str:
    return ", ".join(event_type.name for event_type in types)
