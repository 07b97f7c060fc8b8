"""The start events that listen: those of each process's newest version."""

from django.db.models import F, Q
from msgspec.structs import replace

from bpmn import engine
from orchestrator import clock
from orchestrator.catalog import process_of
from orchestrator.catalog.models import Version
from orchestrator.processes.applying import apply, apply_all
from orchestrator.processes.commands import Placed, ReleaseHeld, StartProcess
from orchestrator.processes.models import HeldMessage, SuspendedVersion, Trigger


def listen(versions: list[Version]) -> None:
    """Let these versions take over from the earlier ones. Call it in the transaction that stores them."""
    now = clock.now()
    Trigger.objects.filter(version__key__in=[version.key for version in versions]).delete()
    Trigger.objects.bulk_create(
        Trigger(
            version=version,
            element=start.element,
            kind=start.kind,
            name=start.name or "",
            due=engine.next_start(start, now, 0, now) if start.kind == "timer" else None,
        )
        for version in versions
        for start in process_of(version).starts
        if start.kind != "plain"
    )
    follow_suspension([version.id for version in versions])


def follow_suspension(versions: list[int]) -> None:
    """Let the start events of these versions rest, or listen and catch up, as the versions are suspended or not."""
    now, triggers = clock.now(), Trigger.objects.filter(version__in=versions)
    suspended = Q(version__in=SuspendedVersion.objects.values("version"))
    triggers.filter(suspended, suspended=False).update(suspended=True, on_resume=F("due"), due=None)
    triggers.filter(~suspended, suspended=True).update(suspended=False, due=F("on_resume"), on_resume=None)
    names = triggers.filter(kind="message").values("name")
    held = HeldMessage.objects.filter(name__in=names).exclude(expires_at__lte=now)
    held.update(expires_at=None)
    apply([ReleaseHeld(*address) for address in held.values_list("name", "key").distinct()])


def start_on_condition(like: StartProcess, version: Version | None = None) -> list[Placed]:
    """Make such a start at each conditional start event that its variables meet: in one version, or any newest."""
    listening = Version.objects.filter(
        id__in=Trigger.objects.filter(kind="conditional", suspended=False).values("version")
    )
    starts = [
        replace(like, process=each.id, element=start.element)
        for each in ([version] if version else listening.order_by("id"))
        for start in process_of(each).starts
        if engine.starts_on(start, like.variables, clock.now())
    ]
    return apply_all(*starts)
