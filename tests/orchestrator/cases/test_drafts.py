from dataclasses import replace

import pytest

from bpmn.errors import Conflict, NotFound, TooLarge
from orchestrator import catalog
from orchestrator.cases import drafts, working
from orchestrator.cases.case import open_case
from orchestrator.cases.drafts import Difference, DraftConflict, Saving, save_draft
from orchestrator.cases.models import Draft
from orchestrator.cases.timeline import Timeline
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, MigrateInstance, MigrationPlan, SetVariables
from orchestrator.processes.narration import Change
from tests.support.cases import assessment, form_file, task_of
from tests.support.diagrams import process
from tests.support.instances import at_once, person

ANN, BOB = person("ann"), person("bob")
LOAN = {"sum": 900, "purpose": "A car"}


@pytest.fixture
def task(rig):
    rig.deploy(assessment())
    rig.start("assessment", "L1", loan=LOAN, limit=1000)
    return task_of("L1")


def form_for(task, actor):
    return drafts.with_draft(open_case(task, actor), drafts.draft_of(task, actor))


def test_an_invalid_draft_goes_with_its_task_to_a_colleague_but_not_to_a_party(rig, task):
    save_draft(task, ANN, Saving({"loan": {"sum": 5000}, "why": "Half a thou"}, "a", 1))

    rig.do(AssignTask(task, "bob"))
    assert form_for(task, BOB) == {"loan": {"sum": 5000, "purpose": "A car"}, "limit": 1000, "why": "Half a thou"}
    with pytest.raises(Conflict, match="bob"):
        save_draft(task, ANN, Saving({"why": "Late"}, "a", 2))

    rig.do(AssignTask(task, "pat"))
    assert form_for(task, person("pat", Role.PARTY)) == {"loan": LOAN, "limit": 1000}


def test_a_draft_hides_no_value_that_was_left_alone_or_cannot_be_edited(rig, task):
    save_draft(task, ANN, Saving({"loan": {"sum": 900, "purpose": "Other"}, "limit": 9, "why": "Fine"}, "a", 1))

    rig.do(SetVariables(rig.runs("assessment")[0].id, {"loan": LOAN | {"sum": 800}}))

    assert form_for(task, ANN) == {"loan": LOAN | {"sum": 800}, "limit": 1000, "why": "Fine"}


def test_another_windows_draft_is_replaced_only_once_it_has_been_shown(task):
    save_draft(task, BOB, Saving({"outcome": "refuse", "loan": LOAN}, "b", 1))
    ours = Saving({"outcome": "grant", "loan": LOAN}, "a", 1)

    with pytest.raises(DraftConflict, match="bob") as conflict:
        save_draft(task, ANN, ours)
    assert conflict.value.differences == [Difference("Outcome", "Refuse")]

    save_draft(task, ANN, replace(ours, replaces=conflict.value.draft.version))
    assert form_for(task, BOB)["outcome"] == "grant"


def test_saves_that_overtake_each_other_leave_the_latest(task):
    at_once(*(lambda n=n: save_draft(task, ANN, Saving({"why": "x" * n}, "a", n)) for n in range(4, 0, -1)))

    assert form_for(task, ANN)["why"] == "xxxx"


def test_a_draft_has_a_limit_and_ends_with_the_submit(task, settings):
    save_draft(task, ANN, Saving({"why": "Short"}, "a", 1))
    settings.LIMITS = replace(settings.LIMITS, variables_bytes=10_000)
    with pytest.raises(TooLarge):
        save_draft(task, ANN, Saving({"why": "x" * 10_000}, "a", 2))

    assert sorted(at_once(*[lambda: working.submit(task, ANN, {"outcome": "grant"})] * 2)) == [False, True]

    with pytest.raises(NotFound, match="completed by ann"):
        save_draft(task, ANN, Saving({"why": "Late"}, "a", 3))
    assert not Draft.objects.exists()


def test_a_draft_outlasts_a_migration_in_the_fields_that_are_left(rig, task):
    save_draft(task, ANN, Saving({"outcome": "grant", "why": "Sound"}, "a", 1))
    [run] = rig.runs("assessment")
    renamed = process("assessment").user_task("judge", form="judging").end()
    rig.deploy({"assessment.bpmn": renamed.xml()} | form_file("judging", {"type": "textarea", "key": "why"}))
    target = catalog.current().newest("process", "assessment")

    rig.do(MigrateInstance(run.id, MigrationPlan(run.stored().version_id, target.id, {"assess": "judge"})))

    assert form_for(task, ANN) == {"why": "Sound"}
    migrated = Timeline(open_case(task, ANN)).moments[0]
    assert (migrated.title, migrated.changes) == ("Migrated", [Change("version", 1, 2)])
