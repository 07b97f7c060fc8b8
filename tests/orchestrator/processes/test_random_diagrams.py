"""Random diagrams through storage, several instances to a batch, beside the pure engine's account of each."""

from random import Random

from bpmn.engine import commands as orders
from orchestrator import processes
from orchestrator.processes.models import Instance, Job, Subscription, Task, Timer
from tests.support.engine import KINDS, start
from tests.support.instances import leftovers
from tests.support.random_diagrams import VARIABLES, Generator, next_command

SEEDS = range(12)
STEPS_MAX = 40


def stored_command(order, root, waits):
    """The command that gives the engine this order."""
    if isinstance(order, orders.Cancel):
        return processes.CancelInstance(root)
    if isinstance(order, orders.SetVariables):
        return processes.SetVariables(root, order.variables, token=order.token)
    match waits[root, order.token]:
        case Job(id=id) if isinstance(order, orders.ThrowError):
            return processes.ThrowJobError(id, None, code=order.code)
        case Job(id=id):
            return processes.CompleteJob(id, None, variables=order.variables)
        case Task(id=id):
            return processes.CompleteTask(id, order.variables)
        case Timer(id=id):
            return processes.FireTimer(id)
        case Subscription(id=id):
            return processes.Deliver(id)


def test_the_rows_are_always_the_engine_s_waits_and_the_end_leaves_none(rig, monkeypatch):
    # The accounts are separate, so one instance's signal must not reach another.
    monkeypatch.setattr(processes.signals, "subscribers", lambda signal: Subscription.objects.none())
    random, accounts = Random(0), {}
    for seed in SEEDS:
        xml = Generator(Random(seed)).xml()
        rig.deploy({"random.bpmn": xml})
        for _ in range(2):
            accounts[rig.start("main", **VARIABLES).id] = start(xml, now=rig.now, **VARIABLES)

    steps = 0
    while running := {root: account for root, account in accounts.items() if not account.ended}:
        rows, steps, batch = leftovers(), steps + 1, []
        assert sorted((row.root_id, row.token, type(row).__name__.lower()) for row in rows) == sorted(
            (root, token, KINDS[type(wait)]) for root in running for token, wait in running[root].waits.items()
        )
        waits = {(row.root_id, row.token): row for row in rows}
        for root, account in running.items():
            for _ in range(random.randint(1, 3)):
                order = orders.Cancel() if steps > STEPS_MAX else next_command(account, random)
                if not is_stored(order, root, waits):
                    break
                batch.append(stored_command(order, root, waits))
                waits.pop((root, getattr(order, "token", None)), None)
                if account.do(order).ended:
                    break
        assert [result for result in processes.apply(batch) if isinstance(result, Exception)] == []

    assert leftovers() == []
    assert not Instance.objects.filter(ended_at=None).exists()
    assert Instance.objects.filter(root=None, state="completed").count() > len(SEEDS)


def is_stored(order, root, waits):
    """A wait that began in this batch has no row yet."""
    return isinstance(order, orders.Cancel | orders.SetVariables) or (root, order.token) in waits
