import pytest

from bpmn.engine import effects as fx
from bpmn.engine.commands import Migrate
from bpmn.engine.surgery.migrating import mapping_by_id
from bpmn.errors import Blocked
from tests.support.diagrams import after, compensation, for_each, message, on, path, process, tag, timer
from tests.support.engine import start


def migrated(run, diagram, renewed=(), **mapping):
    run.shelf.deploy(diagram)
    by_id = mapping_by_id(run.shelf.process(0), run.shelf.processes[-1])
    return run.do(Migrate(len(run.shelf.processes) - 1, by_id | mapping, frozenset(renewed)))


def test_a_step_inserted_after_the_current_one_is_run():
    run = migrated(start(process("p").user_task("a").end()), process("p").user_task("a").user_task("new").end())

    assert run.complete("a").waiting_at() == ["new"]


def test_new_boundary_events_are_armed_and_removed_ones_dropped():
    run = start(process("p").user_task("a", boundaries=[after("PT1H", "late").end()]).end())

    migrated(run, process("p").user_task("a", boundaries=[on(message("stop"), "stop").end("stopped")]).end())

    assert run.open(fx.TimerSet) == []
    assert run.send("stop").ended_at() == "stopped"


@pytest.mark.parametrize(("renewed", "minutes"), [((), 30), (["late"], 120)])
def test_a_timer_keeps_its_due_time_unless_it_is_renewed(renewed, minutes):
    def diagram(duration):
        return process("p").user_task("a", boundaries=[after(duration, "late").end("too_late")]).end()

    run = migrated(start(diagram("PT1H")).advance(minutes=30), diagram("PT2H"), renewed)

    assert not run.advance(minutes=minutes - 1).ended
    assert run.advance(minutes=1).ended_at() == "too_late"


def test_a_timer_that_becomes_a_reminder_cycle_goes_on_from_its_due_time():
    run = start(process("p").user_task("a", boundaries=[after("PT1H", "late").end()]).end())
    reminder = on(timer(cycle="R2/PT3H"), "late", interrupting=False).user_task("remind")

    migrated(run, process("p").user_task("a", boundaries=[reminder]).end())

    assert run.advance(hours=1).waiting_at() == ["a", "remind"]
    assert run.advance(days=1).waiting_at() == ["a", "remind", "remind"]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        (process("p").user_task("b").end(), "it is at a, which is not mapped"),
        (process("p").service_task("a").end(), "another kind of step"),
        (process("p").user_task("a", loop=for_each("=[1]")).end(), "repeats otherwise"),
        (process("p").subprocess("s", path().user_task("a"), loop=for_each("=[1]")).end(), "inside s, which repeats"),
        (
            process("p").parallel("f").user_task("a").parallel("j").end().at("f").user_task("b").to("j"),
            "would wait for ever for a token from b",
        ),
    ],
)
def test_an_instance_that_cannot_follow_is_blocked_with_the_reason(target, reason):
    with pytest.raises(Blocked, match=reason):
        migrated(start(process("p").user_task("a").end()), target)


def test_a_step_with_an_incident_may_become_another_kind():
    run = start(process("p").call("a", "missing").end())

    assert migrated(run, process("p").user_task("a").end("done")).retry().complete("a").ended_at() == "done"


def test_a_step_can_be_wrapped_in_a_subprocess_and_unwrapped():
    flat = process("p").user_task("a").end("flat")
    wrapped = process("p").subprocess("s", path().user_task("a"), boundaries=[after("PT1H").end("late")]).end()

    assert migrated(start(flat), wrapped).advance(hours=1).ended_at() == "late"
    assert migrated(start(wrapped), flat).advance(hours=1).complete("a").ended_at() == "flat"


def branches(*names):
    diagram = process("p").parallel("fork")
    for name in names:
        diagram.at("fork").user_task(name).to("join")
    return diagram.at(None).parallel("join").end("done")


def test_a_join_that_is_part_filled_stays_so_under_other_names():
    run = migrated(start(branches("a", "b")).complete("a"), branches("x", "y"), a="x", b="y")

    assert run.complete("y").ended_at() == "done"


def test_a_join_forgets_a_finished_branch_that_is_removed():
    run = migrated(start(branches("a", "b", "c")).complete("a"), branches("b", "c"))

    assert run.complete("b").complete("c").ended_at() == "done"


def test_what_was_done_on_the_old_version_is_compensated_as_the_new_one_says():
    def diagram(book, handler):
        booked = process("p").user_task(book, undo=path().user_task(handler))
        return booked.user_task("decide").throw("undo", compensation()).end()

    run = migrated(start(diagram("book", "unbook")).complete("book"), diagram("reserve", "refund"), book="reserve")

    assert run.complete("decide").waiting_at() == ["refund"]


def test_a_multi_instance_goes_on_with_the_items_that_are_left():
    def diagram(name):
        return process("p").user_task(name, loop=for_each("=xs", sequential=True, output="=item", into="ys")).end()

    run = migrated(start(diagram("a"), xs=[1, 2, 3]).complete("a"), diagram("b"), a="b")

    assert run.complete("b").complete("b").variables()["ys"] == [1, 2, 3]


def test_new_end_listeners_run_and_one_that_is_running_blocks_a_change_of_listeners():
    def diagram(*events):
        listeners = "".join(tag("zeebe:executionListener", eventType=event, type=event) for event in events)
        return process("p").add("userTask", "a", extensions=tag("zeebe:executionListeners", listeners)).end("done")

    run = migrated(start(diagram()), diagram("start", "end")).complete("a")

    assert [job.topic for job in run.open(fx.JobCreated)] == ["end"]
    assert migrated(start(diagram("start")), diagram("start")).complete("a").complete("a").ended_at() == "done"
    with pytest.raises(Blocked, match="listeners of a are running"):
        migrated(start(diagram("start")), diagram())
