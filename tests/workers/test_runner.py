from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest

from bpmn.errors import Conflict, Rejection
from orchestrator.processes import CancelInstance, CompleteJob, RetryIncident, StartProcess, apply, apply_one, leases
from orchestrator.processes.models import Job
from tests.support.diagrams import error, for_each, on, process
from tests.support.instances import at_once, deploy, leftovers, started
from tests.support.servers import wait_until
from workers import BpmnError, runner
from workers.handlers import Handler
from workers.rig import Rig
from workers.runner import LEASE, Runner


def one_job(**options):
    return process("p").service_task("work", **options).end("done")


def test_a_handler_sees_the_variables_and_its_floats_come_back_as_decimals(rig):
    rig.serve("work", lambda job: {"seen": [job.variables["n"], job.variables["colour"], job.business_key], "p": 0.7})

    run = started(rig, one_job(headers={"colour": "red"}), business_key="k", n=1)

    assert run.variables == {"n": 1, "seen": [1, "red", "k"], "p": Decimal("0.7")}
    assert leftovers() == []


def test_a_failing_job_backs_off_becomes_an_incident_and_can_be_retried(rig):
    began, calls = rig.now, []

    def flaky(job):
        calls.append(((rig.now - began).total_seconds(), job.key))
        if len(calls) <= 3:
            raise ConnectionError("the bank is\0 down")

    rig.serve("work", flaky)
    run = started(rig, one_job())
    rig.advance(minutes=1)
    [incident] = run.incidents()
    rig.do(RetryIncident(incident.id))

    assert (incident.element, incident.cause) == ("work", "ConnectionError: the bank is down")
    assert [seconds for seconds, _ in calls] == [0, 2, 6, 60]
    assert len({key for _, key in calls}) == 1
    assert (run.ended_at(), leftovers()) == ("done", [])


def refuse(job):
    raise Rejection("no such card")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (refuse, "no such card"),
        (lambda job: "yes", "must return a dict"),
        (lambda job: {"x": object()}, "found object"),
        (lambda job: {"x": "y" * 5_000_000}, "its result was refused"),
    ],
)
def test_what_another_attempt_would_not_mend_is_an_incident_at_once(rig, function, cause):
    rig.serve("work", function)

    [incident] = started(rig, one_job()).incidents()

    assert cause in incident.cause


def test_cancelling_an_instance_resolves_its_job_s_incident(rig):
    rig.serve("work", refuse)

    rig.do(CancelInstance(started(rig, one_job()).id))

    assert leftovers() == []


def test_a_bpmn_error_takes_the_error_path(rig):
    def block(job):
        raise BpmnError("CLOSED", variables={"since": 2020})

    rig.serve("work", block)

    run = started(rig, one_job(boundaries=[on(error("CLOSED")).end("closed")]))

    assert (run.ended_at(), run.variables["since"]) == ("closed", 2020)


def test_one_bad_job_does_not_keep_its_batch_from_finishing(rig):
    sizes = []

    def divide(jobs):
        sizes.append(len(jobs))
        return [{"share": 6 // job.variables["n"]} for job in jobs]

    rig.serve("work", divide, batch=100)
    deploy(rig, one_job())
    apply([StartProcess("p", {"n": n}) for n in (1, 0, 3)])

    rig.advance(seconds=1)
    rig.advance(minutes=1)

    assert sizes[0] == 3
    assert [(run.variables.get("share"), len(run.incidents())) for run in rig.runs("p")] == [(6, 0), (None, 1), (2, 0)]


def test_the_items_of_a_multi_instance_keep_their_order_through_a_retry(rig):
    def double(job):
        if job.variables["item"] == 1 and job.attempt == 1:
            raise TimeoutError
        return {"twice": 2 * job.variables["item"]}

    rig.serve("work", double)
    run = started(rig, one_job(loop=for_each("=[1, 2, 3]", output="=twice", into="results")))
    rig.advance(minutes=1)

    assert run.variables["results"] == [2, 4, 6]


def test_when_a_job_outlives_its_lease_only_the_later_claim_counts(rig):
    run = started(rig, one_job())
    [slow] = leases.claim("work", "worker", 1, LEASE)
    assert leases.claim("work", "worker", 1, LEASE) == []
    rig.now += LEASE
    [fresh] = leases.claim("work", "worker", 1, LEASE)

    with pytest.raises(Conflict):
        apply_one(CompleteJob(slow.id, "worker", slow.attempt, variables={"by": "slow"}))
    apply_one(CompleteJob(fresh.id, "worker", fresh.attempt, variables={"by": "fresh"}))

    assert run.variables == {"by": "fresh"}


def test_workers_that_claim_at_once_never_share_a_job(database):
    deploy(Rig(), one_job())
    apply([StartProcess("p")] * 40)

    claims = at_once(*[partial(leases.claim, "work", f"worker{n}", 10, LEASE) for n in range(4)])

    assert sorted(job.id for jobs in claims for job in jobs) == sorted(Job.objects.values_list("id", flat=True))


def test_a_slow_handler_keeps_its_lease(database, monkeypatch):
    monkeypatch.setattr(runner, "LEASE", timedelta(seconds=0.3))
    run = started(Rig(), one_job())

    def slow(job):
        first = Job.objects.get().available_at
        wait_until(lambda: Job.objects.get().available_at > first + 2 * runner.LEASE, "renewals")
        return {"attempt": Job.objects.get().attempt}

    Runner(Handler("work", slow, None)).run_batch()

    assert run.variables == {"attempt": 1}


def test_two_workers_that_finish_one_job_both_carry_on(rig):
    run = started(rig, one_job())

    def slow(job):
        rig.now += LEASE
        Runner(Handler("work", lambda job: {"by": "fresh"}, None)).run_batch()
        return {"by": "slow"}

    assert Runner(Handler("work", slow, None)).run_batch() == 1
    assert (run.variables, leftovers()) == ({"by": "fresh"}, [])
