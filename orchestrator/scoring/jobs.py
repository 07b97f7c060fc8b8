"""A batch of jobs in; for each, its variables or the reason why it cannot be done."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import TypeVar

from bpmn.errors import Rejection
from bpmn.feel import Variables, to_text
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion
from orchestrator.events import compute_features
from orchestrator.mojo import Unexplained
from orchestrator.processes.leases import Job
from orchestrator.scoring.reasons import labels_for, strongest, usual_ranges
from orchestrator.scoring.records import Scored
from orchestrator.scoring.serving import Serving, draw, serving_for

logger = logging.getLogger(__name__)

FEATURES_TOPIC = "casewright.features"
SCORE_TOPIC = "casewright.score"
EXPLAIN_TOPIC = "casewright.explain"

K = TypeVar("K", bound=Hashable)
Result = Variables | Rejection


def in_groups(
    jobs: Sequence[Job], group_of: Callable[[Job], K], do: Callable[[K, list[Job]], list[Result]]
) -> list[Result]:
    """A job for which `group_of` raises a rejection gets that as its result."""
    results: dict[int, Result] = {}
    groups = defaultdict(list)
    for job in jobs:
        try:
            groups[group_of(job)].append(job)
        except Rejection as rejection:
            results[job.id] = rejection
    for group, members in groups.items():
        results.update(zip((job.id for job in members), do(group, members), strict=True))
    return [results[job.id] for job in jobs]


def features_for(jobs: Sequence[Job]) -> list[Result]:
    deployed = catalog.current()

    def feature_set_of(job: Job) -> tuple[int, int, str | None]:
        event = job.variables.get("event")
        if not isinstance(event, dict) or type(event.get("position")) is not int:
            raise Rejection("features need the variable `event`, as the log publishes it, with its `position`")
        return job.version, job.revision, to_text(job.variables.get("feature_set")) or None

    def compute(feature_set: tuple[int, int, str | None], alike: list[Job]) -> list[Result]:
        version, revision, name = feature_set
        positions = [job.variables["event"]["position"] for job in alike]
        computed = compute_features(revision, name, positions, deployed.version(version).deployment.solution)
        return [values if isinstance(values, Rejection) else {"features": values} for values in computed]

    return in_groups(jobs, feature_set_of, compute)


def scores_for(jobs: Sequence[Job]) -> list[Result]:
    deployed = catalog.current()

    @cache
    def serving_of(process: int, revision: int, name: str, features: tuple[str, ...]) -> Serving:
        return serving_for(deployed, process, revision, name, frozenset(features))

    def plan_for(job: Job) -> tuple[Serving, bool]:
        name, features = to_text(job.variables.get("model")), job.variables.get("features")
        if not name:
            raise Rejection("scoring needs the task header `model`: the name of a model's file, without .zip")
        if not isinstance(features, dict):
            raise Rejection("scoring needs the variable `features`: a context with the model's inputs")
        serving = serving_of(job.version, job.revision, name, tuple(features))
        return serving, bool(serving.share) and draw(job, name) < serving.share

    def score(plan: tuple[Serving, bool], alike: list[Job]) -> list[Result]:
        (live, candidate, _), is_shared = plan
        rows = [job.variables["features"] for job in alike]
        return shared(candidate, live, rows) if candidate and is_shared else predictions(live, candidate, rows)

    return in_groups(jobs, plan_for, score)


def shared(candidate: ModelVersion, live: ModelVersion, rows: list[Variables]) -> list[Result]:
    """What the candidate cannot score falls to the live model. It then fails again as the shadow, and is counted."""
    try:
        results = predictions(candidate, live, rows)
    except Exception:
        logger.exception("the model %s failed, so the live one takes its share", candidate.name)
        return predictions(live, candidate, rows)
    failed = [at for at, result in enumerate(results) if isinstance(result, Rejection) or result["score"] is None]
    for at, result in zip(failed, predictions(live, candidate, [rows[at] for at in failed]), strict=True):
        results[at] = result
    return results


def reasons_for(jobs: Sequence[Job]) -> list[Result]:
    """An alert must not wait for its reasons. So a score that cannot be explained gets none, and no incident."""
    # It brings numpy, which most commands never need.
    from orchestrator.scoring.versions import version_named

    deployed = catalog.current()

    def scorer_of(job: Job) -> tuple[str, int, str]:
        name = to_text(job.variables.get("model_version")) if isinstance(job.variables.get("features"), dict) else ""
        return deployed.version(job.version).key, job.revision, name

    def explain(scorer: tuple[str, int, str], alike: list[Job]) -> list[Result]:
        process, revision, name = scorer
        if version := version_named(name):
            rows = [job.variables["features"] for job in alike]
            labels, usual = labels_for(rows[0], revision), usual_ranges(deployed, process)
            try:
                return [{"reasons": found} for found in strongest(catalog.model_of(version), rows, labels, usual)]
            except Rejection as rejection:
                if len(alike) > 1 and not isinstance(rejection, Unexplained):
                    return [explain(scorer, [job])[0] for job in alike]
        return [{"reasons": []} for _ in alike]

    return in_groups(jobs, scorer_of, explain)


def predictions(version: ModelVersion, shadow: ModelVersion | None, rows: list[Variables]) -> list[Result]:
    model, name = catalog.model_of(version), version.name
    try:
        columns = model.predict(rows)
    except Rejection as rejection:
        return [rejection] if len(rows) == 1 else [predictions(version, shadow, [row])[0] for row in rows]
    results: list[Result] = []
    column = model.score_column
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        scored = Scored(score=row[column] if column else None, prediction=row, model_version=name)
        scored.version, scored.shadow = version.id, shadow.id if shadow else None
        results.append(scored)
    return results
