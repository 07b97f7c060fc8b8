import pytest

from bpmn.engine import Limits
from bpmn.engine import effects as fx
from bpmn.engine.commands import Cancel
from bpmn.errors import TooLarge
from tests.support import diagrams as d
from tests.support.engine import start

SMALL = Limits(variables_bytes=10_000, steps=500, items=100)


def test_an_endless_loop_stops_with_an_incident_while_its_sibling_goes_on():
    diagram = d.process("p").parallel("fork").task("spin").to("spin")
    run = start(diagram.at("fork").throw("ring", d.signal("bell")).user_task("work"))

    assert "100,000 steps" in run.incident().cause
    assert run.waiting_at() == ["spin", "work"]


def test_a_long_loop_carries_on_at_each_retry():
    run = start(d.process("p").script("add", "=n + 1", "n", loop=d.repeat(maximum=1200)), limits=SMALL, n=0)
    assert run.retry().retry().variables() == {"n": 1200}


def test_a_loop_that_forks_raises_a_few_incidents_and_can_be_cancelled():
    run = start(d.process("p").task("split").to("split").at("split").to("split"), limits=SMALL)

    assert len(run.open(fx.IncidentRaised)) == 10
    assert run.do(Cancel()).ended


def test_a_loop_that_multiplies_its_tokens_stops_before_memory_runs_out():
    run = start(d.process("p").task("breed", completionQuantity=100).to("breed"))
    assert "100,000 places" in run.open(fx.IncidentRaised)[0].cause


def test_a_signal_that_rings_itself_stops():
    echo = d.started_by(d.signal("bell"), interrupting=False).throw("again", d.signal("bell"))
    diagram = d.process("p").throw("ring", d.signal("bell")).user_task("work").event_subprocess("echo", echo)
    assert "steps" in start(diagram, limits=SMALL).incident().cause


def test_runaway_recursion_stops_at_the_call_depth():
    run = start(d.process("p").subprocess("sub", d.path().call("again", "p")))

    assert "100 deep" in run.incident().cause
    assert len(run.all(fx.ProcessCalled)) == 100
    assert run.do(Cancel()).ended


@pytest.mark.parametrize(
    ("growth", "cause"),
    [("=x + x", "10,000 bytes"), ("=[x, x]", "10,000 bytes"), ("=[x]", "100 deep"), ("=function() 1", "function")],
)
def test_a_variable_that_cannot_be_stored_is_an_incident(growth, cause):
    run = start(d.process("p").script("grow", growth, "x").to("grow"), limits=SMALL, x="x")

    assert cause in run.incident().cause
    assert len(run.snapshot) < 11_000


def test_variables_that_are_replaced_or_go_out_of_scope_free_their_room():
    diagram = d.process("p").script("copy", "=own", "copy", inputs={"own": "=text"}, loop=d.repeat(maximum=50))
    assert start(diagram, limits=SMALL, text="x" * 3000).ended


def test_a_command_with_too_much_is_refused_and_changes_nothing():
    with pytest.raises(TooLarge, match="10,000 bytes"):
        start(d.process("p"), limits=SMALL, text="é" * 6000)
    run = start(d.process("p").user_task("work"), limits=SMALL, text="x" * 6000)
    with pytest.raises(TooLarge):
        run.complete("work", more="x" * 6000)

    assert run.complete("work", text="y" * 6000).ended


def test_too_many_items_are_an_incident():
    diagram = d.process("p").task("each", loop=d.for_each("=for i in 1..101 return i"))
    assert "100 items at most" in start(diagram, limits=SMALL).incident().cause


def test_a_line_of_two_thousand_elements_runs():
    diagram = d.process("p")
    for _ in range(2000):
        diagram.task()
    assert start(diagram.end("end")).ended_at() == "end"


def test_a_list_that_grows_item_by_item_is_stopped_where_one_that_is_built_anew_is():
    def length_at_the_limit(expression):
        diagram = d.process("p").script("add", expression, "xs").script("copy", "=xs", "a_copy").to("add")
        run = start(diagram, limits=Limits(variables_bytes=10_000), xs=[{"n": 0}])
        assert "10,000 bytes" in run.incident().cause
        return len(run.variables()["xs"])

    anew = length_at_the_limit("=for n in 0..count(xs) return {n: n}")
    assert length_at_the_limit("=append(xs, {n: count(xs)})") == anew > 100
