"""Taking a deployment back. The versions that it replaced are live again."""

from bpmn.errors import Conflict, NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Deployment, Kind, Version
from orchestrator.catalog.storing import discard, lock_out_readers
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import triggers
from orchestrator.processes.erasing import erase_instances_of
from orchestrator.processes.models import Instance, Trigger


@transactional
def remove(id: int, by: Actor, *, cascade: bool = False) -> None:
    """History cannot be read without its diagram, so ended instances too must go with it, or keep it here."""
    by.require(Role.SERVICE)
    # A start that has chosen its version could otherwise store an instance of one that is gone.
    lock_out_readers()
    deployment = Deployment.objects.filter(id=id).first()
    if deployment is None:
        raise NotFound(f"there is no deployment {id}")
    processes = dict(deployment.versions.filter(kind=Kind.PROCESS).values_list("id", "key"))
    if cascade:
        erase_instances_of(processes)
    elif Instance.objects.filter(version__in=processes).exists():
        raise Conflict(f"the deployment {id} has instances, running or ended; with cascade they are removed too")
    were_live = [key for version, key in processes.items() if (live := newest(key)) and live.id == version]
    discard(deployment)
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
