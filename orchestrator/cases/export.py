"""A whole case as a zip, for an auditor, a court or another system."""

from collections.abc import Callable
from dataclasses import asdict
from hashlib import sha256
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from msgspec import json

from bpmn.feel import Variables, to_json
from bpmn.pictures import to_svg
from orchestrator import clock
from orchestrator.cases import files
from orchestrator.cases.case import Case, lock_case, open_case
from orchestrator.cases.models import Attachment, Download, OfCase
from orchestrator.cases.timeline import Moment, Timeline
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role


def export_case(task: int, actor: Actor, summarise: Callable[[Timeline], str]) -> tuple[str, IO[bytes]]:
    """Its name, and a file to read and close. Only one attachment is in memory at a time."""
    name = record_export(task, actor)
    timeline = Timeline(open_case(task, actor))
    sums = []
    with ZipFile(packed := TemporaryFile(), "w") as archive:

        def add(path: str, content: bytes, method: int = ZIP_DEFLATED) -> None:
            archive.writestr(path, content, method)
            sums.append(f"{sha256(content).hexdigest()}  {path}\n")

        add("summary.html", summarise(timeline).encode())
        add("case.json", json.format(to_json(record_of(timeline, actor))).encode())
        add("process.svg", picture_of(timeline).encode())
        for file in timeline.files:
            add(path_of(file), files.content_of(file), ZIP_STORED)
        archive.writestr("SHA256SUMS", "".join(sums))
    packed.seek(0)
    return name, packed


@transactional
def record_export(task: int, actor: Actor) -> str:
    actor.require(Role.HANDLER, Role.LEAD)
    root = lock_case(task, actor)
    files.record_download(root, actor, Download.Way.EXPORTED, name := f"case-{root}.zip")
    return name


def picture_of(timeline: Timeline) -> str:
    version = timeline.case.version
    return to_svg(version.file, version.content(), version.key, timeline.story.path.marks)


def path_of(file: Attachment) -> str:
    return f"files/{file.id}-{file.name}"


def record_of(timeline: Timeline, actor: Actor) -> Variables:
    def row(added: OfCase, *names: str) -> Variables:
        return {name: getattr(added, name) for name in ("id", "actor", "at", *names)}

    return {
        "exported": {"by": actor.name, "at": clock.now()},
        **heading_of(timeline.case),
        "variables": timeline.case.variables,
        "timeline": [told(moment) for moment in reversed(timeline.moments)],
        "notes": [row(note, "text", "supersedes") for note in timeline.notes],
        "files": [row(file, "name", "size", "sha256") | {"path": path_of(file)} for file in timeline.files],
    }


def heading_of(case: Case) -> Variables:
    root, version = case.task.root, case.version
    about = {"subject": case.subject, "process": version.key, "version": version.number, "state": root.state}
    return {"case": root.id, **about, "started_at": root.started_at, "ended_at": root.ended_at}


def told(moment: Moment) -> Variables:
    return {name: getattr(moment, name) for name in ("kind", "at", "actor", "title", "phrase", "remarks")} | {
        "alerts": [alert.number for alert in moment.alerts],
        "answers": list(map(asdict, moment.answers)),
        "changes": list(map(asdict, moment.changes)),
    }
