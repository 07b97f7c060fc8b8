"""Reading the `events` and `windows` of a rule file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from itertools import product
from zoneinfo import ZoneInfo, available_timezones

from bpmn.feel import ExpressionError, parse, parse_duration
from orchestrator.rules.document import Entry, unknown
from orchestrator.rules.event_types import ENVELOPE, EventType
from orchestrator.rules.fields import KEY_KINDS, KINDS, Field
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.keys import EACH, compiled
from orchestrator.rules.labels import evident_labelling, labelling
from orchestrator.rules.names import Shape, shape_of, shapes_of
from orchestrator.rules.parameters import Parameter, description_in, resolved
from orchestrator.rules.schedules import read_schedule
from orchestrator.rules.times import DAY_US, MICROSECOND
from orchestrator.rules.windows import PERIOD_DAYS, Window

NAME_LENGTH_MAX = 100
LENGTH_MAX = timedelta(days=36_600)
COUNT_MAX = 100_000
KEY_EXPRESSION_MAX = 600


def checked_name(entry: Entry, taken: Collection[str] = ()) -> str:
    if not entry.name.isidentifier() or len(entry.name) > NAME_LENGTH_MAX:
        raise entry.mistake(f"a name has up to {NAME_LENGTH_MAX} letters, digits and underscores, as in card_7d")
    if entry.name in taken:
        raise entry.mistake(f"the name `{entry.name}` already has a meaning here; choose another")
    return entry.name


def read_zone(entry: Entry) -> ZoneInfo:
    return ZoneInfo(entry.choice("time zone", available_timezones()))


def read_event_type(entry: Entry, zone: ZoneInfo) -> EventType:
    options = entry.options(optional=["fields", "identity", "labels", "schedule", "description"])
    if "schedule" in options:
        entry.options(["schedule"], ["description"])
    declared = options["fields"].entries() if "fields" in options else {}
    fields = {checked_name(field, [*ENVELOPE, "now"]): read_field(field) for field in declared.values()}
    identity = options["identity"].choices("field", fields) if "identity" in options else ()
    if any(fields[name].kind not in KEY_KINDS or not fields[name].required for name in identity):
        raise options["identity"].mistake("an identity is made of required fields that hold one value each")
    schedule = read_schedule(options["schedule"], zone) if "schedule" in options else None
    made = EventType(checked_name(entry), fields, zone, identity, description=description_in(options))
    return replace(made, schedule=schedule, is_derived=True) if schedule else made


def read_field(entry: Entry) -> Field:
    if entry.is_mapping:
        members = tuple((checked_name(member), read_field(member)) for member in entry.entries().values())
        return Field("context", any(member.required for _, member in members), members)
    kind = entry.text().removeprefix("optional ")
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


def taken_names(types: Mapping[str, EventType]) -> set[str]:
    """Inside a filter, a field would hide a window or a parameter of the same name."""
    return {"event", "now", "item", *ENVELOPE, *FUNCTIONS}.union(*(known.fields for known in types.values()))


def read_window(
    entry: Entry, types: Mapping[str, EventType], zone: ZoneInfo, parameters: Mapping[str, Parameter]
) -> Window:
    checked_name(entry, {*taken_names(types), *parameters})
    options = entry.options(["of"], ["by", "by_each", "for", "last", "this", "lag", "bucket", "signals", "description"])
    options |= {name: resolved(options[name], parameters) for name in ("last", "lag") if name in options}
    of = [types[name] for name in sorted(options["of"].choices("event", types))]
    by, match = read_keys(options, of, types)
    lag_us = read_length_us(options["lag"], shortest_us=0) if "lag" in options else 0
    window = Window(
        tuple(t.name for t in of), by, zone, lag_us=lag_us, match=match, description=description_in(options)
    )
    if "bucket" in options or "signals" in options:
        window = with_buckets(window, entry, options, of)
        if "last" not in options and "this" not in options:
            return replace(window, length_us=LENGTH_MAX // MICROSECOND)
    if ("last" in options) == ("this" in options):
        raise entry.mistake("give either `last`, as in `last: P7D` or `last: 3`, or `this`, as in `this: day`")
    if "this" in options:
        return replace(window, period=options["this"].choice("period", PERIOD_DAYS))
    last = options["last"]
    if window.bucket or not last.text().isdecimal():
        return replace(window, length_us=read_length_us(last, shortest_us=1))
    if len(last.text()) > len(str(COUNT_MAX)) or not 1 <= int(last.text()) <= COUNT_MAX:
        raise last.mistake(f"`last` counts from 1 to {COUNT_MAX:,} events; for more, give a length such as P30D")
    return replace(window, count=int(last.text()))


def read_keys(options: dict[str, Entry], of: list[EventType], types: Mapping[str, EventType]) -> tuple[str, str]:
    """What a window's events go by, and what its readers look it up by."""
    if "by" in options and "by_each" in options:
        raise options["by_each"].mistake("give either `by` or `by_each`")
    by = read_key(options["by"], of) if "by" in options else ""
    if "by_each" in options:
        by = EACH + read_key_expression(options["by_each"], [shapes_of(known.fields) for known in of])
    if "for" not in options:
        return by, by
    if not by:
        raise options["for"].mistake("`for` needs a key to look up; add `by`")
    any_field: dict[str, Shape] = {name: None for known in types.values() for name in known.fields}
    return by, read_key_expression(options["for"], [any_field])


