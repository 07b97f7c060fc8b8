"""A draft's replay, as the studio keeps it: its progress while it runs, and then its report."""

from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from bpmn.errors import Conflict
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.audit.models import AuditEntry
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes.models import Instance
from orchestrator.replay.models import Replay, ReplayExample
from orchestrator.replay.report import Example, Report
from orchestrator.solutions.drafts import editing
from orchestrator.solutions.drafts.deployed import last_deployment
from orchestrator.solutions.drafts.models import SolutionDraft
from orchestrator.solutions.files import is_sheet

RUNNING_MAX = 2
SILENCE_MAX = timedelta(minutes=2)
State = Replay.State


class Stopped(Exception):
    """It was cancelled, or its draft is gone."""


def fingerprint_of(draft: SolutionDraft) -> str:
    files = sorted(each for each in editing.listed(draft).values_list("name", "sha256") if not is_sheet(each[0]))
    return editing.digest(repr((last_deployment(draft.solution), files)).encode())


def latest_of(draft: SolutionDraft) -> Replay | None:
    replay = Replay.objects.filter(draft=draft).first()
    if replay and replay.state == State.RUNNING and replay.heard_at < clock.now() - SILENCE_MAX:
        replay.state, replay.error = State.FAILED, "the server stopped while it ran; run it again"
    return replay


@transactional
def begin(
    id: int, fingerprint: str, start: datetime | None, end: datetime | None, replays_live: bool, by: Actor
) -> Replay:
    """It takes the place of the draft's last one."""
    draft, now = editing.lock_draft(id, by), clock.now()
    running = Replay.objects.filter(state=State.RUNNING, heard_at__gte=now - SILENCE_MAX)
    if running.filter(draft=draft).exists():
        raise Conflict("this draft is being replayed; wait for that, or cancel it")
    if running.count() >= RUNNING_MAX:
        raise Conflict(f"{RUNNING_MAX} other drafts are being replayed; try again when one is done")
    Replay.objects.filter(draft=draft).delete()
    record(by.name, "Replay", f"solution {draft.solution}")
    asked = {"fingerprint": fingerprint, "start": start, "end": end, "replays_live": replays_live}
    progress = {"state": State.RUNNING, "stage": "Starting", "share": 0, "heard_at": now}
    return Replay.objects.create(draft=draft, started_at=now, started_by=by.name, **asked, **progress)


@transactional
def update(id: int, **columns: object) -> None:
    if not Replay.objects.filter(id=id, state=State.RUNNING).update(heard_at=clock.now(), **columns):
        raise Stopped


@transactional
def cancel(draft: int, by: Actor) -> None:
    running = Replay.objects.filter(draft=editing.lock_draft(draft, by), state=State.RUNNING)
    running.update(state=State.CANCELLED, heard_at=clock.now())


@transactional
def finish(replay: Replay, report: Report) -> None:
    # An erasure cannot have searched a report that was not there yet.
    if AuditEntry.objects.filter(action="EraseSubject", at__gte=replay.started_at).exists():
        update(replay.id, state=State.FAILED, error="data was erased while it ran; run it again")
        return
    bare = replace(report, changes=[replace(change, examples=[]) for change in report.changes])
    update(replay.id, state=State.DONE, share=1, report=msgspec.to_builtins(bare))
    examples = [(at, example) for at, change in enumerate(report.changes) for example in change.examples]
    roots = set(Instance.objects.filter(id__in=[each.instance for _, each in examples]).values_list("id", flat=True))
    for at, each in examples:
        # Values are kept only where an instance's end will take them along.
        root, live, draft = (each.instance, each.live, each.draft) if each.instance in roots else (None, "", "")
        about = {"root_id": root, "position": each.position, "fraud": each.fraud}
        ReplayExample.objects.create(replay=replay, change=at, live=live, draft=draft, **about)


def report_in(replay: Replay | None) -> Report | None:
    if replay is None or replay.report is None:
        return None
    report = msgspec.convert(replay.report, Report)
    for each in replay.examples.order_by("id"):
        example = Example(each.live, each.draft, each.root_id, each.position, fraud=each.fraud)
        report.changes[each.change].examples.append(example)
    return report
