"""A version laid out for reading: a row for each single value, with all that points at it."""

from dataclasses import dataclass, field

from bpmn.feel import Value, Variables
from orchestrator.documents.differences import leaves
from orchestrator.documents.versions import Source, Version

SOURCES_SHOWN_MAX = 20


@dataclass
class Row:
    path: str
    value: Value = None
    is_value: bool = True
    """Or else it stands for a list or a context, or for a part that the body lacks."""
    anomalies: list[Variables] = field(default_factory=list)
    trail: list[Variables] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    sources_left_out: int = 0

    @property
    def is_marked(self) -> bool:
        return bool(self.anomalies or self.trail or self.sources)


@dataclass(frozen=True)
class Sheet:
    version: Version
    whole: Row
    """What points at no field."""
    rows: list[Row]
    rows_left_out: int


def sheet_of(version: Version, rows_max: int) -> Sheet:
    """A long one is cut, and the rows that something points at are the last to go."""
    rows = {path: Row(path, value) for path, value in leaves(version.body)}
    places = {path: place for place, path in enumerate(rows)}
    starts = {path[:end]: place for path, place in reversed(places.items()) for end in ends_of_parts(path)}

    def at(path: str) -> Row:
        return rows.setdefault(path, Row(path, is_value=False))

    for anomaly in version.anomalies:
        at(anomaly.get("field", "")).anomalies.append(anomaly)
    for note in version.trail:
        at(note.get("field", "")).trail.append(note)
    for path, sources in version.sources.items():
        at(path).sources, at(path).sources_left_out = sources[:SOURCES_SHOWN_MAX], len(sources[SOURCES_SHOWN_MAX:])
    whole = rows.pop("", Row("", is_value=False))
    shown = sorted(rows.values(), key=lambda row: not row.is_marked)[:rows_max]
    shown.sort(key=lambda row: (places.get(row.path, starts.get(row.path, len(places))), row.is_value))
    return Sheet(version, whole, shown, len(rows) - len(shown))


def ends_of_parts(path: str) -> list[int]:
    return [place for place, character in enumerate(path) if character in ".["]
