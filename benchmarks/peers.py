"""Three service tasks beside the peers, on one PostgreSQL with fsync on, counting the CPU of every process.

Casewright's count includes the scheduler's reading of all history into the reports. The one argument is the number of
instances in each part.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import django

from benchmarks import rest_load, verdict
from benchmarks.installation import Installation, installed, wait_until_at_rest
from benchmarks.meter import Cost, metering
from benchmarks.orders import DIAGRAM, STEPS, order
from bpmn.feel import from_python
from orchestrator.database import query

INSTANCES, WARM_UP, BATCH, CALLERS = 2000, 200, 100, 16
# A batch is so cheap that fewer would drown in the clock's ticks.
TIMES_AS_MANY_IN_BATCHES = 5
BATCHES_RATIO_MIN, YARDSTICKS_MAX = 5, 21


def deploy(installation: Installation, key: str, *topics: str) -> None:
    (file := installation.folder / f"{key}.bpmn").write_text(DIAGRAM.format(key, *topics))
    installation.casewright("deploy", file)


def require_completed(key: str, count: int) -> None:
    sql = "SELECT count(*) FROM orchestrator_instance WHERE process = %s AND state = 'completed'"
    if query(sql, key) != [(count,)]:
        sys.exit("not every instance has completed")


def dbos(installation: Installation, count: int) -> Cost:
    """Of its cheapest way."""
    from benchmarks import dbos_peer

    url, costs = f"{installation.postgresql.url}/dbos", []
    with dbos_peer.ways(url, CALLERS, BATCH) as ways:
        for name, way in ways.items():
            way(range(WARM_UP))
            with metering(count, {"PostgreSQL": installation.postgresql.pid}, url, "DBOS") as cost:
                way(range(count))
            print(f"DBOS, {name}: {cost}", flush=True)
            costs.append(cost)
        if dbos_peer.succeeded() != len(ways) * (WARM_UP + count):
            sys.exit("not every workflow has succeeded")
    return min(costs, key=lambda cost: cost.all_cpu_us)


def through_celery(installation: Installation, count: int) -> tuple[Cost, Cost]:
    """In batches, and one at a time. As with DBOS, the callers are threads of this process."""
    from django.conf import settings

    from orchestrator.processes import StartProcess, apply, apply_one, waking

    settings.REDIS_URL = installation.redis_url
    from workers import celery_app

    waking.listeners.append(celery_app.wake)
    deploy(installation, "order", *STEPS)
    installation.start("worker", "worker", "--topics", *STEPS)

    def start(number: int) -> StartProcess:
        return StartProcess("order", from_python(order(number)))

    def in_batches(count: int) -> None:
        for first in range(0, count, BATCH):
            apply([start(number) for number in range(count)[first : first + BATCH]])
        wait_until_at_rest()

    in_batches(WARM_UP)
    with installation.metering(many := count * TIMES_AS_MANY_IN_BATCHES, "caller") as batches:
        in_batches(many)
    with ThreadPoolExecutor(CALLERS) as callers, installation.metering(count, "callers") as singly:
        list(callers.map(lambda number: apply_one(start(number)), range(count)))
        wait_until_at_rest()
    require_completed("order", WARM_UP + many + count)
    return batches, singly


def through_rest(installation: Installation, count: int) -> Cost:
    """The clients' own CPU is not counted, as it was not for Camunda."""
    deploy(installation, rest_load.KEY, *[rest_load.TOPIC] * len(STEPS))
    token = installation.casewright("token", "load", "--role", "service").stdout.strip()
    address = installation.serve()
    rest_load.run(address, token, range(WARM_UP))
    wait_until_at_rest()
    with installation.metering(count) as cost:
        rest_load.run(address, token, range(count))
        wait_until_at_rest()
    require_completed(rest_load.KEY, WARM_UP + count)
    return cost


def yardstick(installation: Installation, count: int) -> Cost:
    """A transaction of `pgbench -n -N -c 4` at scale 1, in PostgreSQL's CPU alone."""

    def pgbench(*options: str) -> None:
        command = [installation.postgresql.programs / "pgbench", *options, installation.database_url]
        subprocess.run(command, check=True, capture_output=True)

    pgbench("-i", "-s", "1")
    with metering(4 * count, {"PostgreSQL": installation.postgresql.pid}, installation.database_url) as cost:
        pgbench("-n", "-N", "-c", "4", "-t", str(count))
    return cost


def main(count: int) -> None:
    with installed(CASEWRIGHT_HANDLERS="benchmarks.order_handlers") as installation:
        peer = dbos(installation, count)
        installation.start("scheduler", "scheduler")
        rest, unit = through_rest(installation, count), yardstick(installation, 2 * count)
        print(f"pgbench: {unit}\nThrough /engine-rest: {rest}")
        units = rest.all_cpu_us / unit.all_cpu_us
        print(f"  {units:.1f} transactions of pgbench, target {YARDSTICKS_MAX}: {verdict(units <= YARDSTICKS_MAX)}")
        batches, singly = through_celery(installation, count)
    for title, cost, target in (
        (f"in batches of {BATCH}", batches, BATCHES_RATIO_MIN),
        (f"one at a time by {CALLERS} callers", singly, 1),
    ):
        ratio = peer.all_cpu_us / cost.all_cpu_us
        print(f"Through Celery, {title}: {cost}")
        print(f"  DBOS's cheapest way takes {ratio:.1f} times as much, target {target}: {verdict(ratio >= target)}")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main(int(sys.argv[1]) if sys.argv[1:] else INSTANCES)
