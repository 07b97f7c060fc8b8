from decimal import Decimal

from bpmn.engine import effects as fx
from bpmn.engine import starts_on
from tests.support import diagrams as d
from tests.support.engine import MONDAY, Shelf, start


def test_alerts_join_a_case_that_the_first_one_started():
    alert = d.message("Alert", key="=card")
    case = d.process("case", alert, outputs={"card": "=card", "alerts": "=[amount]"}).user_task("review")
    case.event_subprocess(
        "more", d.started_by(alert, interrupting=False, outputs={"alerts": "=append(alerts, amount)"})
    )
    run = start(case, card=4711, amount=1)
    assert [(wait.name, wait.key) for wait in run.open(fx.Subscribed)] == [("Alert", "4711")]

    run.send("Alert", amount=2).send("Alert", amount=3)

    assert run.variables() == {"card": 4711, "alerts": [1, 2, 3]}
    assert run.complete("review").ended


def test_a_message_carries_its_inputs_or_else_all_that_is_visible():
    diagram = d.process("p").throw("all", d.message("A"))
    diagram.end("some", d.message("B", key="=card"), inputs={"card": "=event.card"})
    run = start(diagram, key="business", event={"card": Decimal("7.0")})

    assert [(sent.name, sent.key, sent.variables) for sent in run.all(fx.MessageSent)] == [
        ("A", "business", {"event": {"card": 7}}),
        ("B", "7", {"card": 7}),
    ]


def test_a_correlation_key_that_is_null_is_an_incident_for_sender_and_receiver():
    for diagram in (
        d.process("p").throw("it", d.message("M", "=card")),
        d.process("p").catch("it", d.message("M", "=card")),
    ):
        run = start(diagram)
        assert "card is not defined" in run.incident().cause
        assert [each.key for each in run.set(card="c").retry().all((fx.MessageSent, fx.Subscribed))] == ["c"]


def test_an_uncaught_error_is_an_incident_and_a_retry_offers_the_job_again():
    run = start(d.process("p").service_task("pay").end("paid")).fail("pay", "declined")
    assert run.incident().cause == "nothing catches the error declined: it failed"

    assert run.retry().complete("pay").ended_at() == "paid"


def test_an_error_crosses_a_call_and_prefers_the_catcher_of_its_code():
    exact = d.error("declined", **{"camunda:errorCodeVariable": "code", "camunda:errorMessageVariable": "why"})
    caller = d.process("p").call("call", "q", boundaries=[d.on(d.error()).end("any"), d.on(exact).end("exact")])
    run = start(d.definitions(caller, d.Path("q").service_task("pay"))).fail("pay", "declined", bank="b")

    assert run.ended_at() == "exact"
    assert run.variables() == {"code": "declined", "why": "it failed", "bank": "b"}


def test_an_error_thrown_by_its_own_handler_goes_outwards():
    body = d.path().service_task("work")
    body.event_subprocess("handler", d.started_by(d.error("oops")).end("again", d.error("oops")))
    run = start(d.process("p").subprocess("sub", body, boundaries=[d.on(d.error("oops")).end("outside")]))

    assert run.fail("work", "oops").ended_at() == "outside"


def test_boundary_events_still_fire_once_an_event_subprocess_has_interrupted():
    body = d.path().user_task("work").event_subprocess("handler", d.started_by(d.message("stop")).user_task("tidy"))
    run = start(d.process("p").subprocess("sub", body, on_timeout=d.after("PT1H").end("late"))).send("stop")
    assert run.waiting_at() == ["tidy"]

    assert run.advance(hours=1).ended_at() == "late"


def test_a_signal_reaches_a_sibling_branch_however_long_its_way_is():
    diagram = d.process("p").parallel("fork").throw("ring", d.signal("bell"), inputs={"loud": "=true"})
    run = start(diagram.at("fork").task().task().task().catch("hear", d.signal("bell")).user_task("heard"))

    assert run.variables("heard") == {"loud": True}
    assert [(sent.name, sent.variables) for sent in run.all(fx.SignalSent)] == [("bell", {"loud": True})]


def test_a_conditional_event_waits_for_its_variable_and_fires_each_time_it_becomes_true():
    alarm = d.on(d.condition("=level > 5"), interrupting=False).user_task("alarm")
    run = start(d.process("p").user_task("work", boundaries=[alarm]))

    alarms = [run.set(level=level).waiting_at().count("alarm") for level in (1, 6, 7, 1, 8)]

    assert alarms == [0, 1, 1, 1, 2]


def test_a_conditional_event_can_watch_one_variable():
    watching = d.condition("${a > b}", **{"camunda:variableName": "a", "camunda:variableEvents": "update"})
    run = start(d.process("p").catch("wait", watching).end(), a=1, b=2)

    assert not run.set(b=0).ended
    assert run.set(a=2).ended


def test_a_conditional_start_needs_its_variables():
    [trigger] = Shelf(d.process("p", d.condition("=level != 0"))).process(0).starts
    assert [starts_on(trigger, given, MONDAY) for given in ({}, {"level": 0}, {"level": 1})] == [False, False, True]


def test_a_parallel_multiple_event_needs_each_of_its_triggers():
    both = d.process("p").catch(
        "both", d.message("paid"), inside=d.condition("=packed").definition, parallelMultiple=True
    )
    run = start(both.end(), packed=True)

    assert not run.ended
    assert run.send("paid").ended


def booking(name, **options):
    return {"id": name, "undo": d.path().service_task(f"un{name}"), **options}


def test_a_sequence_is_compensated_in_reverse_with_the_variables_of_each_visit():
    diagram = d.process("p").service_task(**booking("hotel"))
    diagram.service_task(**booking("flight", loop=d.for_each("=legs", "leg", sequential=True)))
    run = start(diagram.throw("undo", d.compensation()).end("done"), legs=["out", "back"])
    run.complete("hotel").complete("flight").complete("flight")

    undone = []
    while not run.ended:
        [job] = run.waiting_at()
        undone.append((job, run.variables(job).get("leg")))
        run.complete(job)

    assert undone == [("unflight", "back"), ("unflight", "out"), ("unhotel", None)]


def test_a_compensation_that_is_not_awaited_runs_beside_what_follows():
    diagram = d.process("p").service_task(**booking("hotel")).throw("undo", d.compensation(wait=False))
    assert start(diagram.user_task("next")).complete("hotel").waiting_at() == ["next", "unhotel"]


def test_an_error_handler_can_compensate_what_its_scope_had_done():
    diagram = d.process("p").service_task(**booking("hotel")).service_task("pay")
    diagram.event_subprocess("handler", d.started_by(d.error()).end("undone", d.compensation()))

    assert start(diagram).complete("hotel").fail("pay", "declined").waiting_at() == ["unhotel"]
