"""Jobs and handlers that could take a worker down."""

import sys
from contextlib import suppress

from orchestrator.processes import RetryIncident, StartProcess, apply, leases
from tests.support.diagrams import for_each, process
from tests.support.instances import deploy, leftovers, open_incidents, started
from workers.handlers import Handler
from workers.runner import LEASE, Runner


class Killed(BaseException):
    """Like a worker's death, it lets nothing be reported."""


def one_job(**options):
    return process("p").service_task("work", **options).end("done")


def test_a_job_that_kills_its_worker_every_time_becomes_an_incident_and_its_batch_finishes(rig):
    def work(jobs):
        if any(job.variables["n"] == 2 for job in jobs):
            raise Killed
        return [None] * len(jobs)

    deploy(rig, one_job())
    apply([StartProcess("p", {"n": n}) for n in range(5)])
    for _ in range(10):
        with suppress(Killed):
            while Runner(Handler("work", work, 100)).run_batch():
                pass
        rig.now += LEASE

    assert [run.ended_at() for run in rig.runs("p")] == ["done", "done", None, "done", "done"]
    [incident] = open_incidents()
    assert "never reported" in incident.cause
    rig.serve("work", lambda job: None)
    rig.do(RetryIncident(incident.id))
    assert leftovers() == []


def test_reported_failures_do_not_count_as_deaths(rig):
    rig.serve("work", lambda job: {"attempt": job.attempt} if job.attempt == 9 else 1 / 0)
    run = started(rig, one_job(retries="10"))

    rig.advance(hours=1)

    assert run.variables == {"attempt": 9}


def test_a_handler_that_exits_fails_only_its_job(rig):
    rig.serve("work", lambda job: sys.exit("no licence"))
    run = started(rig, one_job())

    rig.advance(minutes=1)

    assert "no licence" in run.incidents()[0].cause


def test_a_result_that_holds_itself_is_an_incident(rig):
    endless = {}
    endless["again"] = endless
    rig.serve("work", lambda job: endless)

    assert len(started(rig, one_job()).incidents()) == 1


def test_what_a_handler_changes_in_place_reaches_no_other_job_or_attempt(rig):
    def work(job):
        job.variables["notes"].append(job.variables["item"])
        return 1 / 0 if job.attempt == 1 else {"seen": job.variables["notes"]}

    rig.serve("work", work)
    run = started(rig, one_job(loop=for_each("=[1, 2, 3]", output="=seen", into="all")), notes=[])
    rig.advance(minutes=1)

    assert run.variables["all"] == [[1], [2], [3]]


def test_a_claim_takes_fewer_jobs_rather_than_more_memory(rig, monkeypatch):
    monkeypatch.setattr(leases, "SNAPSHOTS_BYTES_MAX", 250_000, raising=False)
    deploy(rig, one_job(loop=for_each("=[1, 2, 3, 4]")))
    apply([StartProcess("p", {"text": str(n) * 100_000}) for n in range(5)])

    claims = [leases.claim("work", "worker", 100, LEASE) for _ in range(2)]

    assert ["".join(job.variables["text"][0] for job in jobs) for jobs in claims] == ["000011112222", "33334444"]
