"""Reading published versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

from msgspec import Struct

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Value, Variables, loads
from orchestrator.database import look_up
from orchestrator.documents.rights import Reader
from orchestrator.events.corrections import current_versions
from orchestrator.rules.fields import UnfitError
from orchestrator.rules.headers import Header
from orchestrator.rules.marks import MARKS
from orchestrator.rules.periods import Period
from orchestrator.rules.times import DEFAULT_ZONE, from_us
from orchestrator.rules.withdrawals import WITHDRAWN, may_be_withdrawn

# A type and an id.
Name = tuple[str, str]
VERSIONS_SHOWN_MAX = 1000

JOINED = "orchestrator_filing f JOIN orchestrator_event e ON e.position = f.position"
ABOUT = """f.number, f.position, f.type, e.event_id, e.document, f.version, e.time_us, f.filed_us, f.published_by,
           f.concerns, f.reported_by, f.is_derived, f.first_day, f.last_day, f.phase"""


class Published(Struct, frozen=True):
    """A version, without what it says."""

    cursor: int
    position: int
    type: str
    id: str
    document: str | None
    number: int
    """Among its document's versions, in the order in which they were published."""
    time: datetime
    filed_at: datetime
    published_by: str | None
    header: Header

    @property
    def rank(self) -> tuple[datetime, int]:
        """The highest is the current version."""
        return self.time.astimezone(UTC), self.position


class Source(Struct, frozen=True):
    type: str
    id: str | None
    """None if the reader may not see it."""
    field: str | None
    version: Published | None
    """None if that is so, or if it is gone, or is an event that is no document."""


class Version(Struct, frozen=True):
    about: Published
    body: Variables
    anomalies: list[Variables]
    trail: list[Variables]
    sources: dict[str, list[Source]]
    corrects: str | None
    is_withdrawal: bool


class Compared(Struct, frozen=True):
    version: Version
    history: list[Published]
    other: Version | None
    is_current: bool

    @classmethod
    def of(cls, reader: Reader, version: Version, against: str | None = None) -> "Compared":
        """With the version that has the id `against`, or else with the one before it."""
        about, all_ = version.about, history(reader, version.about)
        if against is None:
            other = next(iter(read(reader, all_[: all_.index(about)][-1:])), None)
        elif (other := find(reader, about.type, against)).about.document != (about.document or ""):
            raise NotFound(f"{against} is not a version of this document")
        return cls(version, all_, other, bool(current_among([about])))


def current_among(found: Sequence[Published]) -> set[int]:
    """Their cursors."""
    current = current_versions({each.document for each in found if each.document})
    positions = {each.position for each in current.values()}
    return {each.cursor for each in found if each.document is None or each.position in positions}


def standing(reader: Reader, found: Sequence[Published]) -> list[Published]:
    """Those that no version has replaced, as far as the reader can see."""
    current = current_among(found)
    return [each for each in found if each.cursor in current or (reader.party and history(reader, each)[-1] == each)]


def select(reader: Reader, where: str, *parameters: object) -> list[Published]:
    rows = look_up(f"SELECT {ABOUT} FROM {JOINED} WHERE {where}", *parameters)
    found = (published(reader, row) for row in rows)
    return [each for each in found if reader.reads(each.type, each.header.concerns, each.header.reported_by)]


def published(reader: Reader, row: Sequence[Any]) -> Published:
    cursor, position, type_name, id_, document, number, time_us, filed_us, by, *rest = row
    concerns, other, is_derived, first, last, phase = rest
    period = Period(date.fromordinal(first), date.fromordinal(last)) if first else None
    header = Header(concerns or None, other or (None if is_derived else concerns or None), period, phase)
    zone = reader.types[type_name].zone if type_name in reader.types else DEFAULT_ZONE
    times = from_us(time_us, zone), from_us(filed_us, zone)
    return Published(cursor, position, type_name, id_, document, number, *times, by, header)


def at_cursors(reader: Reader, cursors: Sequence[int]) -> list[Published]:
    """In that order."""
    found = {each.cursor: each for each in select(reader, "f.number = ANY(%s)", list(cursors))}
    return [found[cursor] for cursor in cursors if cursor in found]


