import pytest

from bpmn.engine import Stepper, variables
from bpmn.engine import effects as fx
from bpmn.engine.commands import Complete
from tests.support import diagrams as d
from tests.support.engine import start


def squares(**options):
    return d.process("p").service_task("square", loop=d.for_each("=items", output="=result", into="all", **options))


def test_outputs_are_in_input_order_and_a_retry_keeps_its_item():
    run = start(squares(), items=[1, 2, 3]).fail("square", "busy")

    def work(job):
        run.do(Complete(job.token, {"result": variables(run.snapshot, job.token)["item"] ** 2}))

    for job in reversed(run.open(fx.JobCreated)):
        work(job)
    work(run.retry().open()[0])

    assert run.variables() == {"items": [1, 2, 3], "all": [1, 4, 9]}


def test_no_items_give_an_empty_output():
    assert start(squares(), items=[]).variables()["all"] == []


def test_a_completion_condition_cancels_the_rest():
    run = start(squares(until="=result > 0"), items=[1, 2, 3]).complete("square", result=0).complete("square", result=4)

    assert run.ended
    assert run.variables()["all"] == [0, 4, None]


def test_a_collection_that_is_missing_is_an_incident():
    assert "items is not defined" in start(squares()).incident().cause


def test_a_large_parallel_multi_instance_keeps_a_thousand_items_live():
    run = start(squares(), items=list(range(2500)))
    rounds = []
    while jobs := run.open():
        rounds.append(len(jobs))
        commands = [Complete(job.token, {"result": -variables(run.snapshot, job.token)["item"]}) for job in jobs]
        stepper = Stepper(run.snapshot, run.now, run.shelf)
        run.record([effect for command in commands for effect in stepper.step(command)])
        run.snapshot = stepper.save()

    assert rounds == [1000, 1000, 500]
    assert run.variables()["all"] == [-item for item in range(2500)]


@pytest.mark.parametrize(
    ("loop", "rounds"),
    [
        (d.repeat("=n < 2000"), 2000),
        (d.repeat("=true", maximum=3), 3),
        (d.repeat("=loopCounter < 4"), 4),
        (d.repeat("=false"), 1),
        (d.repeat("=false", test_before=True), 0),
    ],
)
def test_a_standard_loop_runs_while_its_condition_holds(loop, rounds):
    assert start(d.process("p").script("add", "=n + 1", "n", loop=loop), n=0).variables() == {"n": rounds}


def ad_hoc(**options):
    body = d.path().user_task("call").at(None).user_task("write").at(None).user_task("visit")
    return d.process("p").subprocess("free", body, "adHocSubProcess", **options).end("done")


def test_an_ad_hoc_subprocess_ends_when_its_condition_holds():
    run = start(ad_hoc(inside=d.tag("completionCondition", "=reached")))

    assert run.complete("write").waiting_at() == ["call", "visit"]
    assert run.complete("call", reached=True).ended_at() == "done"


def test_an_ad_hoc_subprocess_runs_the_chosen_activities_in_turn():
    choice = d.tag("zeebe:adHoc", activeElementsCollection="=chosen")
    run = start(ad_hoc(extensions=choice, ordering="Sequential"), chosen=["visit", "call"])

    assert run.waiting_at() == ["visit"]
    assert run.complete("visit").complete("call").ended_at() == "done"
