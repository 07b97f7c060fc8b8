"""Reading the `events` and `windows` of a rule file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from itertools import product
from zoneinfo import ZoneInfo, available_timezones

from bpmn.feel import ExpressionError, parse, to_text
from orchestrator.rules.document import Entry, unknown
from orchestrator.rules.event_types import ENVELOPE, EventType
from orchestrator.rules.fields import KEY_KINDS, KINDS, Field
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.grains import GRAINS, PERIOD_DAYS, SECOND_US, Grain, nests
from orchestrator.rules.keys import EACH, compiled
from orchestrator.rules.labels import evident_labelling, labelling
from orchestrator.rules.measures import Measure
from orchestrator.rules.names import Shape, shape_of, shapes_of
from orchestrator.rules.parameters import Parameter, description_in, parse_length, resolved
from orchestrator.rules.schedules import read_schedule
from orchestrator.rules.tagging import tagging_of
from orchestrator.rules.times import DAY_US, MICROSECOND
from orchestrator.rules.windows import Window
from orchestrator.rules.withdrawals import may_be_withdrawn

NAME_LENGTH_MAX = 100
LENGTH_MAX = timedelta(days=36_600)
COUNT_MAX = 100_000
KEY_EXPRESSION_MAX = 600
# A key is part of a database index, whose entries are limited in size. That of a measure by tags is not.
MATCH_BYTES_MAX, ALIASES_MAX = 2400, 50_000
WINDOW_OPTIONS = ("by", "by_each", "for", "last", "this", "lag", "bucket", "signals", "places", "description")
PLACE_FIELDS = ("locations", "location", "places", "place")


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
    if entry.is_list:
        if len(entry.items()) != 1:
            raise entry.mistake("a list says once what it holds, as in [string] or [{text: string, amount: number}]")
        return Field("list", required=False, item=read_field(entry.items()[0]))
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
    entry: Entry,
    types: Mapping[str, EventType],
    zone: ZoneInfo,
    parameters: Mapping[str, Parameter],
    measures: dict[str, Window],
) -> Window:
    """It may be of one of the `measures` before it, and joins them if it has buckets."""
    checked_name(entry, {*taken_names(types), *parameters})
    options = entry.options(["of"], WINDOW_OPTIONS)
    options |= {name: resolved(options[name], parameters) for name in ("last", "lag") if name in options}
    names = sorted(options["of"].choices("event", [*types, *(() if options["of"].is_list else measures)]))
    if names[0] in types:
        of = [types[name] for name in names]
        by, match = read_keys(options, of, types)
        window = Window(tuple(names), by, zone, match=match)
        if options.keys() & {"bucket", "signals", "places"}:
            window = with_buckets(window, entry, options, of)
    else:
        window = view_of(measures[names[0]], options, types)
    lag_us = read_length_us(options["lag"], shortest_us=0) if "lag" in options else 0
    window = replace(window, lag_us=lag_us, description=description_in(options))
    if window.bucket:
        measures[entry.name] = window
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
        is_measure = (
            "bucket" in options and not options["by_each"].is_list and "combinations(" in options["by_each"].text()
        )
        length_max = ALIASES_MAX if is_measure else KEY_EXPRESSION_MAX
        by = EACH + read_key_expression(options["by_each"], [shapes_of(known.fields) for known in of], length_max)
    return by, read_match(options["for"], by, types) if "for" in options else by


def read_match(entry: Entry, by: str, types: Mapping[str, EventType]) -> str:
    if not by:
        raise entry.mistake("`for` needs a key to look up; add `by`")
    any_field: dict[str, Shape] = {name: None for known in types.values() for name in known.fields}
    match = read_key_expression(entry, [any_field])
    if tagging := tagging_of(by):
        match = f"index_of_tags({match}, {to_text(tagging.aliases)})"
        if len(match.encode()) > MATCH_BYTES_MAX:
            raise entry.mistake(f"with `for`, the aliases may have about {MATCH_BYTES_MAX:,} characters; keep fewer")
    return match


def with_buckets(window: Window, entry: Entry, options: dict[str, Entry], of: list[EventType]) -> Window:
    if "bucket" not in options:
        raise entry.mistake("`signals` and `places` need a `bucket`, such as PT1H or day")
    fields = {name: field.kind for known in of for name, field in known.fields.items()}
    numbers = {name for name, kind in fields.items() if kind in ("number", "any")}
    signals = options["signals"].choices("number field", numbers - {"start", "count"}) if "signals" in options else ()
    evident = tuple(name for name in fields if name in PLACE_FIELDS and tagging_of(window.by))
    places = options["places"].choices("field", fields) if "places" in options else evident
    withdrawable = tuple(known.name for known in of if may_be_withdrawn(known))
    measure = Measure(window.of, window.by, window.zone, read_grain(options["bucket"]), signals, places, withdrawable)
    return replace(window, bucket=measure.bucket, signals=signals, measure=measure)


def view_of(window: Window, options: dict[str, Entry], types: Mapping[str, EventType]) -> Window:
    """Another look at an earlier window's measure."""
    assert window.measure
    for name in options.keys() & {"by", "by_each", "signals", "places"}:
        raise options[name].mistake(f"a window of a measure has that measure's `{name}`; remove it")
    bucket = read_grain(options["bucket"]) if "bucket" in options else window.bucket
    if not nests(window.measure.bucket, bucket):
        raise options["bucket"].mistake("its buckets must be made of whole buckets of the measure; choose longer ones")
    match = read_match(options["for"], window.by, types) if "for" in options else window.match
    return replace(window, length_us=0, period="", match=match, bucket=bucket)


