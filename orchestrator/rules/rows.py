"""Reading the `rules` of a rule file."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from bpmn.feel import Call, ExpressionError, Name, parse, walk
from bpmn.feel.syntax import Path
from orchestrator.rules.declarations import checked_name, read_key, read_length_us
from orchestrator.rules.derivations import BUILT_IN, SCORE, Formula, Once, Row
from orchestrator.rules.document import Entry, MistakeError
from orchestrator.rules.event_types import ENVELOPE, EventType
from orchestrator.rules.fields import KINDS, Field
from orchestrator.rules.names import Shape, shape_of, words
from orchestrator.rules.parameters import description_in
from orchestrator.rules.planning import Planner
from orchestrator.rules.withdrawals import WITHDRAWN, may_be_withdrawn
from orchestrator.rules.years import read_years

OPTIONS = ("year", "after", "at", "let", "when", "once", "identity", "withdraw", "because", "description")
VALUE_IN_WORDS = re.compile(r"\{([^{}]+)\}")
# A kind is passed along one rule of a chain each time. Past this, a field just holds `any`.
INFERENCES_MAX = 8


def options_of(row: Entry) -> dict[str, Entry]:
    return row.options(["each", "emit"], OPTIONS)


def derived_type(entry: Entry, declared: Mapping[str, EventType], zone: ZoneInfo) -> EventType:
    """It has the fields that its rows emit, unless it is declared under `events`."""
    rows = [options_of(row) for row in entry.items()]
    if not rows:
        raise entry.mistake("a rule needs at least one row, with `each` and `emit`")
    emitted = [field for row in rows for field in row["emit"].entries().values()]
    if known := declared.get(entry.name):
        if known.schedule:
            raise entry.mistake(f"{entry.name} has a schedule, so no rule can derive it too; rename one")
        for field in emitted:
            replace_value(field, field.name).choice(f"field of {entry.name}", known.fields)
        return replace(known, is_derived=True)
    fields = {checked_name(field, [*ENVELOPE, "now"]): Field("any", required=False) for field in emitted}
    identities = {row["identity"].choices("field", fields) for row in rows if "identity" in row}
    if len(identities) > 1:
        raise entry.mistake("its rows give different identities; give one")
    identity = identities.pop() if identities else ()
    fields |= dict.fromkeys(identity, Field("any"))
    if any(map(withdraws, rows)):
        fields[WITHDRAWN] = Field("boolean")
    description = description_in(rows[0]) if len(rows) == 1 else ""
    return EventType(checked_name(entry), fields, zone, identity, description=description, is_derived=True)


def withdraws(options: dict[str, Entry]) -> bool:
    return "withdraw" in options and options["withdraw"].choice("choice", ["true", "false"]) == "true"


def check_withdrawing(options: dict[str, Entry], made: EventType) -> None:
    entry = options["withdraw"]
    if not made.identity:
        raise entry.mistake("`withdraw` needs an `identity`, which says what finding is meant")
    if not may_be_withdrawn(made):
        raise entry.mistake(f"{made.name} is declared under `events`; add `{WITHDRAWN}: boolean` to its fields")
    if "once" in options:
        raise entry.mistake("give either `once` or `withdraw`")


def replace_value(entry: Entry, text: str) -> Entry:
    return Entry.holding(entry.name, entry.line, text)


def infer_kinds(rules: Mapping[str, Entry], planner: Planner) -> None:
    """Give the derived types' fields the kinds that their expressions show, so that they can be checked and summed."""
    for _ in range(INFERENCES_MAX):
        before = dict(planner.types)
        for name, entry in rules.items():
            # A mistake is reported when the rule is read.
            with suppress(MistakeError, ExpressionError, RecursionError):
                shapes = [emitted_shapes(options_of(row), planner) for row in entry.items()]
                fields = planner.types[name].fields
                fields = {of: with_kind(field, [s[of] for s in shapes if of in s]) for of, field in fields.items()}
                planner.types[name] = replace(planner.types[name], fields=fields)
        if planner.types == before:
            return


def emitted_shapes(options: dict[str, Entry], planner: Planner) -> dict[str, Shape]:
    names = planner.enter(options["each"].choices("event", planner.types))
    for let in options["let"].entries().values() if "let" in options else ():
        names[let.name] = shape_of(parse(let.text(), names), names)
    return {name: shape_of(parse(field.text(), names), names) for name, field in options["emit"].entries().items()}


