"""Finding and reading measures."""

from dataclasses import asdict
from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from orchestrator.measures import finding, periods
from webapp.api import rule_schemas
from webapp.api.rules import exactly, giving
from webapp.pages.downloads import spreadsheet

router = Router(tags=["measures"])

AS_CSV = {"responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}}


class Dates(Schema):
    start: str = Field("", alias="from", description="A date or a time, in the file's zone unless it has one.")
    end: str = Field("", alias="to", description="The first instant that does not count.")


class Search(Dates):
    text: str = Field("", alias="q", description="Words, each of which is part of a tag or of an alias.")
    place: str = Field("", description="Part of a place's name.")
    near: str = Field("", description="A latitude and a longitude, such as 59.91,10.75.")
    km: float = Field(25, gt=0, le=finding.KM_MAX)
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=finding.OFFSET_MAX)


class Asked(Dates):
    key: str = Field("", description="Tags or aliases, with commas between them. Left out for a global window.")
    every: Literal["", "minute", "hour", "day", "week", "month", "year"] = ""
    formula: str = Field("", description="One to try, such as price.max - price.min.")
    format: Literal["json", "csv"] = "json"


class Place(Schema):
    name: str
    lat: float | None
    lon: float | None


class Hit(Schema):
    file: str
    measure: str
    key: str
    label: str
    signals: list[str]
    formulas: list[str]
    places: list[Place]


class Found(Schema):
    indexes: list[Hit]
    has_more: bool


class Bucket(Schema):
    start: datetime | None
    count: int
    figures: dict[str, rule_schemas.Figures]
    formulas: dict[str, float | None]


class Period(Bucket):
    label: str | None
    every: str
    position: int
    buckets: list[Bucket]


@router.get("/measures", response=giving(Found), summary="Find measures")
def get_measures(request: HttpRequest, asked: Query[Search]) -> HttpResponse:
    """The indexes that had events in the period. Those with the fewest tags come first."""
    search = finding.Search(**asked.model_dump(exclude={"limit", "offset"}))
    hits = finding.search(search, asked.limit + 1, asked.offset)
    indexes = [
        {
            "file": hit.of.file,
            "measure": hit.of.name,
            "key": hit.index.key,
            "label": hit.index.label,
            "signals": list(hit.of.measure.signals),
            "formulas": hit.of.formulas,
            "places": [{"name": place.name, "lat": place.lat, "lon": place.lon} for place in hit.places],
        }
        for hit in hits[: asked.limit]
    ]
    return exactly({"indexes": indexes, "has_more": len(hits) > asked.limit})


@router.get(
    "/measures/{file}/{name}", response=giving(Period), summary="Read a measure over a period", openapi_extra=AS_CSV
)
def get_period(request: HttpRequest, file: str, name: str, asked: Query[Asked]) -> HttpResponse:
    """`name` is that of a window with `bucket`. `position` is how far into the log the answer goes."""
    live = finding.find_measure(file, name)
    position, period = live.position, periods.summarise(live, periods.Asked(**asked.model_dump(exclude={"format"})))
    if asked.format == "csv":
        return spreadsheet(periods.as_table(live, period), f"{name}.csv")
    about = {"label": period.index and period.index.label, "every": period.every, "position": position}
    return exactly(about | asdict(period.whole) | {"buckets": [vars(bucket) for bucket in period.buckets]})