def with_buckets(window: Window, entry: Entry, options: dict[str, Entry], of: list[EventType]) -> Window:
    if "bucket" not in options:
        raise entry.mistake("`signals` needs a `bucket`, such as PT1H or day")
    if versioned := [known.name for known in of if known.identity]:
        raise entry.mistake(f"a bucket cannot take back a replaced version of {versioned[0]}; remove `bucket`")
    numbers = {name for known in of for name, field in known.fields.items() if field.kind in ("number", "any")}
    signals = options["signals"].choices("number field", numbers - {"start", "count"}) if "signals" in options else ()
    if (period := options["bucket"].text()) in PERIOD_DAYS:
        return replace(window, bucket=period, signals=signals)
    if DAY_US % (length_us := read_length_us(options["bucket"], shortest_us=1_000_000)):
        raise options["bucket"].mistake(f"a bucket divides a day, as PT6H does, or is one of {', '.join(PERIOD_DAYS)}")
    return replace(window, bucket=length_us, signals=signals)


def read_key(entry: Entry, types: Collection[EventType]) -> str:
    """A field, a list of them, or an expression over them such as `address.city`."""
    if not all(item.text().isidentifier() for item in entry.items()):
        return read_key_expression(entry, [shapes_of(known.fields) for known in types])
    names = entry.choices("field", {name for event_type in types for name in event_type.fields})
    for event_type, name in product(types, names):
        if name not in event_type.fields:
            raise entry.mistake(f"{event_type.name} has no field `{name}`; a key must be in each of the events")
        if (kind := event_type.fields[name].kind) not in KEY_KINDS:
            raise entry.mistake(f"`{name}` is a {kind}; a key must be a field that holds one value")
    return names[0] if len(names) == 1 else f"[{', '.join(names)}]"


def read_key_expression(entry: Entry, shapes: list[dict[str, Shape]]) -> str:
    text = f"[{', '.join(item.text() for item in entry.items())}]" if entry.is_list else entry.text()
    if len(text) > KEY_EXPRESSION_MAX:
        raise entry.mistake(f"`{entry.name}` has at most {KEY_EXPRESSION_MAX:,} characters")
    try:
        compiled(text)
        for fields in shapes:
            shape_of(parse(text, FUNCTIONS), fields)
    except ExpressionError as error:
        raise entry.mistake(f"{entry.name}: {error}") from None
    return text


def read_length_us(entry: Entry, shortest_us: int) -> int:
    length = parse_duration(entry.text())
    if not isinstance(length, timedelta) or not shortest_us * MICROSECOND <= length <= LENGTH_MAX:
        raise entry.mistake(
            f"`{entry.name}` must be a length in days or time, such as P30D or PT6H, of up to 100 years (months and "
            f"years vary in length, so give them in days); found `{entry.text()[:40]}`"
        )
    return length // MICROSECOND
