"""Batches of retries and migrations on PostgreSQL, while other instances are started and worked."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import quantiles
from threading import Event, Thread

import django

from benchmarks import verdict
from benchmarks.meter import cpu_s
from tests.support import servers
from tests.support.cli import Casewright
from tests.support.databases import using_url
from tests.support.diagrams import after, process

INSTANCES, AT_ONCE, TARGET_PER_S = 10_000, 1000, 1000
NORMAL_PAUSE_S = 0.02
LEASE = timedelta(minutes=5)


def files(*more_steps: str) -> dict[str, bytes]:
    """A job beside a task with a deadline, and a join."""
    order = process("order").parallel("fork").service_task("charge").parallel("join").end()
    order.at("fork").user_task("review", groups="sales", boundaries=[after("P3D", "late").to("reviewed")])
    order.exclusive("reviewed")
    for step in more_steps:
        order.user_task(step)
    return {"order.bpmn": order.to("join").xml(), "normal.bpmn": process("normal").service_task("step").end().xml()}


def after_an_outage() -> None:
    from orchestrator.database import execute
    from orchestrator.processes import FailJob, StartProcess, apply, leases

    for _ in range(INSTANCES // AT_ONCE):
        apply([StartProcess("order", {"amount": number, "customer": f"c{number}"}) for number in range(AT_ONCE)])
        jobs = leases.claim("charge", "bench", AT_ONCE, LEASE)
        apply([FailJob(job.id, "bench", error="the bank is down", attempts_left=0) for job in jobs])
    execute("ANALYZE")


@contextmanager
def normal_work() -> Iterator[list[float]]:
    """Yields the seconds that each instance takes from its start to its end."""
    from django.db import connection

    from orchestrator.processes import CompleteJob, StartProcess, apply_one, leases

    took: list[float] = []
    stop = Event()

    def work() -> None:
        while not stop.wait(NORMAL_PAUSE_S):
            began = time.perf_counter()
            apply_one(StartProcess("normal"))
            for job in leases.claim("step", "bench", 1, LEASE):
                apply_one(CompleteJob(job.id, "bench"))
            took.append(time.perf_counter() - began)
        connection.close()

    thread = Thread(target=work)
    thread.start()
    try:
        yield took
    finally:
        stop.set()
        thread.join()


def p95_ms(took: list[float]) -> float:
    return 1000 * quantiles(took, n=20)[-1]


def measure(what: str, start: Callable[[], int], scheduler: int, server: int) -> None:
    from orchestrator.repair import batches

    with normal_work() as took:
        began, before = time.perf_counter(), (cpu_s(scheduler), cpu_s(server))
        id = start()
        while not (batch := batches.find(id)).ended_at:
            time.sleep(0.05)
        rate = batch.done / (time.perf_counter() - began)
    if batch.done != INSTANCES:
        raise SystemExit(f"{batch.failed} items failed: {batches.results(id)[0].error}")
    print(f"{what}: {rate:,.0f} instances per second (target {TARGET_PER_S:,}: {verdict(rate >= TARGET_PER_S)})")
    for name, pid, earlier in zip(("Scheduler", "PostgreSQL"), (scheduler, server), before, strict=True):
        print(f"  {name}'s CPU µs per instance: {1e6 * (cpu_s(pid) - earlier) / INSTANCES:,.0f}")
    print(f"  Normal work meanwhile: {len(took):,} instances, p95 {p95_ms(took):.0f} ms")


def main() -> None:
    from orchestrator import catalog, solutions
    from orchestrator.people.actors import SYSTEM
    from orchestrator.processes import MigrationPlan
    from orchestrator.processes.models import Instance
    from orchestrator.repair import batches

    with ExitStack() as running:
        postgresql = running.enter_context(servers.postgresql(durable=True))
        casewright = Casewright(Path(running.enter_context(tempfile.TemporaryDirectory())))
        casewright.env["DATABASE_URL"] = url = f"{postgresql.url}/postgres"
        casewright("migrate")
        running.enter_context(using_url(url))
        solutions.deploy(solutions.from_files(files()))
        after_an_outage()
        solutions.deploy(solutions.from_files(files("approve")))
        scheduler = running.enter_context(casewright.started("scheduler")).pid
        server = int(Path(postgresql.folder, "postmaster.pid").read_text().split()[0])
        time.sleep(8)  # The scheduler starts, and catches up with what was made.
        with normal_work() as took:
            time.sleep(3)
        print(f"Normal work alone, from start to end: p95 {p95_ms(took):.0f} ms")

        orders, target = Instance.objects.filter(process="order"), catalog.current().newest("process", "order")
        assert target
        plan = MigrationPlan(orders[0].version_id, target.id)
        measure("Retry", lambda: batches.start("retry", orders, SYSTEM).id, scheduler, server)
        measure("Migrate", lambda: batches.start("migrate", orders, SYSTEM, plan=plan).id, scheduler, server)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    logging.disable(logging.WARNING)
    main()
