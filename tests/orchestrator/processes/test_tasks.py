import json
from functools import partial

import pytest

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from bpmn.forms import InvalidAnswers
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, access, apply, history
from tests.support.diagrams import process
from tests.support.instances import at_once, open_task, person, started

ANN, BOB, ADMIN = person("ann"), person("bob"), person("ada", Role.ADMIN)
FORM = {
    "id": "f",
    "type": "default",
    "components": [{"type": "textfield", "key": "why", "validate": {"required": True}}],
}


def review(rig, **options):
    return started(rig, process("p").user_task("review", **options).end("done"), limit=10)


@pytest.mark.parametrize(
    ("assignment", "allowed"),
    [
        ({}, {"ann", "bob", "ada"}),
        ({"groups": "fraud"}, {"bob", "ada"}),
        ({"users": "ann"}, {"ann", "ada"}),
        ({"assignee": "pat", "groups": "fraud"}, {"pat", "ada"}),
    ],
)
def test_a_task_is_open_to_those_whom_the_diagram_names(rig, assignment, allowed):
    review(rig, **assignment)
    people = [ANN, person("bob", groups=["fraud"]), ADMIN, person("pat", Role.PARTY), person("dee", Role.DESIGNER)]

    assert {each.name for each in people if access.workable_by(each).exists()} == allowed
    for outsider in (each for each in people if each.name not in allowed):
        with pytest.raises(Rejection):
            rig.do(CompleteTask(open_task().id, actor=outsider))


def test_of_several_who_claim_at_once_exactly_one_gets_it(rig):
    review(rig)
    task = open_task().id

    results = at_once(*[partial(apply, [ClaimTask(task, actor=person(f"user{n}"))]) for n in range(5)])

    assert [f"user{n}" for n, [result] in enumerate(results) if result is None] == [open_task().assignee]
    assert sum(isinstance(result, Conflict) for [result] in results) == 4


def test_a_task_that_was_reassigned_refuses_its_first_assignee_and_history_names_the_real_actor(rig):
    run = review(rig)
    task = open_task().id
    rig.do(ClaimTask(task, actor=ANN))
    rig.do(AssignTask(task, "bob", actor=ADMIN))

    with pytest.raises(Conflict, match="assigned to bob"):
        rig.do(CompleteTask(task, actor=ANN))
    rig.do(CompleteTask(task, actor=ADMIN))

    actions = [(step.actor, step.action) for step in history.steps_of(run.id)[1:]]
    assert actions == [("ann", "ClaimTask"), ("ada", "AssignTask"), ("ada", "CompleteTask")]


def test_a_handler_may_not_claim_for_a_stranger(rig):
    review(rig)

    with pytest.raises(Forbidden):
        rig.do(ClaimTask(open_task().id, "bob", actor=ANN))


def test_a_double_submit_counts_once_and_only_its_completer_still_sees_the_task(rig):
    review(rig)
    submit = CompleteTask(open_task().id, actor=ANN)

    first, second = apply([submit, submit])

    assert (first, type(second), str(second)) == (None, NotFound, "this task has been completed by ann")
    assert (access.visible_to(ANN).count(), access.visible_to(BOB).count()) == (1, 0)


def test_a_handler_sets_only_valid_fields_of_the_form(rig):
    rig.deploy({"f.form": json.dumps(FORM).encode()})
    run = review(rig, form="f")

    with pytest.raises(InvalidAnswers):
        rig.do(CompleteTask(open_task().id, {}, actor=ANN))
    rig.do(CompleteTask(open_task().id, {"why": "fine", "limit": 999}, actor=ANN))

    assert run.variables == {"limit": 10, "why": "fine"}


def test_a_task_whose_form_is_missing_cannot_be_completed_by_a_handler(rig):
    review(rig, form="f")

    with pytest.raises(Rejection, match="needs the form 'f'"):
        rig.do(CompleteTask(open_task().id, actor=ANN))
