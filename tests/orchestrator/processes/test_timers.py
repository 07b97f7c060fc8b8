from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

from bpmn import engine
from orchestrator.processes import MoveTimer, RetryIncident, apply, due
from orchestrator.processes.due import do_what_is_due
from orchestrator.processes.models import Instance, Task, Timer
from tests.support.diagrams import after, for_each, path, process, timer
from tests.support.instances import deploy, leftovers, started


def claim_process():
    return process("claim").user_task("review", on_timeout=after("PT4H").end("escalated")).end("settled")


def test_an_unanswered_review_escalates_on_time_and_not_before(rig):
    claim = started(rig, claim_process())

    rig.advance(hours=4, microseconds=-1)
    assert claim.waiting_at() == {"review"}
    rig.advance(microseconds=1)

    assert (claim.ended_at(), Task.objects.get().state, leftovers()) == ("escalated", "cancelled", [])


def test_an_answered_review_leaves_no_timer(rig):
    claim = started(rig, claim_process())

    claim.complete("review")

    assert (claim.ended_at(), Task.objects.get().state, leftovers()) == ("settled", "completed", [])


def test_a_cycle_that_misses_an_hour_catches_up_once_and_keeps_its_slots(rig):
    deployed_at = rig.now
    deploy(rig, process("report", timer(cycle="R/PT5M")).end())

    rig.now += timedelta(minutes=62)
    while do_what_is_due():
        pass
    rig.advance(minutes=10)

    starts = Instance.objects.order_by("id").values_list("started_at", flat=True)
    assert [(start - deployed_at) / timedelta(minutes=1) for start in starts] == [62, 65, 70]


def test_only_the_newest_version_starts_on_its_timer(rig):
    deploy(rig, process("report", timer(cycle="R2/PT5M")).end("old"))
    deploy(rig, process("report", timer(cycle="R2/PT5M")).end("new"))

    rig.advance(hours=1)

    assert [run.ended_at() for run in rig.runs("report")] == ["new", "new"]


def test_a_bug_parks_the_timer_until_it_is_retried(rig, monkeypatch):
    claim = started(rig, claim_process())
    with monkeypatch.context() as broken:
        broken.setattr(engine.Stepper, "step", lambda *_: 1 / 0)
        rig.advance(hours=5)
    [incident] = claim.incidents()

    rig.do(RetryIncident(incident.id))

    assert (claim.ended_at(), leftovers()) == ("escalated", [])


def test_a_timer_that_is_put_off_just_as_the_scheduler_picks_it_does_not_fire(rig, monkeypatch):
    claim = started(rig, claim_process())
    rig.now += timedelta(hours=4)

    def put_off_first(commands):
        apply([MoveTimer(Timer.objects.get().id, rig.now + timedelta(hours=1))])
        monkeypatch.setattr(due, "apply", apply)
        return apply(commands)

    monkeypatch.setattr(due, "apply", put_off_first)
    do_what_is_due()

    assert (claim.waiting_at(), claim.incidents()) == ({"review"}, [])


def test_nine_in_berlin_stays_nine_when_the_clocks_change(rig):
    rig.now = datetime(2027, 3, 27, tzinfo=UTC)
    deploy(rig, process("report", timer(cycle="0 9 * * * @Europe/Berlin")).end())

    rig.advance(days=2)

    assert [run.stored().started_at.isoformat() for run in rig.runs("report")] == [
        "2027-03-27T08:00:00+00:00",
        "2027-03-28T07:00:00+00:00",
    ]


def test_timers_that_alternate_between_large_instances_load_each_once(rig, monkeypatch):
    waiting = path().catch("wait", timer('=duration("PT" + string(item) + "S")')).end()
    deploy(rig, process("p").subprocess("each", waiting, loop=for_each("=for n in 1..100 return n")).end("done"))
    runs = [rig.start("p"), rig.start("p")]
    monkeypatch.setattr(engine, "Stepper", loads := Mock(wraps=engine.Stepper))

    rig.now += timedelta(hours=1)
    do_what_is_due()

    assert ([run.ended_at() for run in runs], loads.call_count) == (["done", "done"], 2)
