"""Reading the `documents` and `lanes` of a rule file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from orchestrator.rules.declarations import read_key
from orchestrator.rules.document import Entry, unknown
from orchestrator.rules.event_types import EventType
from orchestrator.rules.fields import KEY_KINDS, Field
from orchestrator.rules.headers import RIGHTS, Heading
from orchestrator.rules.marks import MARKS
from orchestrator.rules.periods import MONTHS
from orchestrator.rules.topics import checked_topic
from orchestrator.rules.withdrawals import may_be_withdrawn

PARTY = "party"
REPORTERS = ("reported_by", "reporter")
PERIODS = ("period", "day", "month", "quarter", "year")
LENGTHS = MONTHS | {f"P{months}M": months for months in (1, 2, 3, 4, 6)} | {"P1Y": 12}
OPTIONS = ("concerns", "reported_by", "period", "covers", "phases", "parties_may", "corrects")


@dataclass(frozen=True)
class Lane:
    """The published documents of one type, of one party, of both, or all of them."""

    type: str | None = None
    party: str | None = None


def evident_document(known: EventType) -> EventType:
    """A type with a field `party` is a document without saying so."""
    return replace(known, heading=evident_heading(known, PARTY)) if holds_one_value(known, PARTY) else known


def evident_heading(known: EventType, concerns: str) -> Heading:
    dates = [name for name in known.identity if known.fields[name].kind == "date"]
    period = tuple(name for name in (*PERIODS, *dates) if holds_one_value(known, name))[:1]
    declared = {name: field.kind for name, field in known.fields.items() if field.kind != "any"}
    # Anything else may be a finding about the party, or a register's entry, and is for the file to open.
    is_filed = known.identity and not (known.is_derived or may_be_withdrawn(known))
    return Heading(
        concerns,
        next((name for name in REPORTERS if holds_one_value(known, name)), None),
        period,
        months_in(period),
        marks=frozenset(name for name, (kind, _) in MARKS.items() if declared.get(name, kind) == kind),
        parties_may="publish" if is_filed else "nothing",
    )


def read_document_type(entry: Entry, types: Mapping[str, EventType]) -> EventType:
    if entry.name not in types:
        raise entry.mistake(unknown("event", entry.name, types))
    known = types[entry.name]
    if not entry.is_mapping and entry.node and entry.node.value == "false":
        return known
    options = entry.options(optional=OPTIONS)
    if "concerns" in options:
        concerns = read_key(options["concerns"], [known])
    elif not (concerns := next((name for name in (PARTY, *known.identity) if holds_one_value(known, name)), "")):
        raise entry.mistake("`concerns` is missing; add it, with the field that names whom the document is about")
    heading = evident_heading(known, concerns)
    if "reported_by" in options:
        heading = replace(heading, reported_by=read_key(options["reported_by"], [known]))
    if "period" in options:
        period = options["period"].choices("field", [name for name in known.fields if holds_one_value(known, name)])
        if len(period) > 2:
            raise options["period"].mistake("`period` is one field, or two: those of its first and its last day")
        heading = replace(heading, period=period, months=months_in(period))
    if "covers" in options:
        if len(heading.period) != 1:
            raise options["covers"].mistake("`covers` needs a `period` of one field")
        heading = replace(heading, months=LENGTHS[options["covers"].choice("length", LENGTHS)])
    if "phases" in options:
        if "phase" not in heading.marks:
            raise options["phases"].mistake(f"{known.name} declares `phase` as another kind; make it a string")
        heading = replace(heading, phases=tuple(item.text() for item in options["phases"].items()))
        if not known.is_derived and "phase" not in known.fields:
            known = replace(known, fields=known.fields | {"phase": Field("string", required=False)})
    if "parties_may" in options:
        heading = replace(heading, parties_may=options["parties_may"].choice("right", RIGHTS))
    if "corrects" in options:
        is_required = options["corrects"].choice("choice", ["required", "optional"]) == "required"
        heading = replace(heading, names_corrected=is_required)
    return replace(known, heading=heading)


def months_in(period: tuple[str, ...]) -> int:
    """By the field's name, such as `month` or `tax_year`."""
    return MONTHS.get(period[0].lower().rpartition("_")[2], 0) if len(period) == 1 else 0


def holds_one_value(known: EventType, name: str) -> bool:
    return name in known.fields and known.fields[name].kind in KEY_KINDS


def read_lane(entry: Entry, types: Mapping[str, EventType]) -> Lane:
    """Its name is that of a Kafka topic."""
    checked_topic(entry, entry.name)
    options = entry.options(optional=["type", "party"])
    documents = [name for name, known in types.items() if known.heading]
    return Lane(
        options["type"].choice("type of document", documents) if "type" in options else None,
        options["party"].text() if "party" in options else None,
    )
