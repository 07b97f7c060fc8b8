"""The latest label of each of a few events, and the events that new labels are about."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from bpmn.feel.exchange import decode_json
from orchestrator import events
from orchestrator.database import query
from orchestrator.learning.labels import weight_in
from orchestrator.rules import Event, EventType


class Label(NamedTuple):
    positive: bool | None = None
    weight: float = 1


def label_types() -> dict[str, EventType]:
    return {name: declared for name, declared in events.event_types().items() if declared.labelling}


def labels_of(positions: Collection[int], types: dict[str, EventType]) -> dict[int, Label]:
    """Of two at one time, the one that was logged later counts."""
    if not (types and positions):
        return {}
    named = query("SELECT position, type, event_id FROM orchestrator_event WHERE position = ANY(%s)", list(positions))
    documents = {
        declared.document(Event(name, id, 0, {role.id_field: id})): (position, role.outcome_field)
        for name, declared in types.items()
        if (role := declared.labelling)
        for position, of, id in named
        if of == role.event_type
    }
    sql = """SELECT time_us, position, document, fields FROM orchestrator_event
             WHERE document = ANY(%s) AND document IS NOT NULL"""
    labels = {}
    for _, _, document, text in sorted(query(sql, list(documents))):
        # Not `loads`: the outcome and the weight are plain JSON, and the label's dates are slow to make.
        (position, outcome_field), fields = documents[document], decode_json(text)
        outcome = fields.get(outcome_field)
        labels[position] = Label(bool(outcome) if outcome in (0, 1) else None, weight_in(fields))
    return labels


def labelled_between(after: int, last: int, types: dict[str, EventType]) -> list[int]:
    """The positions of the events that the labels in this stretch of the log are about."""
    # Hidden from the planner, the type cannot tempt it away from the positions.
    sql = "SELECT document FROM orchestrator_event WHERE position > %s AND position <= %s AND type || '' = ANY(%s)"
    ids = defaultdict(set)
    for (document,) in query(f"{sql} AND document || '' IS NOT NULL", after, last, list(types)) if types else ():
        # A label's identity is the id of its event.
        name, id, *_ = decode_json(document)
        ids[types[name].labels].add(id)
    sql = "SELECT position FROM orchestrator_event WHERE type = %s AND event_id = ANY(%s)"
    return [position for of in ids for (position,) in query(sql, of, list(ids[of]))]
