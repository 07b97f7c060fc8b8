"""Taking a deployment back. The versions that it replaced are live again."""

from django.db import transaction

from bpmn.errors import Conflict, NotFound
from orchestrator import catalog
from orchestrator.audit.log import record
from orchestrator.catalog.models import Deployment, Kind, Version
from orchestrator.catalog.storing import discard, lock_out_readers
from orchestrator.database import transactional
from orchestrator.monitors.forgetting import forget_removed_files
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import triggers
from orchestrator.processes.models import Instance, Trigger
from orchestrator.retention.deleting import delete_instances_of, forget_counts


def remove(id: int, by: Actor, *, cascade: bool = False) -> None:
    """History cannot be read without its diagram, so ended instances too must go with it, or keep it here."""
    by.require(Role.SERVICE)
    if cascade:
        # Instances go in small transactions, so that other work goes on. Whatever would refuse it must do so first.
        rehearse(id)
        delete_instances_of(processes_of(id))
    finish(id, by, cascade)


@transactional
def rehearse(id: int) -> None:
    check_not_called(processes_of(id))
    take_out(id)
    transaction.set_rollback(True)


@transactional
def finish(id: int, by: Actor, cascade: bool) -> None:
    # A start that has chosen its version could otherwise store an instance of one that is gone.
    lock_out_readers()
    processes = processes_of(id)
    if cascade:
        check_not_called(processes)
        delete_instances_of(processes)
    elif Instance.objects.filter(version__in=processes).exists():
        raise Conflict(f"the deployment {id} has instances, running or ended; with cascade they are removed too")
    forget_counts(processes)
    take_out(id)
    record(by.name, "RemoveDeployment", f"deployment {id}", cascade=cascade)


def processes_of(id: int) -> dict[int, str]:
    """The keys, by version."""
    if not Deployment.objects.filter(id=id).exists():
        raise NotFound(f"there is no deployment {id}")
    return dict(Version.objects.filter(deployment=id, kind=Kind.PROCESS).values_list("id", "key"))


def check_not_called(processes: dict[int, str]) -> None:
    running = Instance.objects.filter(process__in=processes.values(), version__in=processes, ended_at=None)
    if called := running.filter(root__isnull=False).exclude(root__version__in=processes).first():
        raise Conflict(f"the instance {called.id} was called from another deployment; cancel {called.tree} first")


def take_out(id: int) -> None:
    were_live = [key for version, key in processes_of(id).items() if (live := newest(key)) and live.id == version]
    had_rules = Version.objects.filter(deployment=id, kind=Kind.RULES).exists()
    discard(Deployment.objects.get(id=id))
    if had_rules:
        forget_removed_files()
    earlier = [version for key in were_live if (version := newest(key))]
    check_message_starts(earlier)
    triggers.listen(earlier)


def newest(key: str) -> Version | None:
    return catalog.current().newest(Kind.PROCESS, key)


def check_message_starts(versions: list[Version]) -> None:
    starts = dict(Trigger.objects.filter(kind="message").values_list("name", "version__key"))
    for version in versions:
        for start in catalog.process_of(version).starts:
            if start.kind == "message" and (other := starts.setdefault(start.name, version.key)) != version.key:
                raise Conflict(f"the earlier {version.key} starts on the message {start.name!r}, as {other} now does")
