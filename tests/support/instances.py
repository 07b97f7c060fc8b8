"""Short ways to set up and look at instances."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from orchestrator.people.actors import Actor, Role
from orchestrator.processes.models import Incident, Job, Subscription, Task, Timer


def deploy(rig, *processes):
    return rig.deploy({f"{process.key}.bpmn": process.xml() for process in processes})


def started(rig, process, **variables):
    deploy(rig, process)
    return rig.start(process.key, **variables)


def person(name, role=Role.HANDLER, groups=()):
    return Actor(name, frozenset({role}), frozenset(groups))


def open_task(element=None):
    return Task.objects.get(state="active", **({"element": element} if element else {}))


def leftovers():
    tables = Job.objects, Timer.objects, Subscription.objects
    return [*(row for table in tables for row in table.all()), *Task.objects.filter(state="active"), *open_incidents()]


def open_incidents():
    return list(Incident.objects.filter(resolved_at=None))


def at_once(*actions):
    """Run each in a thread with its own connection, all released at the same moment."""
    barrier = Barrier(len(actions))

    def run(action):
        try:
            connection.ensure_connection()
            barrier.wait()
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as threads:
        return list(threads.map(run, actions))
