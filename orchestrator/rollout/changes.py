"""Trying a version, promoting it, and going back. Each is one audited transaction.

A promotion or rollback is a deployment of the model's solution, so the catalog alone says what is live.
"""

from bpmn.errors import Conflict, Rejection
from orchestrator import catalog, clock
from orchestrator.audit.log import record
from orchestrator.catalog.models import Deployment, Kind, ModelVersion, Version
from orchestrator.catalog.storing import lock_revision, next_revision
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.writes import storable
from orchestrator.rollout.fitting import check_fit, users_of
from orchestrator.scoring.models import Trial
from orchestrator.scoring.versions import find_version, live_version, versions_of
from orchestrator.solutions import Solution, sheets
from orchestrator.solutions.deploying import live_versions
from orchestrator.solutions.drafts.deployed import deployed_files
from orchestrator.solutions.parts import read_parts

PROMOTION, ROLLBACK = "model promotion", "model rollback"


def shadow(version: ModelVersion, by: Actor, reason: str = "") -> None:
    """It scores what the live version decides, and decides nothing. It replaces any other trial of the model."""
    _prepare(version, by)
    _try(version, 0, by, reason)


def share(version: ModelVersion, percent: float, by: Actor, reason: str = "") -> None:
    """It decides this part of the traffic, and is the shadow for the rest."""
    if not 0 < percent <= 100:
        raise Rejection(f"a share is above 0 and up to 100 percent, not {percent}")
    _prepare(version, by)
    _try(version, float(percent), by, reason)


@transactional
def stop(key: str, by: Actor, reason: str = "") -> None:
    """End a model's trial."""
    by.require(Role.DESIGNER, Role.SERVICE)
    versions_of(key)
    next_revision()
    trial = Trial.objects.filter(key=key).first()
    if trial is None:
        raise Conflict(f"no version of {key} is in shadow or on a share")
    _audit(by, "StopTrial", trial.version, reason)
    trial.delete()


def promote(version: ModelVersion, by: Actor, reason: str = "") -> None:
    """The solution's scenario sheets must pass with it, or they would stop the next deployment instead."""
    _prepare(version, by)
    check_fit(version)
    solution, file = _place_of(version)
    changed = Solution(solution, {file: version.content()})
    sheets.examine(changed, read_parts(changed)[0], live_versions())
    _promote(version, by, reason)


@transactional
def roll_back(key: str, by: Actor, reason: str = "", seen: int | None = None) -> ModelVersion:
    """Returns what is live now. `seen` is the number that the caller saw live, so that two clicks count once.

    No scenario sheet is run: nothing may hold up the way back.
    """
    by.require(Role.DESIGNER, Role.SERVICE)
    versions_of(key)
    lock_revision()
    live, earlier = live_version(key), rollback_target(key)
    if live and seen not in (None, live.number):
        raise Conflict(f"{live.name} is live by now, not version {seen}; look again before rolling back")
    if earlier is None:
        raise Conflict(f"no earlier version of {key} has been live, so there is nothing to roll back to")
    _make_live(earlier, ROLLBACK, "RollBackModel", by, reason)
    return earlier


def rollback_target(key: str) -> ModelVersion | None:
    """Rolling back twice goes two steps back, not to the version that was just left."""
    way: list[int] = []
    history = Version.objects.filter(kind=Kind.MODEL, key=key).order_by("deployment")
    for number, is_choice, source in history.values_list("number", "deployment__chooses_model", "deployment__source"):
        while is_choice and source == ROLLBACK and way and way[-1] != number:
            way.pop()
        if way[-1:] != [number]:
            way.append(number)
    return find_version(key, way[-2]) if len(way) > 1 else None


def _prepare(version: ModelVersion, by: Actor) -> None:
    by.require(Role.DESIGNER, Role.SERVICE)
    # Reading a model and compiling its scorer take a while, and on SQLite all work waits for a transaction.
    catalog.model_of(version).predict([{}])


@transactional
def _try(version: ModelVersion, percent: float, by: Actor, reason: str) -> None:
    lock_revision()
    live = live_version(version.key)
    if live is None:
        raise Conflict(f"no version of {version.key} is live to try this one beside; promote it instead")
    if live == version:
        raise Conflict(f"{version.name} is live already")
    check_fit(version)
    Trial(key=version.key, version=version, share=percent / 100, started_at=clock.now(), started_by=by.name).save()
    next_revision()
    _audit(by, "ShareModel" if percent else "ShadowModel", version, reason, live=live.number, percent=percent)


@transactional
def _promote(version: ModelVersion, by: Actor, reason: str) -> None:
    lock_revision()
    if live_version(version.key) == version:
        raise Conflict(f"{version.name} is live already")
    _make_live(version, PROMOTION, "PromoteModel", by, reason)


def _make_live(version: ModelVersion, source: str, action: str, by: Actor, reason: str) -> None:
    check_fit(version)
    key, content = version.key, version.content()
    live = catalog.current().newest(Kind.MODEL, key)
    solution, file = _place_of(version)
    # With the solution's other files, so that this deployment can be downloaded like any.
    files = deployed_files(solution) | {file: content}
    artifact = catalog.Artifact(Kind.MODEL, key, live.name if live else key, file, content)
    deployment = catalog.store(solution, [artifact], other_files=files, by=by.name, source=source).deployment
    Deployment.objects.filter(id=deployment.id).update(chooses_model=True)
    Trial.objects.filter(version=version).delete()
    _audit(by, action, version, reason, replaced=live and live.number, deployment=deployment.id)


def _place_of(version: ModelVersion) -> tuple[str, str]:
    """Its solution, and its file there."""
    live = catalog.current().newest(Kind.MODEL, version.key)
    owner = live or next((user for user, _ in users_of(version.key)), None)
    return owner.deployment.solution if owner else version.key, live.file if live else version.file


def _audit(by: Actor, action: str, version: ModelVersion, reason: str, **details: object) -> None:
    named = {"version": version.number, "sha256": version.sha256}
    record(by.name, action, f"model {version.key}", storable(reason), **named, **details)
