from functools import partial

from orchestrator.processes import SendMessage, apply_one
from orchestrator.processes.models import HeldMessage
from tests.support.diagrams import condition, message, on, process, signal
from tests.support.instances import at_once

PAYING = process("p").catch("wait", message("paid")).user_task("ship").end()


def shipping(api):
    return api.column("processInstanceId", "task")


def test_a_message_finds_its_one_receiver_by_key_id_or_variables(api):
    api.deploy(PAYING)
    first, second, third, _ = (api.start("p", key, order=n) for n, key in enumerate("ABCD"))

    api.post("message", 400, messageName="paid")
    api.post("message", 400, messageName="paid", processInstanceId="")
    api.post("message", 400, messageName="paid", businessKey="A", correlationKeys={"order": {"value": 1}})
    api.post("message", messageName="paid", businessKey="A")
    api.post("message", messageName="paid", processInstanceId=second)
    [result] = api.post(
        "message",
        messageName="paid",
        correlationKeys={"order": {"value": 2, "type": "Long"}},
        processVariables={"amount": {"value": 5}},
        resultEnabled=True,
        variablesInResultEnabled=True,
    )

    assert shipping(api) == [first, second, third]
    assert (result["resultType"], result["execution"]["processInstanceId"]) == ("Execution", third)
    assert result["variables"]["amount"]["value"] == 5


def test_a_message_is_never_held(lite):
    lite.deploy(PAYING)

    lite.post("message", 400, messageName="paid", businessKey="A")
    lite.post("message", messageName="paid", all=True)
    lite.start("p", "A")

    assert shipping(lite) == []
    assert not HeldMessage.objects.exists()
    assert lite.column("eventName", "event-subscription") == ["paid"]


def test_a_message_to_all_reaches_every_receiver_and_the_start_event(api):
    api.deploy(PAYING, process("audit", message("paid")).end())
    waiting = [api.start("p"), api.start("p")]

    results = api.post("message", messageName="paid", all=True, resultEnabled=True)

    assert shipping(api) == waiting
    assert [result["resultType"] for result in results] == ["Execution", "Execution", "ProcessDefinition"]


def test_a_message_to_all_that_one_refuses_reaches_none(api):
    api.started(PAYING)
    api.start("p", full="x" * 3_000_000)

    api.post("message", 413, messageName="paid", all=True, processVariables={"more": {"value": "x" * 2_000_000}})

    assert shipping(api) == []


def test_messages_sent_at_once_start_one_instance_and_join_it(api):
    joining = on(message("alert"), "more", interrupting=False).end()
    api.deploy(process("case", message("alert")).user_task("review", boundaries=[joining]).end())

    at_once(*[partial(api.post, "message", messageName="alert", businessKey="card")] * 5)

    assert api.column("businessKey", "process-instance") == ["card"]
    assert api.get("history/activity-instance/count", activityId="more") == {"count": 4}


def test_a_signal_may_go_to_one_execution(lite):
    lite.started(process("p").catch("wait", signal("go")).user_task("ship").end())
    second = lite.start("p")

    lite.post("signal", name="go", executionId=second)

    assert shipping(lite) == [second]
    lite.post("signal", 404, name="go", executionId=second)
    lite.post("signal", name="unheard")


def test_a_condition_starts_the_processes_that_it_holds_for(lite):
    lite.deploy(process("hot", condition("${heat > 30}")).end(), process("cold", condition("${heat < 0}")).end())

    started = lite.post("condition", variables={"heat": {"value": 35}}, businessKey="oven")

    assert [(each["definitionKey"], each["businessKey"]) for each in started] == [("hot", "oven")]
    assert lite.post("condition", variables={"other": {"value": 1}}) == []


def test_a_start_says_that_it_has_ended_also_where_a_held_message_ends_it(lite):
    lite.deploy(process("at_once").end(), PAYING, process("held").catch("wait", message("early")).end())
    apply_one(SendMessage("early", "7"))

    started = [lite.post(f"process-definition/key/{key}/start", businessKey="7") for key in ("at_once", "p", "held")]

    assert [each["ended"] for each in started] == [True, False, True]


def test_a_start_answers_as_a_later_look_at_the_instance_does(lite):
    lite.deploy(process("work").service_task("a").end())

    started = lite.post("process-definition/key/work/start", businessKey="7")

    assert started == lite.get(f"process-instance/{started['id']}")
