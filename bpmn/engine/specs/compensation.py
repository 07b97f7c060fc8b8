"""Undoing finished activities: in reverse order where one led to the other, and together where they ran side by side.

A scope's notes keep a record of each finished activity that has something to undo, under "done".
"""

from typing import Any

from bpmn.engine import scopes
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Token

Record = dict[str, Any]
RECORD_BYTES = 80


def compensate(thrower: Token, activity: str | None, wait: bool) -> bool:
    """Start undoing what has finished in the thrower's scope. True if the thrower need not wait."""
    scope = thrower.scope
    records = _take(scope, activity)
    if scope.task_spec.element.triggered_by_event:
        records = _take(scope.scope, activity) + records
    if records:
        spec = thrower.task_spec._wf_spec.undoer
        (thrower if wait else scope).launch(spec).internal_data["done"] = records
    return not (records and wait)


def _take(scope: Token, activity: str | None) -> list[Record]:
    specs = scope.task_spec._wf_spec.task_specs
    taken: list[Record] = []
    kept: list[Record] = []
    for record in scope.internal_data.pop("done", ()):
        (taken if activity in (None, specs[record["undo"]].element.id) else kept).append(record)
    if kept:
        scope.internal_data["done"] = kept
    scopes.charge(scope, -sum(record["weight"] for record in taken))
    return taken


class Undo(Spec):
    """Undoes one visit, with the variables that it had: by its handler, or else by undoing what it held."""

    shown = False
    handler: Spec | None = None
    activity: Spec
    in_sequence = False
    """Whether the visits inside followed one another, as the items of a loop do."""

    def remember(self, token: Token) -> None:
        inside = token.internal_data.get("done", [])
        if self.handler or inside:
            weight = token.weight + RECORD_BYTES
            span = {"began": token.id, "ended": token.workflow.last_id - len(token.route)}
            record = {"undo": self.name, "variables": token.data, "done": inside, "weight": weight, **span}
            token.scope.internal_data.setdefault("done", []).append(record)
            scopes.charge(token.scope, weight)

    def execute(self, token: Token) -> bool:
        if self.handler:
            token.launch(self.handler)
        else:
            token.internal_data["waves"] = self._waves(token.internal_data.pop("done"))
            self._next_wave(token)
        return False

    def inner_left(self, token: Token, inner: Token) -> None:
        if not token.inner and token.internal_data.get("waves"):
            self._next_wave(token)
        super().inner_left(token, inner)

    def _next_wave(self, token: Token) -> None:
        for record in token.internal_data["waves"].pop():
            undoing = token.launch(self._wf_spec.task_specs[record["undo"]])
            undoing.data = dict(record["variables"])
            undoing.internal_data["done"] = record["done"]
            scopes.charge(undoing, record["weight"])

    def _waves(self, records: list[Record]) -> list[list[Record]]:
        """Groups to undo together, the first to run last in the list."""
        if self.in_sequence:
            return [[record] for record in records]
        specs = self._wf_spec.task_specs
        waves: list[list[Record]] = []
        later: dict[str, tuple[int, int]] = {}  # by activity: when its visit began, and in which wave it is undone
        for record in reversed(records):
            activity = specs[record["undo"]].activity
            followers = [
                wave for name, (began, wave) in later.items() if began > record["ended"] and name in activity.downstream
            ]
            wave = max(followers, default=-1) + 1
            if wave == len(waves):
                waves.append([])
            waves[wave].append(record)
            later[activity.name] = record["began"], wave
        return waves[::-1]