def with_kind(field: Field, shapes: list[Shape]) -> Field:
    if not shapes:
        return field
    kind = "point" if isinstance(shapes[0], Mapping) and shapes[0].keys() == {"lat", "lon"} else shapes[0]
    agreed = all(shape == shapes[0] for shape in shapes) and isinstance(kind, str) and kind in KINDS
    return replace(field, kind=str(kind)) if agreed else field


def read_rule(entry: Entry, planner: Planner) -> tuple[Row, ...]:
    return tuple(read_row(entry.name, number, row, planner) for number, row in enumerate(entry.items(), 1))


def read_row(rule: str, number: int, entry: Entry, planner: Planner) -> Row:
    options, made = options_of(entry), planner.types[rule]
    if "after" in options and "at" in options:
        raise options["at"].mistake("give either `after` or `at`")
    if "identity" in options and options["identity"].choices("field", made.fields) != made.identity:
        raise options["identity"].mistake(f"{rule} is declared under `events`; give its identity there")
    each = options["each"].choices("event", planner.types)
    planner.enter(each)
    at = expecting(options["at"], planner, "date", "date and time") if "at" in options else None
    if at and at.readings:
        raise options["at"].mistake("`at` cannot read a window; compute it from the event's own fields")
    lets = options["let"].entries().values() if "let" in options else ()
    let = tuple((checked_name(let, planner.names), planner.define(let.name, let)) for let in lets)
    emitted = options["emit"].entries()
    if withdraws(options):
        check_withdrawing(options, made)
    if may_be_withdrawn(made):
        emitted.setdefault(WITHDRAWN, Entry.holding(WITHDRAWN, entry.line, "false"))
    if missing := [name for name, field in made.fields.items() if field.required and name not in emitted]:
        raise options["emit"].mistake(f"every {rule} needs `{missing[0]}`; add it")
    return Row(
        rule,
        number,
        entry.line,
        each,
        read_length_us(planner.resolved(options["after"]), shortest_us=1_000_000) if "after" in options else 0,
        at,
        let,
        expecting(options["when"], planner, "boolean") if "when" in options else None,
        read_once(options["once"], made, planner) if "once" in options else None,
        tuple((name, expecting(field, planner, *kinds_for(made.fields[name]))) for name, field in emitted.items()),
        read_words(options["because"], planner) if "because" in options else (),
        description_in(options),
        read_years(options["year"], planner.triggers) if "year" in options else None,
        withdraws(options),
        "when" in options and (withdraws(options) or asks_if_withdrawn(options["when"], planner)),
    )


def asks_if_withdrawn(entry: Entry, planner: Planner) -> bool:
    return Path(Name("event"), WITHDRAWN) in walk(parse(entry.text(), planner.names))


def kinds_for(field: Field) -> tuple[str, ...]:
    return (field.kind,) if field.kind in ("number", "boolean") else ()


def expecting(entry: Entry, planner: Planner, *kinds: str) -> Formula:
    formula, shape = planner.compile(entry)
    if kinds and shape is not None and shape not in kinds:
        raise entry.mistake(f"`{entry.name}` needs a {' or a '.join(kinds)}, but this gives {words(shape)}")
    return formula


def read_once(entry: Entry, made: EventType, planner: Planner) -> Once:
    options = entry.options(["per"], ["by"])
    by = read_key(options["by"], [made]) if "by" in options else ""
    return Once(by, read_length_us(planner.resolved(options["per"]), shortest_us=1))


def read_words(entry: Entry, planner: Planner) -> tuple[str | Formula, ...]:
    parts = VALUE_IN_WORDS.split(" ".join(entry.text().split()))
    return tuple(planner.compile(replace_value(entry, part))[0] if n % 2 else part for n, part in enumerate(parts))


def calls_in(rows: Iterable[Row], functions: Collection[str]) -> Iterator[tuple[Row, str, Call]]:
    for row in rows:
        for formula in row.formulas:
            for node in walk(parse(formula.expression.text, functions)):
                if isinstance(node, Call) and isinstance(node.function, Name) and node.function.name in functions:
                    yield row, node.function.name, node


def count_arguments(rows: Iterable[Row], functions: Collection[str]) -> dict[str, int]:
    """How many each of these functions is called with. FEEL itself would answer a wrong number with null."""
    counts: dict[str, int] = {}
    for row, name, call in calls_in(rows, functions):
        given = len(call.arguments)
        if call.keywords or given != counts.setdefault(name, 2 if name in BUILT_IN else given):
            what = "model" if name == SCORE else "decision"
            how = f'as in {name}("{what}", {{amount: event.amount}})' if name in BUILT_IN else "as many each time"
            raise MistakeError(row.line, f"give `{name}` its arguments by position, {how}")
    return counts
