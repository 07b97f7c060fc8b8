"""All that has happened to a case, in one list."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from bpmn.forms.form import as_list
from orchestrator.cases import files, notes
from orchestrator.cases.answers import Answer, answers_to
from orchestrator.cases.case import SHOWN_AS_ALERTS, Case, Mark
from orchestrator.cases.models import Attachment, Download, Note
from orchestrator.processes.alerts import Alert
from orchestrator.processes.models import Task
from orchestrator.processes.narration import TOLD, Change, Entry, Story, story_of
from orchestrator.processes.task_four_eyes import checked_by
from orchestrator.processes.tasks import deployed_form

MOMENTS_SHOWN = 100
ALERTS_OF_A_LONG_ONE = 10
OF_THE_TASK = ("assignee", *TOLD.values())


@dataclass(frozen=True)
class Moment:
    kind: str
    """One of alert, step, answer, note, file and download."""
    at: datetime
    actor: str | None
    title: str
    phrase: str
    mark: Mark = field(default_factory=Mark)
    """What a page must have come to, to have shown it."""
    submitted_task: int = 0
    alerts: list[Alert] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def is_after(self, seen: Mark) -> bool:
        return any(mine > theirs for mine, theirs in zip(self.mark, seen, strict=True))

    @property
    def is_evidence(self) -> bool:
        return self.kind not in ("step", "download") or any(c.name not in OF_THE_TASK for c in self.changes)


@dataclass(frozen=True)
class Timeline:
    case: Case

    @property
    def is_long(self) -> bool:
        """Told without reading it."""
        return self.case.task.alert_total >= ALERTS_OF_A_LONG_ONE

    @cached_property
    def story(self) -> Story:
        return story_of(self.case.task.instance)

    @cached_property
    def notes(self) -> list[Note]:
        return notes.notes_of(self.case.task.root_id)

    @cached_property
    def files(self) -> list[Attachment]:
        return files.files_of(self.case.task.root_id)

    @cached_property
    def moments(self) -> list[Moment]:
        """The latest first."""
        found = [*self._steps(), *self._notes(), *self._files(), *self._downloads()]
        return sorted(found, key=lambda moment: moment.at)[::-1]

    def news(self, seen: Mark, user: str) -> list[Moment]:
        """What others have brought to the case since a page was opened."""
        if seen == self.case.mark:
            return []
        return [m for m in self.moments if m.is_after(seen) and m.is_evidence and m.actor != user]

    @property
    def proposal(self) -> Moment | None:
        """What a four-eyes task checks: the latest answers to a task that it names."""
        if not self.case.task.four_eyes:
            return None
        checked = {task.id for task in checked_by(self.case.task)}
        return next((moment for moment in self.moments if moment.submitted_task in checked), None)

    def evidence_after(self, earlier: Moment) -> list[Moment]:
        later = self.moments[: self.moments.index(earlier)]
        return [moment for moment in later if moment.is_evidence]

    def _steps(self) -> Iterator[Moment]:
        done = Task.objects.filter(root=self.case.task.root_id).exclude(completed_by=None)
        tasks = {task.id: task for task in done.select_related("instance").defer("instance__snapshot")}
        for entry in reversed(self.story.latest(len(self.story.steps))):
            yield self._step(entry, tasks.get(entry.submitted_task))

    def _step(self, entry: Entry, task: Task | None) -> Moment:
        form = task and deployed_form(self.case.deployed, task)
        alerts = [alert for change in entry.changes if change.name == "alerts" for alert in added_by(change)]
        changes = [change for change in entry.changes if change.name not in SHOWN_AS_ALERTS]
        if form or alerts or entry.step == self.story.steps[0].id:
            # First values are told already: as answers, alerts, or the facts of the case.
            changes = [change for change in changes if change.before is not None]
        return Moment(
            "alert" if alerts else "answer" if task else "step",
            entry.at,
            entry.actor,
            entry.element or entry.phrase,
            entry.phrase if entry.element else "",
            Mark(step=entry.step),
            submitted_task=entry.submitted_task,
            alerts=alerts,
            answers=answers_to(form, entry.variables) if form else [],
            changes=changes,
            remarks=entry.remarks,
        )

    def _notes(self) -> Iterator[Moment]:
        texts = {note.id: note.text for note in self.notes}
        for note in self.notes:
            told = ("note", note.at, note.actor, "Note")
            if note.supersedes in texts:
                change = Change("note", texts[note.supersedes], note.text)
                yield Moment(*told, "Corrected", Mark(note=note.id), changes=[change])
            else:
                yield Moment(*told, "Written", Mark(note=note.id), remarks=[note.text])

    def _files(self) -> Iterator[Moment]:
        for file in self.files:
            yield Moment("file", file.at, file.actor, file.name, "Attached", Mark(file=file.id))

    def _downloads(self) -> Iterator[Moment]:
        for download in Download.objects.filter(root=self.case.task.root_id).order_by("id"):
            yield Moment("download", download.at, download.actor, download.name, download.way.capitalize())


def added_by(change: Change) -> list[Alert]:
    known = len(as_list(change.before))
    return [Alert(n, content, closed=False) for n, content in enumerate(as_list(change.after)[known:], known + 1)]
