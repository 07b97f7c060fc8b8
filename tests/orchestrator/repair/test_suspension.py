from datetime import timedelta

import pytest

from bpmn.engine.commands import CancelElement, StartBefore
from bpmn.errors import Conflict
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import (
    CancelInstance,
    ClaimTask,
    CompleteJob,
    Correlate,
    FailJob,
    RepairInstance,
    RetryIncident,
    SendSignal,
    SuspendInstance,
    leases,
    standing,
)
from orchestrator.processes.models import ExpiredMessage, Instance
from orchestrator.repair.switches import suspend_process
from orchestrator.repair.working import work_on_batches
from tests.support.diagrams import after, message, process, signal, timer
from tests.support.instances import deploy, leftovers, open_task, person, started

LEASE = timedelta(minutes=1)


def suspended(rig, diagram, key=""):
    deploy(rig, diagram)
    run = rig.start(diagram.key, key)
    rig.do(SuspendInstance(run.id))
    return run


def test_no_job_is_handed_out_and_no_timer_fires_until_it_is_resumed(rig):
    diagram = process("p").parallel("fork").service_task("work").end()
    run = suspended(rig, diagram.at("fork").catch("wait", timer("PT1H")).user_task("after").end())

    rig.advance(hours=5)
    assert (leases.claim("work", "w", 1, LEASE), leases.topics_with_work()) == ([], set())
    assert [reason.text for reason in standing.reasons_of(run.stored())] == ["(system) has suspended it"]
    assert run.waiting_at() == {"work", "wait"}
    rig.do(SuspendInstance(run.id, False))

    assert (run.waiting_at(), len(leases.claim("work", "w", 1, LEASE))) == ({"work", "after"}, 1)


def test_a_timer_and_a_lease_keep_their_times_across_a_short_suspension(rig):
    run = started(rig, process("p").service_task("work", on_timeout=after("PT1H").end("late")).end())
    leases.claim("work", "w", 1, LEASE)

    rig.do(SuspendInstance(run.id))
    rig.do(SuspendInstance(run.id, False))

    assert leases.claim("work", "other", 1, LEASE) == []
    rig.advance(minutes=59)
    assert run.ended_at() is None
    rig.advance(minutes=1)
    assert run.ended_at() == "late"


def suspended_at_work(rig):
    run = started(rig, process("p").service_task("pay").end("paid"))
    [job] = leases.claim("pay", "w", 1, LEASE)
    rig.do(SuspendInstance(run.id))
    return run, job


def test_work_that_is_finished_meanwhile_is_kept_and_not_done_again(rig):
    run, job = suspended_at_work(rig)

    with pytest.raises(Conflict, match="not held by"):
        rig.do(CompleteJob(job.id, "other"))
    rig.do(CompleteJob(job.id, "w", variables={"receipt": 7}))
    with pytest.raises(Conflict, match="has been reported"):
        rig.do(FailJob(job.id, "w", error="late"))
    rig.advance(hours=1)
    assert (run.waiting_at(), run.variables) == ({"pay"}, {})
    rig.do(SuspendInstance(run.id, False))

    assert (run.ended_at(), run.variables, leftovers()) == ("paid", {"receipt": 7}, [])


def test_a_failure_meanwhile_counts_and_its_retry_waits_for_the_resumption(rig):
    run, job = suspended_at_work(rig)

    rig.do(FailJob(job.id, "w", error="no answer"))
    rig.advance(seconds=10)
    assert leases.claim("pay", "w", 1, LEASE) == []
    rig.do(SuspendInstance(run.id, False))

    assert len(leases.claim("pay", "w", 1, LEASE)) == 1


def test_a_worker_that_is_still_at_it_keeps_its_lease(rig):
    run, job = suspended_at_work(rig)

    rig.advance(hours=1)
    leases.renew([job.id], "w", LEASE)
    rig.do(SuspendInstance(run.id, False))

    assert leases.claim("pay", "other", 1, LEASE) == []


