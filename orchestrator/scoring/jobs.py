"""A batch of jobs in; for each, its variables or the reason why it cannot be done."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables, to_text
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.events import compute_features
from orchestrator.mojo import Unexplained
from orchestrator.processes.leases import Job
from orchestrator.scoring.reasons import labels_for, strongest, usual_ranges

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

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

    def model_for(job: Job) -> Version:
        name = to_text(job.variables.get("model"))
        if not name:
            raise Rejection("scoring needs the task header `model`: the name of a model's file, without .zip")
        version = deployed.used_by(job.version, job.revision, Kind.MODEL, name)
        if version is None:
            raise NotFound(f"the model {name} is not deployed; deploy {name}.zip, then retry")
        features, inputs = job.variables.get("features"), catalog.model_of(version).inputs
        if not isinstance(features, dict):
            raise Rejection("scoring needs the variable `features`: a context with the model's inputs")
        # A null is a missing value, which a model can take. An absent name is a mistake, which it would hide.
        if absent := [name for name in inputs if name not in features]:
            raise Rejection(f"the features lack these inputs of the model {version.key}: {', '.join(absent)}")
        return version

    def score(version: Version, alike: list[Job]) -> list[Result]:
        rows = [job.variables["features"] for job in alike]
        return predictions(catalog.model_of(version), f"{version.key}:{version.number}", rows)

    return in_groups(jobs, model_for, score)


def reasons_for(jobs: Sequence[Job]) -> list[Result]:
    """An alert must not wait for its reasons. So a score that cannot be explained gets none, and no incident."""
    deployed = catalog.current()

    def scorer_of(job: Job) -> tuple[str, int, str]:
        name = to_text(job.variables.get("model_version")) if isinstance(job.variables.get("features"), dict) else ""
        return deployed.version(job.version).key, job.revision, name

    def explain(scorer: tuple[str, int, str], alike: list[Job]) -> list[Result]:
        process, revision, name = scorer
        key, _, number = name.rpartition(":")
        versions = {str(version.number): version for version in Version.objects.filter(kind=Kind.MODEL, key=key)}
        if version := versions.get(number):
            rows = [job.variables["features"] for job in alike]
            labels, usual = labels_for(rows[0], revision), usual_ranges(deployed, process)
            try:
                return [{"reasons": found} for found in strongest(catalog.model_of(version), rows, labels, usual)]
            except Rejection as rejection:
                if len(alike) > 1 and not isinstance(rejection, Unexplained):
                    return [explain(scorer, [job])[0] for job in alike]
        return [{"reasons": []} for _ in alike]

    return in_groups(jobs, scorer_of, explain)


def predictions(model: "Model", name: str, rows: list[Variables]) -> list[Result]:
    try:
        columns = model.predict(rows)
    except Rejection as rejection:
        return [rejection] if len(rows) == 1 else [predictions(model, name, [row])[0] for row in rows]
    by_row = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    column = model.score_column
    return [{"score": row[column] if column else None, "prediction": row, "model_version": name} for row in by_row]
