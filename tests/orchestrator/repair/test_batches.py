import pytest
from django.db import IntegrityError

from bpmn.errors import Conflict, Forbidden, Rejection
from orchestrator import catalog
from orchestrator.audit.log import entries
from orchestrator.people.actors import Role
from orchestrator.processes import MigrationPlan, StartProcess, apply, causes, history
from orchestrator.processes.models import Instance, Step
from orchestrator.repair import batches, working
from orchestrator.repair.working import work_on_batches
from tests.support.diagrams import process
from tests.support.instances import at_once, deploy, open_incidents, person
from workers.embedded import drain

ADA = person("ada", Role.ADMIN)


@pytest.fixture(autouse=True)
def small_transactions(monkeypatch):
    monkeypatch.setattr(working, "ITEMS_PER_TRANSACTION", 3)


def many(rig, count, diagram=None):
    deploy(rig, diagram or process("p").user_task("a").user_task("b").end())
    return [placed.instance for placed in apply([StartProcess("p")] * count)]


def progress(batch):
    batch = batches.find(batch.id)
    return batch.state, batch.done, batch.failed, batch.left


def test_after_an_outage_all_incidents_of_a_cause_are_counted_and_retried(rig):
    rig.serve("work", lambda job: 1 / 0)
    many(rig, 7, process("p").service_task("work", retries=1).end())
    drain(rig.handlers)
    alike = causes.alike(open_incidents()[0].id)
    rig.serve("work", lambda job: None)

    assert batches.targets("retry", alike).count() == batches.targets("retry", Instance.objects.all()).count() == 7
    batch = batches.start("retry", alike, ADA, "the bank is back")
    drain(rig.handlers)

    assert (progress(batch), Instance.objects.filter(state="completed").count()) == (("finished", 7, 0, 0), 7)
    assert [(entry.action, entry.reason) for entry in entries(actor="ada")] == [("StartBatch", "the bank is back")]
    [retry] = [step for step in history.steps_of(1) if step.action == "RetryIncident"]
    assert (retry.actor, retry.facts[0].details["batch"]) == ("ada", batch.id)


def test_a_batch_can_be_paused_resumed_and_stopped_and_leaves_later_matches_alone(rig):
    many(rig, 8)
    batch = batches.start("cancel", Instance.objects.filter(process="p"), ADA)
    apply([StartProcess("p")])

    work_on_batches()
    batches.pause(batch.id, ADA)
    assert (work_on_batches(), progress(batch)) == (False, ("paused", 3, 0, 5))
    batches.resume(batch.id, ADA)
    work_on_batches()
    batches.stop(batch.id, ADA)

    assert (work_on_batches(), progress(batch)) == (False, ("stopped", 6, 0, 2))
    assert Instance.objects.filter(ended_at=None).count() == 3
    with pytest.raises(Conflict, match="has stopped"):
        batches.resume(batch.id, ADA)


def test_one_item_that_fails_gets_its_reason_and_stops_no_other(rig):
    ids = many(rig, 5)
    rig.runs("p")[1].complete("a")
    source = catalog.current().newest("process", "p").id
    deploy(rig, process("p").user_task("a").end())
    plan = MigrationPlan(source, catalog.current().newest("process", "p").id)

    batch = batches.start("migrate", [*ids, 99], ADA, plan=plan)
    drain(rig.handlers)

    assert (progress(batch), Instance.objects.filter(version=plan.target).count()) == (("finished", 4, 2, 0), 4)
    assert [(item.target, item.error[:14]) for item in batches.results(batch.id)] == [
        (ids[1], "it is at b, wh"),
        (99, "there is no in"),
    ]


def test_an_item_that_the_database_refuses_fails_alone(rig, monkeypatch):
    ids = many(rig, 3)

    def refusing(commands):
        results = apply(commands)
        if any(command.id == ids[1] for command in commands):
            raise IntegrityError("no")
        return results

    monkeypatch.setattr(working, "apply", refusing)
    batch = batches.start("suspend", ids, ADA)
    drain(rig.handlers)

    assert progress(batch) == ("finished", 2, 1, 0)
    assert [run.stored().suspended for run in rig.runs("p")] == [True, False, True]


def test_a_scheduler_that_dies_in_mid_batch_loses_and_repeats_nothing(rig, monkeypatch):
    batch = batches.start("cancel", many(rig, 5), ADA)
    work_on_batches()

    def dying(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(working, "update_rows", dying)
        work_on_batches()
    drain(rig.handlers)

    assert (progress(batch), Step.objects.filter(action="CancelInstance").count()) == (("finished", 5, 0, 0), 5)


def test_several_schedulers_do_each_item_once(rig):
    batch = batches.start("cancel", many(rig, 40), ADA)

    def work():
        while work_on_batches():
            pass

    at_once(work, work, work)
    work()

    assert progress(batch) == ("finished", 40, 0, 0)


def test_a_batch_needs_the_right_and_something_to_do(rig):
    with pytest.raises(Forbidden):
        batches.start("cancel", [1], person("hal"))
    for nothing in ([], Instance.objects.all(), Instance.objects.none()):
        with pytest.raises(Rejection, match="nothing matches"):
            batches.start("cancel", nothing, ADA)
