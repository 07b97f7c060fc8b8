from datetime import timedelta
from functools import partial

import pytest

from bpmn.engine.effects import VariablesChanged
from bpmn.errors import NotFound, Rejection
from orchestrator.processes import (
    CompleteTask,
    RetryIncident,
    SendMessage,
    SendSignal,
    SetVariables,
    StartProcess,
    apply,
    apply_one,
    history,
)
from orchestrator.processes import signals as signals_module
from orchestrator.processes.models import HeldMessage, Instance, Step, Task
from tests.support.diagrams import message, process, signal, started_by
from tests.support.instances import at_once, deploy, leftovers, open_incidents, started


def asking():
    return process("p").user_task("ask").catch("reply", message("Reply", "=order")).end("answered")


def case():
    joining = started_by(message("Alert"), interrupting=False).script("add", "=append(seen, n)", "seen").end()
    diagram = process("case", message("Alert"), outputs={"seen": "=[n]"}).user_task("review").end("closed")
    return diagram.event_subprocess("more", joining)


def test_a_reply_that_comes_first_is_held_and_consumed_once(rig):
    first = started(rig, asking(), order=42)
    second = rig.start("p", order=42)

    assert rig.send("Reply", "42", answer="yes") is None
    first.complete("ask")
    second.complete("ask")

    assert (first.ended_at(), first.variables["answer"]) == ("answered", "yes")
    assert second.waiting_at() == {"reply"}


def test_a_message_goes_only_to_its_key(rig):
    run = started(rig, asking(), order="042")
    run.complete("ask")

    assert rig.send("Reply", "42") is None
    assert rig.send("Reply", "042") == run


def test_a_held_message_expires_after_an_hour(rig):
    run = started(rig, asking(), order=1)
    rig.send("Reply", "1")

    rig.advance(hours=1)
    run.complete("ask")

    assert (run.waiting_at(), HeldMessage.objects.count()) == ({"reply"}, 0)


def test_a_message_with_no_time_to_live_is_refused_when_nothing_waits(rig):
    with pytest.raises(NotFound, match="nothing waits"):
        rig.do(SendMessage("Reply", "1", time_to_live=timedelta()))


def test_held_messages_are_taken_in_the_order_in_which_they_came(rig):
    diagram = process("p").user_task("ask").exclusive("again").catch("next", message("Part"))
    run = started(rig, diagram.script("add", "=append(parts, n)", "parts").to("again"), business_key="k", parts=[])
    apply([SendMessage("Part", "k", {"n": n}) for n in range(150)])

    run.complete("ask")

    assert run.variables["parts"] == list(range(150))


def test_a_message_that_is_sent_again_with_its_id_adds_nothing(rig):
    deploy(rig, case())
    alert = SendMessage("Alert", "card", {"n": 1}, id="alert-1")

    results = [*apply([alert, alert]), apply_one(alert)]

    [run] = rig.runs("case")
    assert [(placed.instance, placed.repeated) for placed in results] == [
        (run.id, False),
        (run.id, True),
        (run.id, True),
    ]
    assert run.variables["seen"] == [1]


def test_alerts_for_one_card_in_one_batch_make_one_case(rig):
    deploy(rig, case())

    apply([SendMessage("Alert", card, {"n": n}) for n, card in enumerate("abab")])

    assert [run.variables["seen"] for run in rig.runs("case")] == [[0, 2], [1, 3]]


def test_alerts_for_one_card_at_the_same_moment_make_one_case(rig):
    deploy(rig, case())

    at_once(*[partial(apply_one, SendMessage("Alert", "card", {"n": n})) for n in range(6)])

    [run] = rig.runs("case")
    assert sorted(run.variables["seen"]) == list(range(6))


def test_an_alert_that_races_with_the_end_of_its_case_is_in_exactly_one(rig):
    deploy(rig, case())
    for card in map(str, range(10)):
        task = Task.objects.get(root=rig.send("Alert", card, n="first").id)

        at_once(partial(apply_one, CompleteTask(task.id)), partial(apply_one, SendMessage("Alert", card, {"n": card})))

    seen = [n for run in rig.runs("case") for n in run.variables["seen"] if n != "first"]
    assert sorted(seen) == list("0123456789")


def test_a_message_never_misses_a_subscription_that_is_made_at_the_same_moment(rig):
    deploy(rig, asking())
    for order in range(10):
        task = Task.objects.get(root=rig.start("p", order=order).id)

        at_once(partial(apply_one, CompleteTask(task.id)), partial(apply_one, SendMessage("Reply", str(order))))

    assert {run.ended_at() for run in rig.runs("p")} == {"answered"}


