"""How long the Operate pages, reports and searches take with a million instances on PostgreSQL, spread over a year.

`python -m benchmarks.operate [INSTANCES]`
"""

import logging
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from time import perf_counter

from benchmarks import verdict
from benchmarks.crowd import multiply, scratch_postgresql
from orchestrator import clock
from tests.support.diagrams import process

INSTANCES, ORIGINALS, HOURS_APART = 1_000_000, 5000, 43
INCIDENTS = 5000
ROUNDS, TARGET_MS = 20, 200
# The clean-up must outrun the fastest inflow.
BATCHES, CLEAN_UP_TARGET = 60, 2000
COUNTRIES = ["SE"] * 10 + ["DE"] * 5 + ["NO", "DK", "FI", "NL", "FR"]

LOAN = (
    process("loan")
    .exclusive("route")
    .when("=amount < 2000")
    .end("granted_at_once")
    .at("route")
    .otherwise()
    .service_task("check")
    .exclusive("verdict")
    .when("=score < 0.8")
    .end("granted")
    .at("verdict")
    .otherwise()
    .user_task("review")
    .end("reviewed")
)


def fill(instances: int) -> None:
    """One in twenty is still running."""
    from orchestrator import solutions
    from orchestrator.processes import CompleteJob, CompleteTask, StartProcess, apply, leases
    from orchestrator.processes.models import Job, Task

    random, times = Random(7), instances // ORIGINALS
    now = datetime.now(UTC) - timedelta(hours=HOURS_APART * times)
    with clock.following(lambda: now):
        solutions.deploy(solutions.from_files({"loan.bpmn": LOAN.xml()}))
        for turn in range(250):
            now += timedelta(hours=HOURS_APART / 250 * random.uniform(0.5, 1.5))
            amounts = [round(random.lognormvariate(8, 1)) for _ in range(ORIGINALS // 250)]
            starts = [{"amount": amount, "country": random.choice(COUNTRIES)} for amount in amounts]
            apply([StartProcess("loan", each, f"L{turn}.{n}") for n, each in enumerate(starts)])
            leases.claim("check", "bench", 1000, timedelta(days=9))
            jobs = [job for job in Job.objects.order_by("id").values_list("id", flat=True) if random.random() < 0.2]
            apply(
                [
                    CompleteJob(job, "bench", variables={"score": Decimal(random.randrange(10_000)) / 10_000})
                    for job in jobs
                ]
            )
            tasks = Task.objects.filter(ended_at=None).order_by("id").values_list("id", flat=True)
            apply([CompleteTask(task) for task in tasks if random.random() < 0.01])
    multiply(times, HOURS_APART)
    add_trouble()


def add_trouble() -> None:
    """An outage, stray messages, a batch, a long audit log, and a second version to migrate to."""
    from django.db import transaction

    from orchestrator import solutions
    from orchestrator.audit.log import record
    from orchestrator.database import execute
    from orchestrator.people.accounts import ensure_user
    from orchestrator.people.actors import SYSTEM
    from orchestrator.processes import FailJob, SendMessage, StartProcess, apply, leases
    from orchestrator.processes.models import Instance, Job
    from orchestrator.repair import batches
    from orchestrator.reports.following import catch_up

    logging.disable(logging.WARNING)
    for _ in range(INCIDENTS // 500):
        started = apply([StartProcess("loan", {"amount": 5000, "country": "SE"})] * 500)
        jobs = list(Job.objects.filter(root__in=[each.instance for each in started]).values_list("id", flat=True))
        leases.claim("check", "bench", len(jobs), timedelta(days=9), jobs)
        apply([FailJob(job, "bench", error="Connection refused", attempts_left=0) for job in jobs])
    apply([SendMessage("Stray", str(key), time_to_live=timedelta(days=1)) for key in range(2000)])
    with transaction.atomic():
        for number in range(200):
            ensure_user(f"user-{number}", ["handler"], [f"group-{number % 10}"])
        for number in range(5000):
            record("admin", "RepairInstance", f"instance {number}")
    batches.pause(batches.start("suspend", Instance.objects.filter(ended_at=None), SYSTEM).id, SYSTEM)
    solutions.deploy(solutions.from_files({"loan.bpmn": LOAN.xml().replace(b'"review"', b'"assess"')}))
    catch_up()
    execute("VACUUM ANALYZE")


def pages() -> list[str]:
    from orchestrator.processes.causes import open_incidents
    from orchestrator.processes.models import HeldMessage
    from orchestrator.reports.figures import versions_of

    incident, version = open_incidents().latest("id"), versions_of("loan")[0]
    instance, loans = f"instances/{incident.instance_id}", "instances?process=loan"
    last_hour, long_ago = (f"{clock.now() - timedelta(hours=hours):%Y-%m-%dT%H:%M}" for hours in (1, 23))
    return [
        *("", "incidents", "instances", "instances?state=active", "instances?suspended=on", "instances?topic=check"),
        *(f"instances?started_since={last_hour}", f"instances?started_since={long_ago}&started_until={last_hour}"),
        *(loans, f"{loans}&layer=frequency", f"{loans}&layer=duration&period=all", f"{loans}&at=review"),
        *(f"{loans}&cause={incident.id}", f"{loans}&version={version}&state=active"),
        f"{loans}&where=country=SE&where=amount>1000",
        *(instance, f"{instance}/repair", f"{instance}/path.svg"),
        *(
            "batches",
            "batches/1",
            f"batches/new?kind=retry&cause={incident.id}",
            "batches/new?kind=cancel&process=loan",
        ),
        *("migration", f"migration?source={version}"),
        *("messages", f"messages/{HeldMessage.objects.latest('id').id}", "records", "workers"),
        *("people", "people/1", "audit", "audit?text=nothing"),
        *("reports", "reports?period=all", "reports?period=1d", "reports?period=365d", "retention"),
    ]


def questions() -> dict[str, Callable[[], object]]:
    from django.test import Client

    from orchestrator.people.accounts import ensure_user
    from orchestrator.processes import listing
    from orchestrator.reports import figures, finding
    from orchestrator.reports.conditions import parse_condition
    from orchestrator.reports.finding import Search
    from orchestrator.reports.periods import Period

    client = Client(SERVER_NAME="localhost")
    client.force_login(ensure_user("admin", ["admin"]))
    long_ago = Period(clock.now() - timedelta(days=300), clock.now() - timedelta(days=270))
    versions = figures.versions_of("loan")

    def page(path: str) -> None:
        if (status := client.get(path).status_code) != 200:
            sys.exit(f"{path} answered {status}")

    def search(*conditions: str, at: str = "", passed: str = "") -> object:
        return finding.read_page(
            Search("loan", at=at, passed=passed, conditions=tuple(map(parse_condition, conditions)))
        )

    searches = [
        ("country = SE", "amount > 1000"),
        ("country = NO", "amount > 30000"),
        ("score > 0.99", "amount > 20000"),
        ("country = DK", "amount = 2500"),
        ("score > 0.5", "amount < 1500"),
        ("country ~ n", "score < 0.1"),
        ("country ~ x", "amount > 1000"),
    ]
    return {
        "Heat map, all time": lambda: figures.heat(versions),
        "Heat map, 100 days": lambda: figures.heat(versions, Period.last(days=100)),
        "Live and incident counts": lambda: (figures.live_counts(versions), figures.incident_counts(versions)),
        "Throughput": lambda: figures.throughput(figures.versions_of()),
        "Waiting at an element": lambda: search(at="review"),
        "Passed an element": lambda: search(passed="reviewed"),
        "Ended in a month, long ago": lambda: listing.read_page(Search("loan", ended=long_ago)),
        "Waiting at an element, and a variable": lambda: search("country = FI", at="check"),
        **{f"Search for {' and '.join(each)}": partial(search, *each) for each in searches},
        **{f"/operate/{path}": partial(page, f"/operate/{path}") for path in pages()},
    }


def measure() -> None:
    for name, ask in questions().items():
        ask()
        times_ms = []
        for _ in range(ROUNDS):
            began = perf_counter()
            ask()
            times_ms.append((perf_counter() - began) * 1000)
        ms = sorted(times_ms)[ROUNDS * 95 // 100 - 1]
        print(f"{name}: p95 {ms:.0f} ms, target {TARGET_MS}: {verdict(ms <= TARGET_MS)}", flush=True)


def measure_clean_up() -> None:
    """Half of the instances are overdue, and the first batches are timed."""
    from orchestrator.people.actors import SYSTEM
    from orchestrator.retention.expiring import expire
    from orchestrator.retention.models import Policy
    from orchestrator.retention.policies import set_period

    set_period("process", "loan", 180, SYSTEM)
    times_s = []
    for _ in range(BATCHES):
        began = perf_counter()
        if not expire():
            break
        times_s.append(perf_counter() - began)
    rate = Policy.objects.get().deleted / sum(times_s)
    print(f"Instances deleted per second: {rate:,.0f}, target {CLEAN_UP_TARGET:,}: {verdict(rate >= CLEAN_UP_TARGET)}")
    print(f"Longest transaction of the clean-up: {max(times_s) * 1000:.0f} ms")


if __name__ == "__main__":
    with scratch_postgresql():
        fill(int(sys.argv[1]) if sys.argv[1:] else INSTANCES)
        measure()
        measure_clean_up()
