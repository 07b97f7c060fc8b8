"""Reading the `events` and `windows` of a rule file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo, available_timezones

from bpmn.feel import parse_duration
from orchestrator.rules.document import Entry, unknown
from orchestrator.rules.event_types import ENVELOPE, EventType
from orchestrator.rules.fields import KEY_KINDS, KINDS, Field
from orchestrator.rules.labels import evident_labelling, labelling
from orchestrator.rules.times import MICROSECOND
from orchestrator.rules.windows import PERIOD_DAYS, Window

NAME_LENGTH_MAX = 100
LENGTH_MAX = timedelta(days=36_600)
COUNT_MAX = 100_000


def checked_name(entry: Entry, taken: Collection[str] = ()) -> str:
    if not entry.name.isidentifier() or len(entry.name) > NAME_LENGTH_MAX:
        raise entry.mistake(f"a name has up to {NAME_LENGTH_MAX} letters, digits and underscores, as in card_7d")
    if entry.name in taken:
        raise entry.mistake(f"the name `{entry.name}` already has a meaning here; choose another")
    return entry.name


def read_zone(entry: Entry) -> ZoneInfo:
    return ZoneInfo(entry.choice("time zone", available_timezones()))


def read_event_type(entry: Entry, zone: ZoneInfo) -> EventType:
    options = entry.options(optional=["fields", "identity", "labels"], unsupported=["schedule"])
    declared = options["fields"].entries() if "fields" in options else {}
    fields = {checked_name(field, [*ENVELOPE, "now"]): read_field(field) for field in declared.values()}
    identity = options["identity"].choices("field", fields) if "identity" in options else ()
    if any(fields[name].kind not in KEY_KINDS or not fields[name].required for name in identity):
        raise options["identity"].mistake("an identity is made of required fields that hold one value each")
    return EventType(checked_name(entry), fields, zone, identity)


def read_field(entry: Entry) -> Field:
    kind = entry.text().removeprefix("optional ")
    if kind == "point":
        raise entry.mistake("the kind `point` is not supported yet; use `context`")
    if kind not in KINDS:
        raise entry.mistake(unknown("kind of field", kind, KINDS))
    return Field(kind, required=kind == entry.text())


def with_labelling(entry: Entry, types: Mapping[str, EventType]) -> EventType:
    label, declared = types[entry.name], entry.entries().get("labels")
    if declared is None:
        return replace(label, labelling=evident_labelling(label, types.values()))
    labelled = types[declared.choice("event", types)]
    if (found := labelling(label, labelled)) is None:
        raise declared.mistake(
            f"to label {labelled.name}, it needs an identity of one field, for that event's id, and one required "
            f"field for the outcome; its other required fields must be {labelled.name}'s, or one date and time"
        )
    return replace(label, labelling=found)


def read_window(entry: Entry, types: Mapping[str, EventType], zone: ZoneInfo) -> Window:
    # Inside a filter, a field of the same name would hide the window.
    checked_name(entry, {"event", "now", "item", *ENVELOPE}.union(*(known.fields for known in types.values())))
    options = entry.options(["of"], ["by", "last", "this", "lag"], unsupported=["by_each", "bucket", "signals"])
    of = tuple(sorted(options["of"].choices("event", types)))
    by = read_key(options["by"], [types[name] for name in of]) if "by" in options else ""
    window = Window(of, by, zone, lag_us=read_length_us(options["lag"], shortest_us=0) if "lag" in options else 0)
    if ("last" in options) == ("this" in options):
        raise entry.mistake("give either `last`, as in `last: P7D` or `last: 3`, or `this`, as in `this: day`")
    if "this" in options:
        return replace(window, period=options["this"].choice("period", PERIOD_DAYS))
    last = options["last"]
    if not last.text().isdecimal():
        return replace(window, length_us=read_length_us(last, shortest_us=1))
    if len(last.text()) > len(str(COUNT_MAX)) or not 1 <= int(last.text()) <= COUNT_MAX:
        raise last.mistake(f"`last` counts from 1 to {COUNT_MAX:,} events; for more, give a length such as P30D")
    return replace(window, count=int(last.text()))


def read_key(entry: Entry, types: Collection[EventType]) -> str:
    name, *more = entry.choices("field", {name for event_type in types for name in event_type.fields})
    if more:
        raise entry.mistake("a key of several fields is not supported yet; name one field")
    for event_type in types:
        if name not in event_type.fields:
            raise entry.mistake(f"{event_type.name} has no field `{name}`; a key must be in each of the events")
        if (kind := event_type.fields[name].kind) not in KEY_KINDS:
            raise entry.mistake(f"`{name}` is a {kind}; a key must be a field that holds one value")
    return name


def read_length_us(entry: Entry, shortest_us: int) -> int:
    length = parse_duration(entry.text())
    if not isinstance(length, timedelta) or not shortest_us * MICROSECOND <= length <= LENGTH_MAX:
        raise entry.mistake(
            f"`{entry.name}` must be a length in days or time, such as P30D or PT6H, of up to 100 years (months and "
            f"years vary in length, so give them in days); found `{entry.text()[:40]}`"
        )
    return length // MICROSECOND
