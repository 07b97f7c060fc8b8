"""Events, their declared types, and the check that lets one into the log."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from bpmn.errors import Rejection
from bpmn.feel import ExpressionError, Value, Variables, from_python, to_text
from bpmn.feel.exchange import encode_json
from orchestrator.rules.fields import KINDS, YEARS, Field, UnfitError, as_is, is_plain_number
from orchestrator.rules.headers import Heading
from orchestrator.rules.keys import EACH, as_key, key_in, keys_in, value_of
from orchestrator.rules.marks import MARKS
from orchestrator.rules.schedules import Schedule
from orchestrator.rules.tagging import Tagging, tagging_of
from orchestrator.rules.times import DEFAULT_ZONE, from_us, local_to_us, to_us
from orchestrator.rules.words import words_in

# Ids and keys end up in database indexes, whose entries are limited in size.
KEY_LENGTH_MAX = 200
DOCUMENT_LENGTH_MAX = 600
ENVELOPE = {"id": Field("string"), "type": Field("string"), "time": Field("date and time"), "position": Field("number")}
# A position depends on how events were batched, so no expression may read it.
READABLE_ENVELOPE = {name: field for name, field in ENVELOPE.items() if name != "position"}
EXTRA_NAME = Field("string", required=False)


class InvalidEvent(Rejection):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


class Event(msgspec.Struct, gc=False):
    type: str
    id: str
    time_us: int
    fields: Variables
    position: int = 0

    def envelope(self, zone: ZoneInfo) -> Variables:
        return {"id": self.id, "type": self.type, "time": from_us(self.time_us, zone), "position": self.position}

    def as_variables(self, zone: ZoneInfo) -> Variables:
        # An extra field named "position" does not hide the event's own.
        return self.envelope(zone) | self.fields | {"position": self.position}

    def key(self, by: str) -> str | None:
        """An extra field may have any name, such as `address.city`, and is then still not the key."""
        return key if type(key := self.fields.get(by)) is str and by.isidentifier() else key_in(self.fields, by)

    def keys(self, by: str) -> list[str]:
        return [key] if type(key := self.fields.get(by)) is str and by.isidentifier() else keys_in(self.fields, by)


@dataclass(frozen=True)
class Labelling:
    """Which of a label's fields say what about the event that it labels. The others are copied from that event."""

    event_type: str
    id_field: str
    outcome_field: str
    time_field: str | None


