"""Who gets a task that names nobody, by its lane."""

import re

from bpmn.diagram.model import Constant, Formula
from bpmn.diagram.tags import Tag
from bpmn.expressions.programs import EXECUTION
from bpmn.feel import Expression, ExpressionError, Scope

OWNERS = "lane_owners"
GROUP = "group:"
INITIATOR = re.compile(r"process.?initiator", re.IGNORECASE)


def lane_candidates(tag: Tag, lane: str) -> tuple[Formula | None, Formula]:
    """The users and the groups. Only in SpiffArena can they be other than the group of the lane's name."""
    if not tag.file.is_spiff:
        return None, Constant([lane])
    tag.file.asks_execution = True

    def users(scope: Scope) -> list[str]:
        return [owner for owner in _owners(scope, lane) if not owner.startswith(GROUP)]

    def groups(scope: Scope) -> list[str]:
        return [owner.removeprefix(GROUP) for owner in _owners(scope, lane) if owner.startswith(GROUP)]

    return (
        Expression(OWNERS, lambda frame: users(frame[0]), metered=False),
        Expression(OWNERS, lambda frame: groups(frame[0]), metered=False),
    )


def _owners(scope: Scope, lane: str) -> list[str]:
    if INITIATOR.match(lane) and (starter := scope[EXECUTION]["startedBy"]):
        return [starter]
    by_lane = scope.get(OWNERS, {})
    owners = by_lane.get(lane, [GROUP + lane]) if type(by_lane) is dict else None
    if type(owners) is not list or any(type(owner) is not str for owner in owners):
        raise ExpressionError(f"{OWNERS} must hold a list of names for the lane {lane}; set it and retry")
    return owners
