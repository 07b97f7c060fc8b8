import pytest

from bpmn.engine.commands import CancelElement, SetVariables, StartAfter, StartBefore
from bpmn.errors import Blocked, Conflict, Forbidden
from orchestrator.audit.log import entries
from orchestrator.people import accounts
from orchestrator.people.actors import Role
from orchestrator.processes import RepairInstance, history
from orchestrator.processes.models import Step
from orchestrator.processes.repairing import VariableChange
from orchestrator.repair.staging import preview, stage_of
from tests.support.diagrams import after, process
from tests.support.instances import deploy, leftovers, open_task, person, started

ADA = person("ada", Role.ADMIN)
CHANGES = SetVariables({"amount": 42}, removed=("typo",)), CancelElement("enter"), StartAfter("enter")


def claim():
    return process("claim").user_task("enter").user_task("review", on_timeout=after("PT1H", "late").end()).end("paid")


def test_a_dry_run_gives_the_difference_that_applying_makes_and_changes_nothing(rig):
    run = started(rig, claim(), amount=4200, typo=1)
    repair = RepairInstance(run.id, CHANGES, actor=ADA, reason="cents")

    difference = preview(repair)

    assert (run.waiting_at(), Step.objects.count(), list(entries(actor="ada"))) == ({"enter"}, 1, [])
    assert difference.variables == [
        VariableChange(0, "amount", "changed", 4200, 42),
        VariableChange(0, "typo", "removed", 1, None),
    ]
    assert [each.element for each in difference.cancelled + difference.waits] == ["enter", "late", "review"]
    assert rig.do(repair) == difference
    assert (run.variables, open_task().element) == ({"amount": 42}, "review")


def test_a_repair_is_audited_with_who_why_and_the_exact_change(rig):
    run = started(rig, claim(), amount=4200)

    rig.do(RepairInstance(run.id, CHANGES, actor=ADA, reason="cents"))

    step = history.steps_of(run.id)[-1]
    assert (step.actor, step.facts[0].details) == (
        "ada",
        {
            "reason": "cents",
            "moves": [{"move": "CancelElement", "element": "enter"}, {"move": "StartAfter", "element": "enter"}],
            "variables": [{"scope": 0, "name": "amount", "kind": "changed", "before": 4200, "after": 42}],
        },
    )
    assert [(e.action, e.subject) for e in entries(actor="ada", text="CENTS")] == [("RepairInstance", "instance 1")]


def test_a_repair_is_refused_if_the_instance_has_moved_or_the_actor_may_not(rig):
    run = started(rig, claim())
    stage = stage_of(run.stored())
    run.complete("enter")

    assert [each.element for each in stage.positions] == ["enter"]
    with pytest.raises(Conflict, match="has moved"):
        rig.do(RepairInstance(run.id, CHANGES, stage.mark))
    with pytest.raises(Forbidden):
        rig.do(RepairInstance(run.id, CHANGES, actor=person("hal")))


def test_a_refused_move_takes_its_variable_edits_with_it(rig):
    diagram = process("p").parallel("fork").user_task("a").parallel("join").end().at("fork").user_task("b").to("join")
    run = started(rig, diagram, amount=1)

    with pytest.raises(Blocked, match="could not finish"):
        rig.do(RepairInstance(run.id, (SetVariables({"amount": 2}), CancelElement("a"))))

    assert (run.variables, run.waiting_at(), len(leftovers())) == ({"amount": 1}, {"a", "b"}, 2)


def test_a_called_instance_is_repaired_by_its_own_id(rig):
    deploy(rig, claim(), process("outer").call("call", "claim").end("done"))
    outer = rig.start("outer")
    [inner] = rig.runs("claim")

    rig.do(RepairInstance(inner.id, (SetVariables({"own": 1}), CancelElement("enter"), StartBefore("review"))))

    assert (inner.waiting_at(), inner.variables, outer.variables) == ({"review"}, {"own": 1}, {})
    inner.complete("review")
    assert (outer.ended_at(), leftovers()) == ("done", [])


def test_changes_to_users_and_tokens_are_audited_without_the_token(sqlite):
    user = accounts.ensure_user("hal", ["handler"], by=ADA)
    accounts.ensure_user("hal", ["handler"], by=ADA)
    accounts.ensure_user("hal", ["lead"], by=ADA)
    token = accounts.issue_token(user, ADA)
    accounts.revoke_token(token, by=ADA)
    accounts.set_active("hal", False, ADA)

    log = list(entries(actor="ada"))[::-1]
    assert [entry.action for entry in log] == [
        "CreateUser",
        "ChangeUser",
        "IssueToken",
        "RevokeToken",
        "DeactivateUser",
    ]
    assert [log[1].details[when]["roles"] for when in ("before", "after")] == [["handler"], ["lead"]]
    assert token not in str([entry.details for entry in log])
