"""Suspending a process and pausing a topic."""

from django.db import transaction

from bpmn.errors import NotFound, Rejection
from orchestrator.audit.log import record
from orchestrator.catalog.models import Kind, Version
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import triggers, waking
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import Instance, SuspendedVersion, Topic
from orchestrator.processes.writes import storable
from orchestrator.repair import batches
from orchestrator.repair.models import Batch


@transactional
def suspend_process(
    process: str | int, suspended: bool, actor: Actor, reason: str = "", with_instances: bool = False
) -> Batch | None:
    """All versions of a key, or one version by its id. Returns the batch for its instances, if any need one."""
    actor.require(Role.SERVICE)
    versions = list(Version.objects.filter(kind=Kind.PROCESS, **{"key" if isinstance(process, str) else "id": process}))
    if not versions:
        raise NotFound(f"no process {process!r} is deployed")
    ids, key = [version.id for version in versions], versions[0].key
    if suspended:
        SuspendedVersion.objects.bulk_create([SuspendedVersion(version_id=id) for id in ids], ignore_conflicts=True)
    else:
        SuspendedVersion.objects.filter(version__in=ids).delete()
    triggers.follow_suspension(ids)
    action, kind = ("SuspendProcess", Batch.Kind.SUSPEND) if suspended else ("ResumeProcess", Batch.Kind.RESUME)
    record(actor.name, action, f"process {key}", storable(reason), versions=sorted(each.number for each in versions))
    if with_instances:
        # One that is still under way would undo this one's work.
        for earlier in Batch.objects.filter(ended_at=None, selection=(described := _described(key, process))):
            batches.stop(earlier.id, actor)
        instances = Instance.objects.filter(process=key, version__in=ids, ended_at=None)
        if batches.targets(kind, instances).exists():
            return batches.start(kind, instances, actor, reason, described)
    return None


def _described(key: str, process: str | int) -> str:
    return f"with the process {key}" if process == key else f"with the process {key}, definition {process}"


def suspended_versions() -> set[int]:
    return set(SuspendedVersion.objects.values_list("version", flat=True))


@transactional
def pause_topic(topic: str, paused: bool, actor: Actor, reason: str = "") -> None:
    """No job of a paused topic is handed out. Workers may still report on those that they hold."""
    actor.require(Role.ADMIN)
    if not topic:
        raise Rejection("name the topic")
    check_keys(topic=topic)
    Topic.objects.bulk_create([Topic(name=topic)], ignore_conflicts=True)
    if Topic.objects.filter(name=topic, paused=not paused).update(paused=paused):
        record(actor.name, "PauseTopic" if paused else "ResumeTopic", f"topic {topic}", storable(reason))
        transaction.on_commit(lambda: waking.wake({topic}), robust=True)
