"""What the calls about documents answer, for the OpenAPI document."""

from datetime import date, datetime
from typing import Any

from ninja import Field, Schema


class Publication(Schema):
    """For one document: `error`, or else the other fields."""

    error: str | None = None
    type: str | None = None
    id: str | None = None
    version: int | None = None
    cursor: int | None = None
    repeated: bool | None = Field(None, description="Its id was published already, so nothing was added.")


class CoveredPeriod(Schema):
    name: str
    first: date
    last: date


class DocumentHeader(Schema):
    concerns: str | None
    reported_by: str | None
    type: str
    period: CoveredPeriod | None


class FieldSource(Schema):
    type: str
    id: str | None = Field(description="Null if the reader may not see it.")
    version: int | None
    field: str | None


class LaneEntry(Schema):
    id: str
    type: str
    time: datetime
    cursor: int
    version: int
    document: list[str | None] | None = Field(description="The values of its identity.")
    corrects: str | None
    published_by: str | None
    header: DocumentHeader
    phase: str
    body: dict[str, Any]
    anomalies: list[dict[str, Any]]
    trail: list[dict[str, Any]]
    sources: dict[str, list[FieldSource]]


class LanePage(Schema):
    entries: list[LaneEntry]
    cursor: int
    more: bool


class ListedVersion(Schema):
    id: str
    version: int
    time: datetime


class FieldChange(Schema):
    field: str
    before: Any
    after: Any


class ComparedVersion(LaneEntry):
    current: bool
    versions: list[ListedVersion]
    against: str | None
    changes: list[FieldChange]


class ListedDraft(Schema):
    id: str
    type: str
    revision: int
    saved_at: datetime


class WholeDraft(ListedDraft):
    fields: dict[str, Any]
    problem: str | None = Field(description="Why it could not be published now.")
