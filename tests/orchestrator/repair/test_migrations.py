import json
from datetime import timedelta

import pytest

from bpmn.errors import Blocked, Conflict, Rejection
from orchestrator import catalog
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import (
    ClaimTask,
    CompleteJob,
    CompleteTask,
    MigrateInstance,
    MigrationPlan,
    RetryIncident,
    history,
    leases,
)
from orchestrator.processes.models import Job, Task, Timer
from orchestrator.processes.task_commands import SnoozeTask
from orchestrator.processes.task_four_eyes import is_barred
from orchestrator.repair import plans
from tests.support.cases import properties
from tests.support.diagrams import after, message, process
from tests.support.instances import deploy, leftovers, open_task, person, started


def plan_for(rig, run, diagram, files=None, **mapping):
    rig.deploy({f"{diagram.key}.bpmn": diagram.xml()} | (files or {}))
    return MigrationPlan(run.stored().version_id, catalog.current().newest("process", diagram.key).id, mapping)


def migrate(rig, run, diagram, files=None, **mapping):
    rig.do(MigrateInstance(run.id, plan_for(rig, run, diagram, files, **mapping)))


def test_a_timer_that_has_fired_stays_spent_and_the_others_keep_their_due_times(rig):
    def diagram(last):
        timers = [after("PT1H", "remind", interrupting=False).end("reminded"), after("PT4H", "late").end(last)]
        return process("p").user_task("review", boundaries=timers).end("done")

    run = started(rig, diagram("old"))
    rig.advance(hours=2)
    before = list(Timer.objects.values_list("id", "due"))

    migrate(rig, run, diagram("new"))

    assert list(Timer.objects.values_list("id", "due")) == before
    rig.advance(hours=2)
    assert (run.ended_at(), run.path().completed["reminded"]) == ("new", 1)


def test_a_renamed_task_keeps_its_row_and_takes_the_new_form(rig):
    run = started(rig, process("p").user_task("review", due="PT4H").end())
    before = open_task()
    rig.do(ClaimTask(before.id, actor=person("hal")))
    rig.advance(hours=1)
    field = {"type": "textfield", "key": "why", "validate": {"required": True}}
    form = json.dumps({"id": "reasons", "type": "default", "components": [field]}).encode()

    target = process("p").user_task("check", name="Check it", form="reasons", due="PT1H").end("done")
    migrate(rig, run, target, {"reasons.form": form}, review="check")

    task = open_task()
    assert (task.id, task.assignee, task.due, task.element, task.name) == (
        before.id,
        "hal",
        before.due,
        "check",
        "Check it",
    )
    with pytest.raises(Rejection, match="why"):
        rig.do(CompleteTask(task.id, actor=person("hal")))
    rig.do(CompleteTask(task.id, {"why": "so"}, actor=person("hal")))
    assert run.ended_at() == "done"


def test_a_renamed_check_keeps_its_snooze_and_still_bars_who_did_the_renamed_work(rig):
    def diagram(work, check):
        return process("p").user_task(work).add("userTask", check, extensions=properties(fourEyes=work)).end("done")

    run, until = started(rig, diagram("assess", "approve")), rig.now + timedelta(days=1)
    rig.do(CompleteTask(open_task().id, actor=person("ann")))
    rig.do(ClaimTask(open_task().id, actor=person("hal")))
    rig.do(SnoozeTask(open_task().id, until=until, actor=person("hal")))

    migrate(rig, run, diagram("judge", "check"), assess="judge", approve="check")

    task = open_task()
    assert (task.snoozed_until, task.four_eyes, is_barred("ann", task)) == (until, "judge", True)


def test_a_worker_completes_the_job_that_it_held_and_history_stays_on_each_diagram(rig):
    run = started(rig, process("p").task("old").service_task("work").end())
    [job] = leases.claim("work", "w", 1, timedelta(minutes=1))

    migrate(rig, run, process("p").service_task("toil", "work").task("new").end("done"), work="toil")
    assert (Job.objects.get().element, run.waiting_at()) == ("toil", {"toil"})
    rig.do(CompleteJob(job.id, "w", job.attempt))

    first, second = history.legs_in(history.steps_of(run.id), run.stored().version_id)
    assert (first.version, set(first.path.completed), set(first.path.active)) == (
        job.version,
        {"start", "old"},
        {"work"},
    )
    assert (set(second.path.completed), set(second.path.flows)) == ({"toil", "new", "done"}, {"toil-new", "new-done"})


def test_an_incident_stays_and_is_retried_on_the_mended_diagram(rig):
    run = started(rig, process("p").exclusive("choose").when("=amuont > 1").end("done"), amount=2)

    migrate(rig, run, process("p").exclusive("pick").when("=amount > 1").end("done"), choose="pick")
    [incident] = run.incidents()
    rig.do(RetryIncident(incident.id))

    assert (incident.element, run.ended_at(), leftovers()) == ("pick", "done", [])


def test_a_caller_and_what_it_calls_migrate_separately(rig):
    deploy(rig, process("inner").user_task("a").end(), process("outer").call("call", "inner").end("old"))
    outer = rig.start("outer")
    [inner] = rig.runs("inner")

    migrate(rig, inner, process("inner").user_task("b").user_task("c").end(), a="b")
    migrate(rig, outer, process("outer").call("call", "inner").end("new"))
    inner.complete("b")
    inner.complete("c")

    assert (outer.ended_at(), Task.objects.filter(instance=inner.id, state="completed").count()) == ("new", 2)


def test_a_dry_run_lists_the_blockers_of_each_instance_and_migrates_none(rig):
    at_a = started(rig, process("p").user_task("a").user_task("b").end())
    at_b = rig.start("p")
    at_b.complete("a")
    plan = plan_for(rig, at_a, process("p").user_task("a").user_task("c").end())

    found = plans.blockers(plan, [at_a.id, at_b.id, 99], SYSTEM)

    assert found == {
        at_b.id: ["it is at b, which is not mapped to an element of the new version"],
        99: ["there is no instance 99"],
    }
    assert at_a.stored().version_id == plan.source
    assert "b" in [element.id for element in plans.compare(plan).removed]
    rig.do(MigrateInstance(at_a.id, plan))
    with pytest.raises(Conflict, match="is on version 2"):
        rig.do(MigrateInstance(at_a.id, plan))
    with pytest.raises(Blocked, match="no element 'd'"):
        plans.compare(MigrationPlan(plan.source, plan.target, {"b": "d"}))


def test_a_migration_to_another_process_does_not_give_a_key_two_instances(rig):
    deploy(rig, process("p", message("one")).user_task("a").end())
    run = rig.send("one", "k")
    plan = plan_for(rig, run, process("q", message("two")).user_task("a").end())
    rival = rig.send("two", "k")

    with pytest.raises(Blocked, match="active instance for the key"):
        rig.do(MigrateInstance(run.id, plan))
    rival.complete("a")
    rig.do(MigrateInstance(run.id, plan))

    assert run.stored().process == "q"
