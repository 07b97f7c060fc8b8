"""An instance as text: `[format, last id, rows, queue]`, with one row for each live token, outer ones first.

A row is `[id, scope, spec, stage, wait, weight, variables, notes]`. `spec` is an element's id, with a suffix after `#`
for the parts that the diagram does not show; for a process it is the version. Running instances outlive releases, so
these names, the stages and the keys of the notes must keep their meaning, or FORMAT must change.
"""

from functools import lru_cache
from typing import Any

from SpiffWorkflow import TaskState

from bpmn.engine.instance import Instance
from bpmn.engine.specs.build import specs_of
from bpmn.engine.tokens import ENDED, Token
from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables, dumps, loads

FORMAT = 1
Row = list[Any]


def save(instance: Instance) -> str:
    rows = [
        [
            token.id,
            token.scope.id,
            token.task_spec.name if token.id > 0 else token.version,
            token.stage,
            token.wait,
            token.weight,
            token.data,
            token.internal_data,
        ]
        for token in instance.tasks.values()
    ]
    queue = [token.id for token in (*instance.ready, *instance.patient) if token.alive]
    return dumps([FORMAT, instance.last_id, rows, queue])


def load(snapshot: str, instance: Instance) -> None:
    _, instance.last_id, rows, queue = _parse(snapshot)
    tokens = instance.tasks
    for number, scope_id, name, stage, wait, weight, data, notes in rows:
        scope = tokens.get(scope_id)
        if number > 0:
            token = Token(instance, tokens[scope_id].task_spec._wf_spec.task_specs[name], scope, number)
        else:
            token = Token(instance, specs_of(instance.catalog.process(name)).start, scope, number)
            token.version = name
        token.stage, token.wait, token.weight, token.data, token.internal_data = stage, wait, weight, data, notes
        token._state = TaskState.STARTED
        instance.size += weight
        token.task_spec.restore(token)
    instance.task_tree = tokens[0]
    instance.spec = tokens[0].task_spec._wf_spec
    instance.completed = tokens[0].stage == ENDED
    for number in queue:
        tokens[number]._ready()
    if queue:
        instance.unsettled = {number: tokens[number] for number in instance.joins}


def _parse(snapshot: str) -> list[Any]:
    parts: list[Any] = loads(snapshot)
    if parts[0] != FORMAT:
        raise Rejection(f"this instance was saved in format {parts[0]}, but this release reads {FORMAT}; upgrade it")
    return parts


# The jobs of a multi-instance are claimed together, and share one large snapshot.
@lru_cache(maxsize=4)
def _rows(snapshot: str) -> dict[int, Row]:
    return {row[0]: row for row in _parse(snapshot)[2]}


def variables(snapshot: str, token: int = 0, local: bool = False, properties: bool = True) -> Variables:
    """What is visible from a token or a call. A job's headers and `properties` count among its local variables."""
    rows = _rows(snapshot)
    row = (rows.get(-token) or rows.get(token)) if token >= 0 else None
    if row is None:
        raise NotFound(f"token {token} has ended or never existed")
    found: Variables = row[7].get("headers", row[7].get("properties", {}) if properties else {}) | row[6]
    while row[0] > 0 and not local:
        row = rows[row[1]]
        found = row[6] | found
    return found