@dataclass(frozen=True)
class EventType:
    name: str
    fields: dict[str, Field]
    zone: ZoneInfo = DEFAULT_ZONE
    identity: tuple[str, ...] = ()
    labelling: Labelling | None = None
    # The fields that windows and messages go by. They follow from how the type is used, not from its declaration.
    keys: frozenset[str] = field(default=frozenset(), compare=False)
    description: str = field(default="", compare=False)
    schedule: Schedule | None = None
    is_derived: bool = field(default=False, compare=False)
    """A rule or a schedule makes it, and nobody may send it."""
    moves_clock: bool = field(default=False, compare=False)
    heading: Heading | None = None
    """Its events are documents."""
    taggings: frozenset[Tagging] = field(default=frozenset(), compare=False)
    word_lists: frozenset[str] = field(default=frozenset(), compare=False)
    """The lists that hold tags or places. They may come as one text, as a spreadsheet's cell has them."""

    @property
    def labels(self) -> str | None:
        return self.labelling.event_type if self.labelling else None

    def check(self, sent: Mapping[str, Any]) -> Event:
        id_ = self._checked("id", ENVELOPE["id"], sent.get("id"))
        event = Event(self.name, id_, self._time_us(sent.get("time")), fields := {})
        for name, declared in self.fields.items():
            fields[name] = self._checked(name, declared, sent.get(name))
        if not self._known_names.issuperset(sent):
            for name in (name for name in sent if name not in self._known_names):
                fields[self._extra_name(name)] = extra_value(name, sent[name])
        check_length("id", id_)
        for name in self.keys:
            for key in checked_keys(event, name):
                check_length(name, key)
        if self.heading:
            self._check_document(self.heading, fields)
        return event

    def _check_document(self, heading: Heading, fields: Variables) -> None:
        if not heading.marks.isdisjoint(fields):
            body = heading.body(fields)
            for name in (name for name in MARKS if name in heading.marks and name in fields):
                try:
                    fields[name] = None if fields[name] in (None, "") else MARKS[name][1](fields[name], body)
                except UnfitError as error:
                    raise refusal(name, fields[name], error) from None
        if heading.phases:
            phase = fields["phase"] = fields.get("phase") or heading.phases[0]
            if phase not in heading.phases:
                raise refusal("phase", phase, UnfitError(f"one of {', '.join(heading.phases)}"))
        if len(heading.period) > 1 and (period := heading.period_of(fields)) and period.last < period.first:
            raise InvalidEvent(heading.period[1], f"is before {heading.period[0]}, where the period starts")

    def check_columns(self, sent: Mapping[str, list[Any]]) -> list[Event]:
        """As `check` for each row without its Nones, in a third of the time. It does not tell which row it refuses."""
        ids = self._checked_column("id", ENVELOPE["id"], sent["id"])
        absent = [None] * len(ids)
        columns = {name: self._checked_column(name, of, sent.get(name, absent)) for name, of in self.fields.items()}
        by_row = zip(*columns.values(), strict=True) if columns else repeat(())
        fields: Iterable[Variables] = map(dict, map(zip, repeat(columns), by_row))
        events = list(map(Event, repeat(self.name), ids, map(self._time_us, sent["time"]), fields))
        for name in (name for name in sent if name not in self._known_names):
            extra = self._extra_name(name)
            for event, value in zip(events, sent[name], strict=True):
                if value is not None:
                    event.fields[extra] = extra_value(name, value)
        check_length("id", max(ids, key=len, default=None))
        for name in self.keys:
            is_text = name in self.fields and self.fields[name].kind == "string"
            keys = filter(None, columns[name]) if is_text else (key for of in events for key in checked_keys(of, name))
            check_length(name, max(keys, key=len, default=None))
        if self.heading:
            for event in events:
                self._check_document(self.heading, event.fields)
        return events

    def _checked_column(self, name: str, declared: Field, sent: list[Any]) -> list[Value]:
        if declared.kind == "string" and set(map(type, sent)) == {str} and all(sent) and "".join(sent).isprintable():
            return sent
        if declared.kind == "number" and all(map(is_plain_number, sent)):
            return sent
        return [self._checked(name, declared, value) for value in sent]

    def _time_us(self, sent: Any) -> int:
        if type(sent) is not datetime or sent.year not in YEARS:
            sent = self._checked("time", ENVELOPE["time"], sent)
        return to_us(sent) if sent.tzinfo else local_to_us(sent, self.zone)

    def _extra_name(self, sent: object) -> str:
        return self._checked("the name of a field", EXTRA_NAME, sent) or ""

    @cached_property
    def _known_names(self) -> frozenset[str]:
        return frozenset([*READABLE_ENVELOPE, *self.fields])

    def document(self, event: Event) -> str | None:
        """What all the versions of one document share."""
        if not self.identity:
            return None
        parts: list[str | None] = [self.name]
        fields = self.heading.identifying(event.fields) if self.heading else event.fields
        for name in self.identity:
            parts.append(value if type(value := fields.get(name)) is str else as_key(value))
        if len(document := encode_json(parts).decode()) > DOCUMENT_LENGTH_MAX:
            check_length(", ".join(self.identity), document, DOCUMENT_LENGTH_MAX)
        return document

    def difference(self, event: Event, logged: Event) -> str | None:
        """The first field in which an event contradicts the one already logged under its id."""
        if event.time_us != logged.time_us:
            return "time"
        # A field that was declared since then may be absent from the log, or be there as it was sent.
        differing = [name for name in self.fields if not self._agrees(name, event, logged)]
        if self.heading:
            # All of a document is published, so a change to a field that is not declared must not pass for a repeat.
            extra = (name for name in event.fields | logged.fields if name not in self.fields)
            differing += [name for name in extra if event.fields.get(name) != logged.fields.get(name)]
        return next(iter(differing), None)

    def _agrees(self, name: str, event: Event, logged: Event) -> bool:
        if name not in logged.fields or logged.fields[name] == event.fields[name]:
            return True
        try:
            return bool(self._checked(name, self.fields[name], logged.fields[name]) == event.fields[name])
        except InvalidEvent:
            return False

    def _checked(self, name: str, declared: Field, sent: object) -> Value:
        if type(sent) is str and declared.kind == "string" and sent and sent.isprintable():
            return sent
        if declared.kind == "number" and is_plain_number(sent):
            return sent
        try:
            value = from_python(sent)
            if name in self.word_lists and type(value) is not list and value not in (None, ""):
                value = words_in(value) if type(value) is str else [value]
            if value is not None and (value or type(value) is not str):
                value = KINDS[declared.kind](value, self.zone)
                if declared.item:
                    return [self._checked(f"{name}[{n}]", declared.item, item) for n, item in enumerate(value, 1)]
                if not declared.members:
                    return value
                return value | {of: self._checked(f"{name}.{of}", part, value.get(of)) for of, part in declared.members}
        except InvalidEvent:
            raise
        except (UnfitError, Rejection) as error:
            raise refusal(name, sent, error) from None
        if declared.required:
            raise InvalidEvent(name, f"is missing; every {self.name} needs it, as a {declared.kind}")
        return None


def merged_types(declarations: Iterable[EventType]) -> dict[str, EventType]:
    """Several files may declare one type, and use it in different ways. The last declaration counts."""
    types: dict[str, EventType] = {}
    for declared in declarations:
        other = types.get(declared.name, declared)
        types[declared.name] = replace(
            declared,
            keys=declared.keys | other.keys,
            taggings=declared.taggings | other.taggings,
            word_lists=declared.word_lists | other.word_lists,
            is_derived=declared.is_derived or other.is_derived,
            moves_clock=declared.moves_clock or other.moves_clock,
        )
    return types


def extra_value(name: str, sent: object) -> Value:
    try:
        return as_is(from_python(sent))
    except (UnfitError, Rejection) as error:
        raise refusal(name, sent, error) from None


def refusal(name: str, sent: object, error: Exception) -> InvalidEvent:
    if isinstance(error, Rejection):
        return InvalidEvent(name, str(error))
    value = from_python(sent)
    found = reprlib.repr(value) if isinstance(value, str | list | dict) else to_text(value)[:40]
    return InvalidEvent(name, f"must be {error}; found {found}")


def checked_keys(event: Event, by: str) -> list[str]:
    # Tags are checked on admission, against the limit that is set.
    if not (keys := event.keys(by)) and not by.isidentifier() and not tagging_of(by):
        try:
            value_of(event.fields, by)
        except ExpressionError as error:
            raise InvalidEvent(by.removeprefix(EACH), str(error)) from None
    return keys


def check_length(name: str, key: str | None, length_max: int = KEY_LENGTH_MAX) -> None:
    if key and len(key) > length_max:
        raise InvalidEvent(name, f"must be at most {length_max} characters long; found {len(key):,}")