def measures_in(windows: Mapping[str, Window]) -> dict[Measure, str]:
    found: dict[Measure, str] = {}
    for name, window in windows.items():
        if window.measure:
            found.setdefault(window.measure, name)
    return found


def with_tags(known: EventType, windows: Mapping[str, Window]) -> EventType:
    own = [window for window in windows.values() if known.name in window.of]
    taggings = frozenset(tagging for window in own if (tagging := tagging_of(window.by)))
    named = {tagging.field for tagging in taggings}.union(*(window.measure.places for window in own if window.measure))
    lists = frozenset(name for name, field in known.fields.items() if name in named and field.kind == "list")
    return replace(known, taggings=taggings, word_lists=lists)


def read_grain(entry: Entry) -> Grain:
    grain = GRAINS.get(entry.text()) or read_length_us(entry, shortest_us=SECOND_US)
    if isinstance(grain, int) and DAY_US % grain:
        raise entry.mistake(f"a bucket divides a day, as PT6H does, or is one of {', '.join(GRAINS)}")
    return "day" if grain == DAY_US else grain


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


def read_key_expression(entry: Entry, shapes: list[dict[str, Shape]], length_max: int = KEY_EXPRESSION_MAX) -> str:
    text = f"[{', '.join(item.text() for item in entry.items())}]" if entry.is_list else entry.text()
    if len(text) > length_max:
        raise entry.mistake(f"`{entry.name}` has at most {length_max:,} characters")
    try:
        compiled(text)
        tagging_of(EACH + text)
        for fields in shapes:
            shape_of(parse(text, FUNCTIONS), fields)
    except ExpressionError as error:
        raise entry.mistake(f"{entry.name}: {error}") from None
    return text


def read_length_us(entry: Entry, shortest_us: int) -> int:
    length = parse_length(entry.text())
    if not isinstance(length, timedelta) or not shortest_us * MICROSECOND <= length <= LENGTH_MAX:
        raise entry.mistake(
            f"`{entry.name}` must be a length in days or time, such as P30D or PT6H, of up to 100 years (months and "
            f"years vary in length, so give them in days); found `{entry.text()[:40]}`"
        )
    return length // MICROSECOND
