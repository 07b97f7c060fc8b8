from functools import partial

import pytest

from bpmn import engine
from bpmn.errors import Forbidden, NotFound, Rejection, TooLarge
from orchestrator.people.actors import Role
from orchestrator.processes import (
    CancelInstance,
    CompleteTask,
    RetryIncident,
    SetVariables,
    StartProcess,
    apply,
    apply_one,
    history,
)
from orchestrator.processes.models import Instance, Task
from tests.support.diagrams import after, message, on, process
from tests.support.instances import at_once, deploy, leftovers, open_task, person, started


def claim_process():
    return process("claim").user_task("review").end("settled")


def test_a_rejected_command_does_not_harm_the_others_in_its_batch(rig):
    deploy(rig, claim_process())

    first, unknown, too_big, forbidden, last = apply(
        [
            StartProcess("claim"),
            StartProcess("nothing"),
            StartProcess("claim", {"text": "x" * 5_000_000}),
            StartProcess("claim", actor=person("eve")),
            StartProcess("claim"),
        ]
    )

    assert (type(unknown), type(too_big), type(forbidden)) == (NotFound, TooLarge, Forbidden)
    assert [run.id for run in rig.runs("claim")] == [first.instance, last.instance]


def test_a_crashing_command_does_not_harm_the_others_in_its_batch(rig, monkeypatch):
    deploy(rig, claim_process())
    step = engine.step
    monkeypatch.setattr(engine, "step", lambda s, order, *rest: 1 / 0 if order.variables else step(s, order, *rest))

    crashed, fine = apply([StartProcess("claim", {"crash": True}), StartProcess("claim")])

    assert isinstance(crashed, ZeroDivisionError)
    assert [run.id for run in rig.runs("claim")] == [fine.instance]


def test_a_value_that_the_database_refuses_stops_only_its_own_command(postgresql):
    from workers.rig import Rig

    deploy(Rig(), process("claim").user_task("review", assignee="=who").end())

    results = apply([StartProcess("claim", {"who": who}) for who in ("ann", "b\0b", "cy")])

    assert isinstance(results[1], Rejection)
    assert sorted(Task.objects.values_list("assignee", flat=True)) == ["ann", "cy"]


def test_a_start_that_is_sent_again_with_its_id_names_the_same_instance(rig):
    deploy(rig, claim_process())
    start = StartProcess("claim", id="request-1")

    results = [*at_once(*[partial(apply_one, start)] * 4), *apply([start, start])]

    assert {placed.instance for placed in results} == {Instance.objects.get().id}
    assert [placed.repeated for placed in results].count(False) == 1


def test_three_parallel_tasks_completed_at_the_same_moment_join_once(rig):
    diagram = process("p").parallel("fork").user_task("a").parallel("join").user_task("after").end()
    run = started(rig, diagram.at("fork").user_task("b").to("join").at("fork").user_task("c").to("join"))

    at_once(*[partial(apply_one, CompleteTask(open_task(name).id, {name: True})) for name in "abc"])

    assert run.path().active == {"after": 1}
    assert run.variables == {"a": True, "b": True, "c": True}


def test_batches_that_lock_in_opposite_orders_both_succeed(rig):
    deploy(rig, claim_process())
    for _ in range(3):
        a, b = rig.start("claim"), rig.start("claim")

        def crosswise(first, second):
            return [SetVariables(first.id, {"set": True}), *[StartProcess("claim")] * 30, SetVariables(second.id, {})]

        results = at_once(partial(apply, crosswise(a, b)), partial(apply, crosswise(b, a)))

        assert not any(isinstance(result, Exception) for batch in results for result in batch)
    assert Instance.objects.count() == 3 * 62


def test_an_instance_stays_on_its_version(rig):
    old = started(rig, claim_process())
    new = started(rig, process("claim").user_task("review").end("paid"))

    old.complete("review")
    new.complete("review")

    assert (old.ended_at(), new.ended_at()) == ("settled", "paid")


def test_cancelling_ends_what_it_called_and_leaves_nothing_waiting(rig):
    boundaries = [after("PT1H").end(), on(message("stop")).end()]
    deploy(rig, process("inner").user_task("work", boundaries=boundaries).end())
    diagram = process("outer").parallel("fork").call("call", "inner").end().at("fork").service_task("job").end()
    run = started(rig, diagram)
    [inner] = rig.runs("inner")
    assert (inner.waiting_at(), inner.stored().caller_id, len(leftovers())) == ({"work"}, run.id, 4)

    with pytest.raises(Rejection, match=f"cancel their root, {run.id}"):
        rig.do(CancelInstance(inner.id))
    rig.do(CancelInstance(run.id, reason="a duplicate", actor=person("ada", Role.ADMIN)))

    assert [each.stored().state for each in (run, inner)] == ["cancelled", "cancelled"]
    assert leftovers() == []
    last = history.steps_of(run.id)[-1]
    assert (last.actor, last.facts[0].details) == ("ada", {"reason": "a duplicate"})


def test_a_called_process_hands_back_its_result(rig):
    deploy(rig, process("inner").user_task("work").end("done"))
    run = started(rig, process("outer").call("call", "inner").end("all_done"))

    run.complete("work", answer=42)

    assert (run.ended_at(), rig.runs("inner")[0].ended_at(), run.variables) == ("all_done", "done", {"answer": 42})


def test_a_gateway_that_reads_an_unset_score_stops_until_it_is_mended(rig):
    diagram = process("p").exclusive("risky").when("=score > 0.5").end("review").at("risky").otherwise().end("approve")
    run = started(rig, diagram)
    [incident] = run.incidents()
    assert (incident.element, "score" in incident.cause) == ("risky", True)

    rig.do(RetryIncident(incident.id))
    [again] = run.incidents()
    rig.do(SetVariables(run.id, {"score": 1}))
    rig.do(RetryIncident(again.id))

    assert (run.ended_at(), leftovers()) == ("review", [])


def test_the_path_shows_what_was_done_and_where_it_waits(rig):
    run = started(rig, process("p").task("first").user_task("second").end())

    path = run.path()

    assert (set(path.completed), set(path.active)) == ({"start", "first"}, {"second"})
    assert set(path.flows) == {"start-first", "first-second"}
