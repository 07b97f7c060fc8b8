import pytest

from bpmn.engine import effects as fx
from bpmn.engine.commands import (
    CancelElement,
    CancelToken,
    Modify,
    SetVariables,
    Start,
    StartAfter,
    StartBefore,
    StartOnFlow,
)
from bpmn.errors import Blocked, NotFound, Rejection
from tests.support.diagrams import after, for_each, message, path, process, started_by
from tests.support.engine import Run, Shelf, start


def moved(run, *changes):
    return run.do(Modify(changes))


def two_branches():
    diagram = process("p").user_task("first").parallel("fork").user_task("left").parallel("join").user_task("last")
    return diagram.end("done").at("fork").user_task("right").to("join")


def nested():
    inside = path().start("in").user_task("check").user_task("sign").end()
    inside.event_subprocess("handler", started_by(message("stop"), "stopped").user_task("tidy").end())
    late = after("PT1H", "late").end("too_late")
    return (
        process("p").user_task("first").subprocess("sub", inside, boundaries=[late], inputs={"own": "=7"}).end("done")
    )


def test_a_token_started_inside_a_subprocess_opens_it_with_its_inputs_and_events():
    run = moved(start(nested()), CancelElement("first"), StartBefore("sign"))

    assert (run.waiting_at(), run.variables("sign")) == (["sign"], {"own": 7})
    assert [wait.element for wait in run.open((fx.TimerSet, fx.Subscribed))] == ["late", "stopped"]
    assert run.complete("sign").ended_at() == "done"


def test_a_move_within_a_subprocess_keeps_its_timer_running():
    run = start(nested()).complete("first").advance(minutes=50)

    moved(run, CancelElement("check"), StartAfter("check"))

    assert run.waiting_at() == ["sign"]
    assert run.advance(minutes=10).ended_at() == "too_late"


def test_a_subprocess_that_was_interrupted_listens_again_when_its_work_is_taken_up():
    run = start(nested()).complete("first").send("stop")

    moved(run, CancelElement("tidy"), StartBefore("check"))

    assert run.send("stop").waiting_at() == ["tidy"]


def test_starting_at_a_boundary_event_interrupts_its_activity():
    assert moved(start(nested()).complete("first"), StartBefore("late")).ended_at() == "too_late"


def test_cancelling_the_last_token_cancels_the_scopes_around_it():
    run = moved(start(nested()).complete("first"), CancelElement("check"))

    assert (run.ended, run.ended_at()) == (True, None)


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ([CancelElement("left")], "left"),
        ([StartBefore("left")], "right"),
        ([CancelElement("left"), CancelElement("right"), StartOnFlow("left-join")], "right"),
    ],
)
def test_a_move_that_leaves_a_join_waiting_for_ever_is_refused_with_the_reason(changes, wanted):
    run = start(two_branches()).complete("first")

    with pytest.raises(Blocked, match=f"the join join would wait for ever for a token from {wanted}"):
        moved(run, SetVariables({"x": 1}), *changes)


@pytest.mark.parametrize("arrival", [StartAfter("left"), StartBefore("join")])
def test_a_branch_can_be_skipped_to_its_join(arrival):
    run = moved(start(two_branches()).complete("first"), CancelElement("left"), arrival)

    assert run.complete("right").waiting_at() == ["last"]


def test_a_token_can_be_taken_back_from_a_join():
    run = start(two_branches()).complete("first").complete("left")

    moved(run, CancelElement("join"), StartBefore("left"))

    assert run.complete("right").waiting_at() == ["left"]
    assert run.complete("left").waiting_at() == ["last"]


def test_items_of_a_multi_instance_can_be_dropped_and_added():
    each = for_each("=items", output="=item", into="results")
    run = start(process("p").user_task("review", loop=each).end("done"), items=["a", "b"])

    dropped = run.open(element="review")[0].token
    moved(run, CancelToken(dropped), StartBefore("review", one_item=True, local_variables={"item": "c"}))

    assert run.complete("review").complete("review").ended_at() == "done"
    assert run.variables()["results"] == [None, "b", "c"]


def test_among_several_runs_of_a_subprocess_one_must_be_named():
    inside = path().start("in").user_task("check").user_task("sign").end()
    run = start(process("p").subprocess("sub", inside, loop=for_each("=items")).end(), items=["a", "b"])
    second = run.visits[run.open(element="check")[1].token]

    with pytest.raises(Rejection, match="sub runs 2 times"):
        moved(run, StartBefore("sign"))
    moved(run, CancelToken(second.token), StartBefore("sign", inside=second.scope))

    assert (run.waiting_at(), run.variables("sign")["item"]) == (["check", "sign"], "b")


def test_an_instance_can_begin_in_the_middle():
    run = Run(Shelf(two_branches())).do(Start(0, moves=(StartBefore("left"), StartAfter("right"))))

    assert run.complete("left").waiting_at() == ["last"]


@pytest.mark.parametrize("change", [StartBefore("nowhere"), StartOnFlow("none"), CancelToken(99), CancelToken(0)])
def test_what_is_not_there_is_not_found(change):
    with pytest.raises(NotFound):
        moved(start(nested()), change)
