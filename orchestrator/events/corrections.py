"""Keeping two corrections of one version from both being published."""

from collections.abc import Collection
from typing import NamedTuple

from bpmn.errors import Conflict, Rejection
from orchestrator.database import look_up
from orchestrator.rules import Event, EventType, InvalidEvent


class ChangedVersion(InvalidEvent, Conflict):
    def __init__(self, field: str, published: Event) -> None:
        advice = "a published version never changes, so a correction needs a new id"
        super().__init__(field, f"differs from that of the {published.type} published as {published.id}; {advice}")


class Overtaken(Conflict):
    """The current version is not the one that a new version names."""


class Current(NamedTuple):
    """The version that is in force: the latest by its own time, and then by its place in the log."""

    time_us: int
    position: int
    id: str


def current_versions(documents: Collection[str]) -> dict[str, Current]:
    sql = """SELECT document, time_us, position, event_id FROM (
                 SELECT document, time_us, position, event_id,
                        row_number() OVER (PARTITION BY document ORDER BY time_us DESC, position DESC) AS place
                 FROM orchestrator_event WHERE document = ANY(%s) AND document IS NOT NULL
             ) versions WHERE place = 1"""
    return {document: Current(*rest) for document, *rest in (look_up(sql, list(documents)) if documents else ())}


def corrected_id(known: EventType, event: Event) -> str | None:
    return event.fields.get("corrects") if known.heading and "corrects" in known.heading.marks else None


def objection(known: EventType, event: Event, current: Current | None) -> Rejection | None:
    """For a version that has to say which one it corrects, or does so."""
    corrects = corrected_id(known, event)
    if current is None:
        if corrects is None:
            return None
        if not known.identity:
            return InvalidEvent("corrects", f"cannot be given: {known.name} has no `identity`, and so no versions")
        alike = " and ".join(known.identity)
        return InvalidEvent("corrects", f"must name a {known.name} with the same {alike}, and none is published")
    if corrects is None:
        return Overtaken(
            f"this {known.name} is published already, and a published version never changes; to correct it, read "
            f'{current.id} and send a new version with `corrects: "{current.id}"`'
        )
    if corrects != current.id:
        return Overtaken(
            f"this corrects {corrects}, but the current version of this {known.name} is {current.id}; read that one, "
            f'and if the correction still holds, send it with `corrects: "{current.id}"`'
        )
    if event.time_us < current.time_us:
        return InvalidEvent("time", f"is before that of {current.id}, so the correction would never be in force")
    return None
