import shutil
from datetime import timedelta

import pytest

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from orchestrator.cases import files, models, notes, working
from orchestrator.cases.case import open_case
from orchestrator.cases.drafts import Saving, save_draft
from orchestrator.cases.timeline import Timeline
from orchestrator.database import copying
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import AssignTask, ClaimTask, SetVariables
from orchestrator.processes.models.links import Link
from orchestrator.processes.task_commands import SnoozeTask
from orchestrator.processes.tasks import NewEvidence
from orchestrator.solutions.removing import remove
from tests.support.cases import assessment, task_of
from tests.support.instances import person

ANN, BOB = person("ann"), person("bob")
TABLES = (models.Draft, models.Note, models.Attachment, models.AttachmentContent, models.Download, Link)


@pytest.fixture
def run(rig):
    rig.deploy(assessment(links="payee"))
    return rig.start("assessment", "L1", limit=1000, payee="DE02")


@pytest.fixture
def task(run):
    return task_of("L1")


def test_a_note_is_superseded_once_by_its_author_and_never_lost(run, task):
    first = notes.add_note(task, ANN, "Rang him")
    with pytest.raises(Forbidden):
        notes.add_note(task, BOB, "No", first.id)
    with pytest.raises(Rejection, match="needs some text"):
        notes.add_note(task, ANN, " \n", first.id)

    notes.add_note(task, ANN, "Rang her", first.id)

    with pytest.raises(Conflict):
        notes.add_note(task, ANN, "Rang them", first.id)
    assert [note.text for note in notes.notes_of(run.id)] == ["Rang him", "Rang her"]
    assert [note.text for note in notes.standing(notes.notes_of(run.id))] == ["Rang her"]


def test_the_timeline_has_everything_with_its_actor_and_what_it_was_before(rig, run, task):
    for action in (
        lambda: rig.do(ClaimTask(task, actor=ANN)),
        lambda: notes.add_note(task, ANN, "Rang her", notes.add_note(task, ANN, "Rang him").id),
        lambda: files.hand_out(task, ANN, files.attach(task, ANN, "pay.txt", b"1").id),
        lambda: rig.do(SetVariables(run.id, {"limit": 500})),
        lambda: rig.do(SnoozeTask(task, rig.now + timedelta(hours=1), actor=ANN)),
        lambda: rig.do(AssignTask(task, "bob")),
        lambda: working.submit(task, BOB, {"outcome": "grant", "why": "Sound"}, open_case(task, BOB).mark),
    ):
        rig.advance(minutes=1)
        action()

    last, *moments, _ = Timeline(open_case(task, BOB)).moments

    assert (last.actor, {a.label: a.value for a in last.answers}) == ("bob", {"Outcome": "Grant", "Why": "Sound"})
    assert [(m.actor, m.phrase or m.title, *((c.before, c.after) for c in m.changes)) for m in moments[::-1]] == [
        ("ann", "Claimed", ("nobody", "ann")),
        ("ann", "Written"),
        ("ann", "Corrected", ("Rang him", "Rang her")),
        ("ann", "Attached"),
        ("ann", "Downloaded"),
        (None, "Variables set", (1000, 500)),
        ("ann", "Snoozed", (None, rig.now + timedelta(minutes=58))),
        (None, "Assigned to bob", ("ann", "bob")),
    ]


@pytest.mark.parametrize("news", ["note", "file", "variable"])
def test_a_checker_must_see_what_is_newer_than_their_page(rig, run, task, news):
    working.submit(task, ANN, {"outcome": "grant"})
    opened = open_case(task_of("L1"), BOB)
    rig.advance(minutes=1)
    {
        "note": lambda: notes.add_note(task, ANN, "Second thoughts"),
        "file": lambda: files.attach(task, ANN, "debts.txt", b"1"),
        "variable": lambda: rig.do(SetVariables(run.id, {"payee": "XX99"})),
    }[news]()

    with pytest.raises(NewEvidence):
        working.submit(opened.task.id, BOB, {}, opened.mark)

    timeline = Timeline(open_case(opened.task.id, BOB))
    assert (timeline.proposal.actor, timeline.proposal.answers[0].value) == ("ann", "Grant")
    assert timeline.evidence_after(timeline.proposal) == timeline.news(opened.mark, "bob") != []
    working.submit(opened.task.id, BOB, {}, timeline.case.mark)
    assert run.ended_at() == "done"


def test_a_backup_holds_all_that_was_added_and_erasing_the_case_leaves_none(run, task, tmp_path, casewright_template):
    content = bytes(range(256))
    file = files.hand_out(task, ANN, files.attach(task, ANN, "scan.bin", content).id)
    notes.add_note(task, ANN, "Rang her")
    save_draft(task, ANN, Saving({"why": "Sound"}, "a", 1))

    copying.back_up(tmp_path / "backup")
    remove(run.stored().revision, SYSTEM, cascade=True)

    assert [table for table in TABLES if table.objects.exists()] == []
    with pytest.raises(NotFound):
        notes.add_note(task, ANN, "Too late")
    with using(embedded_database(shutil.copy(casewright_template, tmp_path / "restored.sqlite3"))):
        copying.restore(tmp_path / "backup")
        assert [table.objects.count() for table in TABLES] == [1] * len(TABLES)
        assert files.content_of(files.hand_out(task, ANN, file.id)) == content