def test_a_message_that_could_start_a_process_waits_for_the_instance_with_its_key_to_end(rig):
    deploy(rig, process("p", message("Go")).user_task("work").end())
    first = rig.send("Go", "k", n=1)
    assert rig.send("Go", "k", n=2) is None

    rig.advance(days=400)
    first.complete("work")

    assert [(run.variables["n"], run.waiting_at()) for run in rig.runs("p")] == [(1, set()), (2, {"work"})]


def test_messages_with_no_key_each_start_an_instance(rig):
    deploy(rig, process("p", message("Go")).user_task("work").end())

    apply([SendMessage("Go")] * 3)

    assert len(rig.runs("p")) == 3


def test_a_held_message_starts_a_process_that_is_deployed_after_it(rig):
    rig.send("Alert", "card", n=1)

    deploy(rig, case())

    assert [run.variables["seen"] for run in rig.runs("case")] == [[1]]


def test_an_overlong_key_is_refused(rig):
    with pytest.raises(Rejection, match="at most 255 characters"):
        rig.send("Alert", "k" * 256)


def test_waiting_under_a_key_that_no_message_can_have_is_an_incident(rig):
    run = started(rig, asking(), order="k" * 256)

    run.complete("ask")

    assert "correlation key has 256 characters" in run.incidents()[0].cause


def test_processes_that_start_each_other_without_end_stop_with_an_incident(rig):
    deploy(rig, process("echo", message("Ping")).throw("again", message("Ping")).end())

    rig.send("Ping")

    [incident] = open_incidents()
    assert "CASEWRIGHT_LIMIT_CALL_DEPTH" in incident.cause
    assert Instance.objects.count() == 101


def test_a_message_that_its_receiver_cannot_take_is_kept_in_an_incident(rig):
    deploy(rig, case(), process("screen").throw("alert", message("Alert", "=card")).end("sent"))
    full = rig.send("Alert", "c", n="x")
    rig.do(SetVariables(full.id, {"padding": "-" * 4_000_000}))

    sender = rig.start("screen", card="c", n="y" * 1_000_000)
    [incident] = sender.incidents()
    full.complete("review")
    rig.do(RetryIncident(incident.id))

    assert (incident.element, sender.incidents()) == ("alert", [])
    assert [run.variables["seen"][0][0] for run in rig.runs("case")] == ["x", "y"]


def test_a_signal_reaches_all_who_wait_and_starts_what_listens(rig):
    deploy(rig, process("waits").catch("wait", signal("Go")).end("went"), process("starts", signal("Go")).end())
    waiting = [rig.start("waits"), rig.start("waits")]

    started(rig, process("sends").throw("go", signal("Go")).end())

    assert ([run.ended_at() for run in waiting], len(rig.runs("starts"))) == (["went", "went"], 1)


def test_a_signal_with_many_subscribers_reaches_them_in_batches_and_no_latecomer(rig, monkeypatch):
    monkeypatch.setattr(signals_module, "BATCH", 10)
    deploy(rig, process("waits").catch("wait", signal("Go")).end("went"))
    apply([StartProcess("waits")] * 35)

    apply_one(SendSignal("Go"))
    assert Instance.objects.filter(state="completed").count() == 10
    latecomer = rig.start("waits")

    assert Instance.objects.filter(state="completed").count() == 35
    assert [subscription.root_id for subscription in leftovers()] == [latecomer.id]


def test_sending_again_for_an_instance_that_has_ended_leaves_it_ended_and_its_key_free(rig):
    deploy(rig, process("sender", message("Go")).throw("tell", message("=name")).end("told"))
    sender = rig.send("Go", "card", name="too long" * 40)
    ended_at = sender.stored().ended_at

    rig.do(RetryIncident(sender.incidents()[0].id))

    assert (sender.ended_at(), sender.stored().ended_at) == ("told", ended_at)
    assert rig.send("Go", "card", name="Reply") not in (None, sender)


@pytest.mark.parametrize("at_a_time", [1, 50])
def test_the_history_of_a_case_grows_in_step_with_its_alerts_and_shows_every_state(rig, at_a_time):
    deploy(rig, case())
    alerts = [f"{n:0100}" for n in range(100)]

    for first in range(0, len(alerts), at_a_time):
        apply([SendMessage("Alert", "card", {"n": alert}) for alert in alerts[first : first + at_a_time]])
    [run] = rig.runs("case")
    changes = [[1] * 20, [True] * 21, [True] * 20, [True] * 22]
    apply([SetVariables(run.id, {"seen": value}) for value in changes])

    facts = [fact for step in history.steps_of(run.id) for fact in step.facts if type(fact) is VariablesChanged]
    states = [fact.variables["seen"] for fact in facts if "seen" in fact.variables]
    assert repr(states) == repr([alerts[: n + 1] for n in range(len(alerts))] + changes)
    assert sum(len(step.facts) for step in Step.objects.all()) < 1000 * len(alerts)
