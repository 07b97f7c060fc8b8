"""Which version scores a job. A retry comes to the same one."""

import logging
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from bpmn.errors import NotFound, Rejection
from orchestrator import catalog
from orchestrator.catalog import Catalog
from orchestrator.catalog.models import Kind, ModelVersion
from orchestrator.processes.leases import Job
from orchestrator.scoring.models import Trial

logger = logging.getLogger(__name__)


class Serving(NamedTuple):
    live: ModelVersion
    """Or the one that the instance started with."""
    candidate: ModelVersion | None = None
    share: float = 0


def serving_for(deployed: Catalog, process: int, revision: int, key: str, features: frozenset[str]) -> Serving:
    """An instance keeps the model that it started with, unless someone has chosen another that its features fit."""
    pinned, live = deployed.used_by(process, revision, Kind.MODEL, key), deployed.newest(Kind.MODEL, key)
    if pinned is None or live is None:
        raise NotFound(f"the model {key} is not deployed; deploy {key}.zip, then retry")
    if live.deployment.chooses_model and features.issuperset(catalog.model_of(live).inputs):
        pinned = live
    # A null is a missing value, which a model can take. An absent name is a mistake, which it would hide.
    if absent := [name for name in catalog.model_of(pinned).inputs if name not in features]:
        raise Rejection(f"the features lack these inputs of the model {key}: {', '.join(absent)}")
    version, trial = deployed.model_version(key, pinned.number), trials_in(deployed).get(key)
    if trial is None or trial.version == version:
        return Serving(version)
    return Serving(version, trial.version, trial.share if trial.share and _fits(trial.version, features) else 0)


@lru_cache(maxsize=2)
def trials_in(deployed: Catalog) -> dict[str, Trial]:
    """Whatever changes a trial makes a new revision."""
    return {trial.key: trial for trial in Trial.objects.select_related("version")}


def _fits(candidate: ModelVersion, features: frozenset[str]) -> bool:
    try:
        return features.issuperset(catalog.model_of(candidate).inputs)
    except Exception:
        logger.exception("the model %s cannot be read, so the live one takes its share", candidate.name)
        return False


def draw(job: Job, model: str) -> float:
    """From 0 to 1, fixed by the event, or else by the instance. So a larger share keeps the events of a smaller."""
    event = job.variables.get("event")
    subject = event.get("id", job.instance) if isinstance(event, dict) else job.instance
    return int.from_bytes(blake2b(f"{model} {subject}".encode(errors="replace"), digest_size=6).digest()) / 2**48
