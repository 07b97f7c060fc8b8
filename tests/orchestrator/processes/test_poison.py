"""One bad command, timer, subscriber or message stops only itself, and shows."""

import pytest

from bpmn import engine
from orchestrator.processes import (
    CompleteTask,
    RetryIncident,
    SendSignal,
    SetVariables,
    StartProcess,
    apply,
    history,
    signals,
)
from orchestrator.processes.due import do_what_is_due
from orchestrator.processes.models import HeldMessage
from tests.support.diagrams import message, process, signal, timer
from tests.support.instances import deploy, open_incidents, open_task, started
from workers import BpmnError
from workers.rig import running_rig

# Only PostgreSQL refuses this as an assignee.
UNSTORABLE = "b\0b"


@pytest.fixture
def strict_rig(postgresql):
    with running_rig() as rig:
        yield rig


def assigning_after(event):
    return process("p").catch("wait", event).user_task("review", assignee="=who").end()


def test_a_timer_whose_outcome_cannot_be_stored_is_parked_until_it_is_mended(strict_rig):
    rig = strict_rig
    bad, good = started(rig, assigning_after(timer("PT1H")), who=UNSTORABLE), rig.start("p", who="ann")

    rig.now = rig.now.replace(hour=23)
    assert [do_what_is_due(), do_what_is_due()] == [True, False]

    [incident] = bad.incidents()
    assert (incident.element, good.waiting_at()) == ("wait", {"review"})
    rig.do(SetVariables(bad.id, {"who": "bob"}))
    rig.do(RetryIncident(incident.id))
    assert (bad.waiting_at(), open_incidents()) == ({"review"}, [])


@pytest.mark.parametrize("place", [0, 3])
def test_a_subscriber_that_cannot_take_a_signal_keeps_it_from_no_other(strict_rig, monkeypatch, place):
    rig = strict_rig
    monkeypatch.setattr(signals, "BATCH", 2)
    deploy(rig, assigning_after(signal("go")))
    runs = [rig.start("p", who=UNSTORABLE if n == place else "ann") for n in range(7)]

    rig.do(SendSignal("go"))

    bad = runs.pop(place)
    assert [run.waiting_at() for run in runs] == [{"review"}] * 6
    assert [incident.root_id for incident in open_incidents()] == [bad.id]


def test_a_held_message_that_cannot_be_stored_does_not_keep_a_case_from_closing(strict_rig):
    rig = strict_rig
    deploy(rig, process("case", message("Alert")).user_task("review", assignee="=who").end("closed"))
    case = rig.send("Alert", "card", who="ann")
    rig.send("Alert", "card", who=UNSTORABLE)

    case.complete("review")

    assert (case.ended_at(), HeldMessage.objects.count()) == ("closed", 1)


@pytest.mark.parametrize(("owner", "name"), [(history, "encoded"), (engine.Stepper, "save")])
def test_a_crash_after_the_engine_has_stepped_leaves_no_trace_and_spares_its_batch(rig, monkeypatch, owner, name):
    deploy(rig, process("p").user_task("first").user_task("second").end())
    bad = rig.start("p")
    task, whole = open_task(), getattr(owner, name)
    good = rig.start("p")

    with monkeypatch.context() as broken:
        broken.setattr(owner, name, lambda each: 1 / 0 if "poison" in (text := whole(each)) else text)
        results = apply([CompleteTask(task.id, {"poison": 1}), SetVariables(good.id, {"n": 1}), StartProcess("p")])

    assert [isinstance(result, Exception) for result in results] == [True, False, False]
    assert (bad.variables, good.variables, len(rig.runs("p"))) == ({}, {"n": 1}, 3)
    bad.complete("first")
    assert bad.waiting_at() == {"second"}


def test_an_incident_may_quote_any_text(rig):
    deploy(rig, process("p").service_task("work").end())

    def fail(job):
        raise BpmnError("ODD", "a\0b")

    rig.serve("work", fail)

    [incident] = rig.start("p").incidents()

    assert (incident.source, "ODD" in incident.cause) == ("element", True)
