"""What the calls on rule files take and give, for the OpenAPI document."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema
from pydantic import ConfigDict

from orchestrator.rules.times import END_US
from orchestrator.situations.explaining import State
from orchestrator.solutions.tuning import REASON_MAX

Event = dict[str, Any]


class Cursor(Schema):
    after: int = Field(0, ge=0, le=END_US, description="A position in the log.")
    limit: int = Field(100, ge=1, le=500)
    type: list[str] = Field([], description="By default, all derived events.")


class Change(Schema):
    model_config = ConfigDict(extra="forbid")

    value: Any = Field(description='Of the kind that it has: 2500, "P14D" or "14 days", ["NO", "SE"].')
    version: int = Field(description="The one that you read. If the file has changed since, the status is 409.")
    reason: str = Field("", max_length=REASON_MAX, description="For the audit log.")


class Progress(Schema):
    position: int
    lag: int
    clock: datetime | None
    holder: str | None
    error: str | None


class RuleFile(Schema):
    name: str
    version: int
    situations: list[str]
    entities: list[str]
    windows: list[str]
    monitor: Progress | None


class Figures(Schema):
    count: int
    sum: float
    mean: float
    stddev: float | None
    min: float
    max: float
    first: float
    last: float


class Window(Schema):
    name: str
    holds: str
    description: str
    count: int
    is_partial: bool = Field(description="It holds more than one request reads; the figures are of the latest events.")
    is_state: bool
    has_buckets: bool
    figures: dict[str, Figures]
    latest: list[Event]
    first_leaves_at: datetime | None


class Aggregates(Schema):
    version: int
    as_of: datetime
    position: int
    windows: dict[str, Window]


class Timer(Schema):
    rule: str
    due: datetime
    trigger: Event
    would_fire: bool = Field(description="If nothing else happened before it is due.")


class Condition(Schema):
    words: str
    holds: bool
    found: str | None


class Row(Schema):
    row: int
    state: State
    why: str
    conditions: list[Condition]


class Situation(Schema):
    state: State
    why: str
    last_fired_at: datetime | None
    rows: list[Row]


class Entity(Aggregates):
    by: str
    key: str
    state: dict[str, Event | None] = Field(description="The event in each window with `last: 1`.")
    timers: list[Timer]
    situations: dict[str, Situation]


class Firing(Schema):
    event: Event
    version: int | None
    row: int
    because: str
    causes: list[Event]


class Derived(Schema):
    events: list[Firing]
    next: int
    has_more: bool


class Parameter(Schema):
    value: Any
    kind: str
    label: str
    description: str


class Parameters(Schema):
    version: int
    parameters: dict[str, Parameter]
