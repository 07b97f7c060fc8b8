"""Finding the indexes of measures by their tags, aliases and places, and by when they had events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import cos, radians

from django.db.models import Exists, OuterRef, Q, QuerySet

from bpmn.errors import NotFound, Rejection
from bpmn.feel import from_python
from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.events import rules_of
from orchestrator.measures.models import MeasureBucket, MeasureIndex, MeasurePlace, StoredMeasure
from orchestrator.measures.reading import stored_as
from orchestrator.rules import RuleFile
from orchestrator.rules.document import unknown
from orchestrator.rules.fields import UnfitError, as_date_time, as_point
from orchestrator.rules.functions import distance
from orchestrator.rules.measures import Measure
from orchestrator.rules.tagging import key_of
from orchestrator.rules.tags import folded, meanings_of
from orchestrator.rules.times import BEGINNING_US, DEFAULT_ZONE, END_US, to_us
from orchestrator.rules.words import SEPARATORS, words_in

WORDS_MAX = 20
PLACES_SHOWN = 5
OFFSET_MAX = 10_000
KM_MAX = 20_000
KM_PER_DEGREE = 111.19


@dataclass(frozen=True)
class LiveMeasure:
    """By the name of a window of a live rule file. Made for one request."""

    file: str
    name: str
    rules: RuleFile

    @property
    def measure(self) -> Measure:
        measure = self.rules.windows[self.name].measure
        assert measure
        return measure

    @property
    def description(self) -> str:
        return self.rules.windows[self.name].description

    @cached_property
    def row(self) -> StoredMeasure | None:
        return stored_as(self.file, self.measure)

    @property
    def position(self) -> int:
        return self.row.position if self.row else 0

    @property
    def indexes(self) -> QuerySet[MeasureIndex]:
        return MeasureIndex.objects.filter(measure=self.row.id if self.row else 0)

    @property
    def formulas(self) -> list[str]:
        windows = self.rules.windows
        read = {name: [windows[of].measure for of in formula.windows] for name, formula in self.rules.formulas.items()}
        return [name for name, measures in read.items() if self.measure in measures]

    def key_for(self, typed: str) -> str:
        """Tags may be in any order and spelling, and aliases."""
        if "\0" in typed:
            raise Rejection("a `key` has no NUL characters")
        if not self.measure.by and typed:
            raise Rejection(f"{self.name} is global, so it takes no `key`")
        tags = self.measure.tagging.tag_set_of(words_in(typed)) if self.measure.tagging else None
        if self.measure.by and not (typed and tags != ()):
            raise Rejection(f"{self.name} needs a `key`{', such as `Apple, NASDAQ`' if tags == () else ''}")
        return key_of(tags) if tags else typed

    def time_us(self, name: str, text: str, default: int) -> int:
        try:
            return to_us(as_date_time(text, self.measure.zone)) if text else default
        except UnfitError as wanted:
            raise Rejection(f"`{name}` must be {wanted}") from None

    def period_us(self, start: str, end: str) -> tuple[int, int]:
        period = self.time_us("from", start, BEGINNING_US), self.time_us("to", end, END_US)
        if period[0] >= period[1]:
            raise Rejection("`from` must be before `to`")
        return period


def live_measures() -> list[LiveMeasure]:
    """Each under the name of its first window."""
    files = sorted(catalog.live(Kind.RULES), key=lambda version: version.key)
    return [LiveMeasure(file.key, name, rules_of(file)) for file in files for name in rules_of(file).measures.values()]


def find_measure(file: str, name: str) -> LiveMeasure:
    files = {version.key: version for version in catalog.live(Kind.RULES)}
    if file not in files:
        raise NotFound(unknown("rule file", file, files))
    rules = rules_of(files[file])
    if name not in (names := [name for name, window in rules.windows.items() if window.measure]):
        raise NotFound(unknown("window with `bucket`", name, names))
    return LiveMeasure(file, name, rules)


@dataclass(frozen=True)
class Search:
    text: str = ""
    """Each of its words is part of a tag, or of an alias of one."""
    place: str = ""
    near: str = ""
    km: float = 25
    start: str = ""
    end: str = ""


@dataclass(frozen=True)
class Hit:
    of: LiveMeasure
    index: MeasureIndex

    @property
    def places(self) -> list[MeasurePlace]:
        """The most usual."""
        if not self.of.measure.places:
            return []
        return list(MeasurePlace.objects.filter(series=self.index).order_by("-events", "name")[:PLACES_SHOWN])


def search(asked: Search, limit: int, offset: int = 0) -> list[Hit]:
    """Those with the fewest tags first."""
    hits = [
        Hit(live, index)
        for live in live_measures()
        for index in matching(live, asked).order_by("size", "words", "id")[: offset + limit]
    ]
    # Stable, so that each measure's keep the database's order from page to page.
    return sorted(hits, key=lambda hit: hit.index.size or 1)[offset : offset + limit]


def matching(live: LiveMeasure, asked: Search) -> QuerySet[MeasureIndex]:
    indexes, (from_us, before_us) = live.indexes, live.period_us(asked.start, asked.end)
    meanings = meanings_of(live.measure.tagging.aliases) if live.measure.tagging else {}
    for word in terms_in(asked.text):
        tags = [Q(key__contains=key_of(((folded(tag), ""),))[1:-1]) for name, tag in meanings.items() if word in name]
        indexes = indexes.filter(Q(Q(words__contains=word), *tags[:200], _connector=Q.OR))
    if asked.place.strip() or asked.near:
        places = MeasurePlace.objects.filter(*(Q(words__contains=word) for word in terms_in(asked.place)))
        if asked.near:
            places = places.filter(digest__in=set(digests_near(places.filter(series__in=live.indexes), asked)))
        indexes = indexes.filter(Exists(places.filter(series=OuterRef("id"))))
    if asked.start or asked.end:
        within = MeasureBucket.objects.filter(grain=0, start_us__gte=from_us, start_us__lt=before_us)
        indexes = indexes.filter(Exists(within.filter(series=OuterRef("id"))))
    return indexes


def terms_in(text: str) -> list[str]:
    words = list(dict.fromkeys(folded(re.sub(rf"[\0{SEPARATORS}]", " ", text)).split()))
    if len(words) > WORDS_MAX:
        raise Rejection(f"a search has at most {WORDS_MAX} words")
    return words


def digests_near(places: QuerySet[MeasurePlace], asked: Search) -> Iterator[int]:
    try:
        centre = as_point(asked.near, DEFAULT_ZONE)
    except UnfitError:
        raise Rejection("`near` must be a latitude and a longitude, such as 59.91,10.75") from None
    lat, lon, degrees = float(centre["lat"]), float(centre["lon"]), asked.km / KM_PER_DEGREE
    places = places.filter(lat__range=(lat - degrees, lat + degrees))
    # Degrees of longitude narrow towards the poles, and start again at the 180th meridian.
    if abs(lat) + degrees < 89 and abs(lon) + (across := degrees / cos(radians(abs(lat) + degrees))) < 180:
        places = places.filter(lon__range=(lon - across, lon + across))
    for digest, *point in places.values_list("digest", "lat", "lon").distinct():
        away = distance(centre, from_python(dict(zip(("lat", "lon"), point, strict=True))))
        if away is not None and away <= asked.km:
            yield digest