def named(reader: Reader, names: Iterable[Name]) -> dict[Name, Published]:
    ids = defaultdict(list)
    for type_name, id_ in set(names):
        if "\0" not in type_name + id_:
            ids[type_name].append(id_)
    found = (each for of in ids for each in select(reader, "e.type || '' = %s AND e.event_id = ANY(%s)", of, ids[of]))
    return {(each.type, each.id): each for each in found}


def find(reader: Reader, type_name: str, id_: str) -> Version:
    """One that the reader may not see is not there."""
    return only(reader, list(named(reader, [(type_name, id_)]).values()), f"{type_name[:100]} {id_[:200]}")


def only(reader: Reader, found: list[Published], what: str) -> Version:
    if not (versions := read(reader, found)):
        raise NotFound(f"there is no published {what}")
    return versions[0]


def history(reader: Reader, version: Published) -> list[Published]:
    """The latest versions of its document, the current one last."""
    if version.document is None:
        return [version]
    where = "e.document = %s ORDER BY e.time_us DESC, e.position DESC LIMIT %s"
    found = {each.cursor: each for each in (version, *select(reader, where, version.document, VERSIONS_SHOWN_MAX))}
    return sorted(found.values(), key=lambda each: each.rank)


def read(reader: Reader, wanted: Sequence[Published]) -> list[Version]:
    """Without those that have been erased meanwhile."""
    sql = "SELECT position, fields FROM orchestrator_event WHERE position = ANY(%s) AND time_us IS NOT NULL"
    texts = dict(look_up(sql, [each.position for each in wanted])) if wanted else {}
    parts = [
        (each, *split(reader, each.type, loads(texts[each.position]))) for each in wanted if each.position in texts
    ]
    sources = named(reader, (name for *_, marks in parts for name in source_names(marks.get("sources"))))

    def resolved(source: Variables) -> Source:
        version = sources.get((source["type"], source["id"]))
        is_shown = version is not None or reader.party is None
        return Source(source["type"], source["id"] if is_shown else None, source.get("field"), version)

    return [
        Version(
            about,
            body,
            marks.get("anomalies", []),
            marks.get("trail", []),
            {path: list(map(resolved, of)) for path, of in marks.get("sources", {}).items()},
            marks.get("corrects"),
            body.get(WITHDRAWN) is True and about.type in reader.types and may_be_withdrawn(reader.types[about.type]),
        )
        for about, body, marks in parts
    ]


def split(reader: Reader, type_name: str, fields: Variables) -> tuple[Variables, Variables]:
    """The body and the marks. What was logged before its type was a document may only look like a mark."""
    heading = reader.types[type_name].heading if type_name in reader.types else None
    names: Collection[str] = heading.marks if heading else MARKS
    body, marks = {name: value for name, value in fields.items() if name not in names}, {}
    for name in (name for name in MARKS if name in names and fields.get(name) is not None):
        try:
            marks[name] = MARKS[name][1](fields[name], body)
        except (UnfitError, Rejection):
            body[name] = fields[name]
    return body, marks


def source_names(sources: Value) -> list[Name]:
    return [(source["type"], source["id"]) for of in (sources or {}).values() for source in of]


def as_json(version: Version) -> Variables:
    """The same in every lane."""
    about, header = version.about, version.about.header
    period = header.period and {"name": str(header.period), "first": header.period.first, "last": header.period.last}
    return {
        "id": about.id,
        "type": about.type,
        "time": about.time,
        "cursor": about.cursor,
        "version": about.number,
        "document": about.document and loads(about.document)[1:],
        "corrects": version.corrects,
        "published_by": about.published_by,
        "header": {
            "concerns": header.concerns,
            "reported_by": header.reported_by,
            "type": about.type,
            "period": period,
        },
        "phase": header.phase,
        "body": version.body,
        "anomalies": version.anomalies,
        "trail": version.trail,
        "sources": {
            path: [
                {"type": s.type, "id": s.id, "version": s.version and s.version.number, "field": s.field} for s in of
            ]
            for path, of in version.sources.items()
        },
    }
