"""The record of each score. It commits with its job's result, so a job that is tried again counts once."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from math import isfinite
from typing import Any

from bpmn.engine.effects import DecisionEvaluated
from bpmn.feel import Variables, dumps, loads, to_json
from orchestrator import clock
from orchestrator.database import insert_rows, query, together
from orchestrator.processes.leases import Job
from orchestrator.processes.writes import storable
from orchestrator.rules.times import to_us
from orchestrator.scoring.models import FeatureNames, Score

COLUMNS = (
    *("id", "instance_id", "element", "event", "time_us", "amount", "version_id"),
    *("score", "decision", "names", "features", "shadow_id"),
)
DECISION_LENGTH_MAX = 200


class Scored(dict[str, Any]):
    """The variables that a score job sets, and beside them what only its record needs."""

    __slots__ = ("shadow", "version")
    version: int
    shadow: int | None


def keep_scores(jobs: Sequence[Job], results: Sequence[object], answers: Sequence[Any]) -> None:
    rows, layouts, now_us = [], {}, to_us(clock.now())
    for job, result, answer in zip(jobs, results, answers, strict=True):
        if not isinstance(result, Scored) or isinstance(answer, Exception):
            continue
        features, event = job.variables["features"], job.variables.get("event")
        event = event if isinstance(event, dict) else {}
        position, time = event.get("position"), event.get("time")
        digest, layouts[digest] = _layout(tuple(features))
        rows.append(
            (
                *(job.id, job.instance, job.element),
                position if type(position) is int and 0 < position < 2**63 else None,
                to_us(time) if isinstance(time, datetime) and time.tzinfo else now_us,
                *(_finite(event.get("amount")), result.version, _finite(result["score"]), _decision(answer or ())),
                *(digest, dumps(list(features.values())), result.shadow),
            )
        )
    with together():
        insert_rows(FeatureNames, ("digest", "names"), sorted(layouts.items()), "ON CONFLICT DO NOTHING")
        insert_rows(Score, COLUMNS, rows, "ON CONFLICT DO NOTHING")


def features_of(scores: Sequence[Score]) -> list[Variables]:
    """Exactly as they were served."""
    names = feature_names({score.names for score in scores})
    return [dict(zip(names[score.names], loads(score.features), strict=True)) for score in scores]


def served_features(key: str, positions: Collection[int]) -> dict[int, Variables]:
    """By event, what this model was first given for it. Ask for a few thousand at a time."""
    sql = """SELECT s.event, s.names, s.features FROM orchestrator_score s WHERE s.event = ANY(%s)
             AND s.version_id IN (SELECT id FROM orchestrator_modelversion WHERE key = %s) ORDER BY s.id DESC"""
    rows = query(sql, list(positions), key)
    names = feature_names({digest for _, digest, _ in rows})
    return {event: dict(zip(names[digest], loads(values), strict=True)) for event, digest, values in rows}


def feature_names(digests: Collection[int]) -> dict[int, list[str]]:
    """For those who read `Score.names` and `Score.features` in bulk."""
    rows = query("SELECT digest, names FROM orchestrator_featurenames WHERE digest = ANY(%s)", list(digests))
    return {digest: loads(names) for digest, names in rows}


@lru_cache(maxsize=64)
def _layout(names: tuple[str, ...]) -> tuple[int, str]:
    text = dumps(list(names))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True), text


def _finite(value: object) -> float | None:
    if type(value) is int:
        value = Decimal(value)
    return number if isinstance(value, float | Decimal) and isfinite(number := float(value)) else None


def _decision(effects: Iterable[object]) -> str | None:
    for effect in effects:
        if type(effect) is DecisionEvaluated:
            text = effect.result if isinstance(effect.result, str) else to_json(effect.result)
            return storable(text[:DECISION_LENGTH_MAX])
    return None
