import itertools

import pytest

from bpmn.engine import Stepper
from bpmn.engine import effects as fx
from bpmn.engine.commands import Cancel, Complete, Retry, Start
from bpmn.errors import NotFound
from tests.support import diagrams as d
from tests.support.engine import Run, Shelf, start


def three_branches():
    diagram = d.process("p").parallel("fork").user_task("a").parallel("join").user_task("after").end()
    return diagram.at("fork").user_task("b").to("join").at("fork").user_task("c").to("join")


def triage(condition):
    diagram = d.process("p").exclusive("route").when(condition).end("declined")
    return diagram.at("route").otherwise().end("approved")


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_three_parallel_tasks_completed_together_fire_the_join_once(order):
    run = start(three_branches())
    commands = [Complete(run.open(element=name)[0].token) for name in order]

    stepper = Stepper(run.snapshot, run.now, run.shelf)
    for command in commands:
        run.record(stepper.step(command))

    assert run.waiting_at() == ["after"]


def test_of_two_completions_of_one_task_the_first_counts_and_the_batch_goes_on():
    run = start(three_branches())
    a, b = (run.open(element=name)[0].token for name in "ab")

    stepper = Stepper(run.snapshot, run.now, run.shelf)
    stepper.step(Complete(a, {"by": 1}))
    with pytest.raises(NotFound):
        stepper.step(Complete(a, {"by": 2}))
    stepper.step(Complete(b))

    run.snapshot = stepper.save()
    assert run.variables() == {"by": 1}


def test_a_write_survives_the_branch_that_ends_last():
    run = start(three_branches(), fraud=False).complete("a", fraud=True).complete("b").complete("c")
    assert run.variables("after") == {"fraud": True}


def test_an_inclusive_join_fires_when_the_other_branch_leaves_through_an_error():
    diagram = d.process("p").inclusive("fork").user_task("a").inclusive("join").user_task("after")
    diagram.at("fork").service_task("b", boundaries=[d.on(d.error("oops")).user_task("repair")]).to("join")
    run = start(diagram).complete("a")
    assert run.waiting_at() == ["b"]

    assert run.fail("b", "oops").waiting_at() == ["after", "repair"]


def test_a_parallel_join_needs_a_token_on_each_flow_not_two_on_one():
    diagram = d.process("p").parallel("fork").task("twice").parallel("join").user_task("after")
    run = start(diagram.at("fork").to("twice").at("fork").user_task("slow").to("join"))
    assert run.waiting_at() == ["slow"]

    assert run.complete("slow").waiting_at() == ["after"]


@pytest.mark.parametrize("condition", ["=score > 0.9", "${score > 0.9}", "=score = 1", "=not(score != 1)", "score"])
def test_a_condition_on_a_variable_never_set_is_an_incident_that_names_it(condition):
    run = start(triage(condition))
    assert run.incident().element == "route"
    assert "score is not defined" in run.incident().cause

    assert run.set(score=True if condition == "score" else 1).retry().ended_at() == "declined"


@pytest.mark.parametrize("condition", ["=score = null", "=not(is defined(score))", "=known or score > 1"])
def test_a_condition_may_check_for_a_variable_or_never_get_to_it(condition):
    assert start(triage(condition), known=True).ended_at() == "declined"


def test_no_flow_to_take_stops_one_token_while_the_other_goes_on():
    diagram = d.process("p").parallel("fork").exclusive("route").when("=go").end().at("fork").user_task("work")
    run = start(diagram, go=False)
    assert "no default flow" in run.incident().cause

    assert not run.complete("work").ended
    assert run.set(go=True).retry().ended


def test_a_retry_does_not_repeat_the_output_mapping_before_the_failed_condition():
    run = start(d.process("p").task("count", outputs={"n": "=n + 1"}).when("=go").user_task("next"), n=0)
    assert run.retry().set(go=True).retry().variables() == {"n": 1, "go": True}


def test_stale_commands_are_rejected():
    run = start(d.process("p").service_task("work").end())
    token = run.open()[0].token
    with pytest.raises(NotFound):
        run.do(Retry(token))
    run.complete("work")
    with pytest.raises(NotFound, match="ended"):
        run.do(Complete(token))