def test_a_suspended_process_is_started_by_neither_a_call_nor_a_signal(rig):
    deploy(rig, process("inner").end(), process("alarm", signal("go")).end())
    for key in ("inner", "alarm"):
        suspend_process(key, True, SYSTEM)

    rig.do(SendSignal("go"))
    run = started(rig, process("p").call("call", "inner").end("done"))
    assert rig.runs("inner") == rig.runs("alarm") == []
    [incident] = run.incidents()
    assert "the process inner is suspended" in incident.cause
    suspend_process("inner", False, SYSTEM)
    rig.do(RetryIncident(incident.id))

    assert run.ended_at() == "done"


def test_a_task_of_a_called_instance_cannot_be_worked(rig):
    deploy(rig, process("inner").user_task("review").end())
    run = suspended(rig, process("p").call("call", "inner").end("done"))

    assert Instance.objects.filter(suspended=True).count() == 2
    with pytest.raises(Conflict, match="suspended"):
        rig.do(ClaimTask(open_task().id, actor=person("hal")))
    rig.do(SuspendInstance(rig.runs("inner")[0].id, False))
    run.complete("review")
    assert run.ended_at() == "done"


def test_messages_are_kept_past_their_time_and_come_in_order_on_resuming(rig):
    run = suspended(rig, process("p").catch("one", message("paid")).catch("two", message("paid")).end("done"), "k")

    assert [rig.send("paid", "k", n=n) for n in (1, 2)] == [None, None]
    for _ in range(3):
        rig.advance(hours=2)
    rig.now += timedelta(hours=2)
    rig.do(SuspendInstance(run.id, False))

    assert (run.ended_at(), run.variables, ExpiredMessage.objects.count()) == ("done", {"n": 2}, 0)


@pytest.mark.parametrize(
    ("event", "sending"),
    [(signal("go"), SendSignal("go", {"n": 1})), (message("go"), Correlate("go", {"n": 1}, to_all=True))],
)
def test_a_broadcast_is_delivered_on_resuming(rig, event, sending):
    run = suspended(rig, process("p").catch("wait", event).end("done"))

    rig.do(sending)
    assert run.waiting_at() == {"wait"}
    rig.do(SuspendInstance(run.id, False))

    assert (run.ended_at(), run.variables) == ("done", {"n": 1})


def test_what_a_repair_or_a_retry_starts_in_a_suspended_instance_rests_too(rig):
    rig.serve("fails", lambda job: 1 / 0)
    run = started(rig, process("p").service_task("fails", retries=1).service_task("work").end())
    rig.do(SuspendInstance(run.id))

    rig.do(RetryIncident(run.incidents()[0].id))
    assert (run.incidents(), leases.topics_with_work()) == ([], set())
    rig.do(RepairInstance(run.id, (CancelElement("fails"), StartBefore("work"))))
    assert (run.waiting_at(), leases.topics_with_work()) == ({"work"}, set())
    rig.do(CancelInstance(run.id))

    assert (run.stored().suspended, leftovers()) == (False, [])


def test_a_suspended_process_starts_nothing_and_catches_up_on_resuming(rig):
    deploy(
        rig,
        process("order", message("ordered")).user_task("pack").end(),
        process("report", timer(cycle="R/PT1H")).end(),
    )
    running = rig.send("ordered", "a")
    for key in ("order", "report"):
        suspend_process(key, True, SYSTEM, with_instances=True)
    work_on_batches()

    assert (rig.send("ordered", "b"), running.stored().suspended) == (None, True)
    with pytest.raises(Conflict, match="the process order is suspended"):
        rig.start("order")
    rig.advance(hours=3)
    assert rig.runs("report") == []
    for key in ("order", "report"):
        suspend_process(key, False, SYSTEM, with_instances=True)
    rig.advance(seconds=1)

    assert (len(rig.runs("order")), len(rig.runs("report")), running.stored().suspended) == (2, 1, False)