def test_cancelling_ends_every_wait_and_every_called_process():
    caller = d.process("p").call("call", "q", on_timeout=d.after("PT1H").end())
    run = start(d.definitions(caller, d.Path("q").user_task("work"))).do(Cancel())

    assert [(each.call > 0, each.element) for each in run.all(fx.ProcessEnded)] == [(True, None), (False, None)]
    assert run.waits == {}


def test_a_missing_callee_is_an_incident_until_it_is_deployed():
    run = start(d.process("p").call("call", "q").end("done"), key="4711", n=1)
    assert "q is not deployed" in run.incident().cause

    run.shelf.deploy(d.process("q").script("add", "=n + 1", "n").end())

    assert run.retry().ended_at() == "done"
    assert run.variables() == {"n": 2}
    assert run.all(fx.ProcessCalled)[0].business_key == "4711"


def test_a_process_with_several_starts_begins_at_the_one_that_is_named():
    shelf = Shelf(d.process("p").end("plain").start("by_post", d.message("letter")).end("posted"))

    assert Run(shelf).do(Start(0)).ended_at() == "plain"
    assert Run(shelf).do(Start(0, element="by_post")).ended_at() == "posted"
    with pytest.raises(NotFound, match="no start event plain"):
        Run(shelf).do(Start(0, element="plain"))


def test_history_tells_each_visit_and_flow_in_order():
    run = start(d.process("p").subprocess("sub", d.path().task("inner")).end("end"))

    assert [(type(effect).__name__, getattr(effect, "flow", None) or effect.element) for effect in run.effects] == [
        *[("ElementEntered", "start"), ("ElementLeft", "start"), ("FlowTaken", "start-sub")],
        *[("ElementEntered", "sub"), ("ElementEntered", "inner"), ("ElementLeft", "inner"), ("ElementLeft", "sub")],
        *[("FlowTaken", "sub-end"), ("ElementEntered", "end"), ("ElementLeft", "end"), ("ProcessEnded", "end")],
    ]
    _, sub, inner, _ = run.all(fx.ElementEntered)
    assert (sub.scope, inner.scope) == (0, sub.token)


def test_a_complex_gateway_fires_on_the_second_of_three_and_absorbs_the_third():
    diagram = d.process("p").parallel("fork")
    for name in "abc":
        diagram.at("fork").user_task(name).to("vote")
    quorum = d.tag("activationCondition", "=activationCount = 2")
    run = start(diagram.at(None).add("complexGateway", "vote", inside=quorum).user_task("after"))

    assert run.complete("a").waiting_at() == ["b", "c"]
    assert run.complete("c").waiting_at() == ["after", "b"]
    assert run.complete("b").complete("after").ended


def test_an_activity_can_need_two_tokens_and_make_two():
    diagram = d.process("p").task("make", completionQuantity=2).user_task("each").user_task("both", startQuantity=2)
    run = start(diagram)

    assert run.complete("each").waiting_at() == ["each"]
    assert run.complete("each").waiting_at() == ["both"]
    assert run.complete("both").ended


def test_a_command_that_crashes_half_way_leaves_no_trace_in_a_batch(monkeypatch):
    diagram = d.process("p").parallel("fork").user_task("a").end().at("fork").user_task("b").call("call", "q").end()
    run = start(diagram)
    a, b = (Complete(run.open(element=name)[0].token, {name: 1}) for name in "ab")
    stepper = Stepper(run.snapshot, run.now, run.shelf)
    stepper.step(a)
    before = stepper.save()
    monkeypatch.setattr(run.shelf, "find_process", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        stepper.step(b)

    assert stepper.save() == before


def test_an_inclusive_join_waits_for_an_activity_that_several_tokens_started():
    diagram = d.process("p").inclusive("fork").user_task("alone").inclusive("join").user_task("next")
    diagram.at("fork").task().user_task("both", startQuantity=2).to("join").at("fork").task().to("both")

    run = start(diagram).complete("alone")

    assert run.waiting_at() == ["both"]
    assert run.complete("both").waiting_at() == ["next"]
