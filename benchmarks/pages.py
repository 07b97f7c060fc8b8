"""How long the workbench's pages take on PostgreSQL, with 100,000 open tasks and a million finished instances.

`python -m benchmarks.pages [INSTANCES]`. Filling the database takes most of the time.
"""

import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from time import perf_counter, process_time

from benchmarks import verdict
from benchmarks.crowd import multiply, scratch_postgresql
from orchestrator import clock
from tests.support.diagrams import process

INSTANCES, ORIGINALS = 1_000_000, 500
ROUNDS, TARGET_MS = 40, 100
PEOPLE = 40


def fill(instances: int) -> None:
    """A tenth as many tasks are open, and as many again are done. The other instances had no human work."""
    from orchestrator import solutions
    from orchestrator.database import execute
    from orchestrator.people.accounts import ensure_user
    from orchestrator.processes import AssignTask, CompleteTask, SendMessage, StartProcess, apply
    from orchestrator.processes.models import Task
    from workers.embedded import drain

    random, times, now = Random(7), instances // 10 // ORIGINALS, datetime.now(UTC) - timedelta(days=20)
    people = [ensure_user(f"user{number}", ["handler"], ["fraud"]).actor for number in range(PEOPLE)]
    open_ids = Task.objects.filter(ended_at=None).order_by("id").values_list("id", flat=True)

    def alert(card: str) -> SendMessage:
        event = {"type": "CardTransaction", "id": f"tx{random.getrandbits(40)}", "time": now, "card": card}
        event |= {"terminal": f"T{random.randrange(2000)}", "amount": random.randrange(20, 900)}
        reason = {"feature": "amount", "label": "Amount", "value": 500, "contribution": 1, "usual": [10, 80]}
        content = {"event": event, "score": Decimal(random.randrange(50, 100)) / 100, "decision": "review"}
        content |= {"model_version": "1", "rule": f"rule{random.randrange(5)}", "reasons": [reason] * 5}
        return SendMessage("Evaluate Fraud", card, {"card": card, "alert": content})

    with clock.following(lambda: now):
        solutions.deploy(solutions.find_solution("card_fraud"))
        solutions.deploy(solutions.from_files({"payment.bpmn": process("payment").end().xml()}))
        apply([StartProcess("payment", {}, f"P{number}") for number in range(9 * ORIGINALS)])
        for turn in range(20):
            now += timedelta(days=1)
            apply([alert(f"D{turn}.{number}") for number in range(ORIGINALS // 20)])
            apply([CompleteTask(id, {"verdict": "genuine"}, actor=random.choice(people)) for id in open_ids.all()])
            drain()
        for turn in range(20):
            now = datetime.now(UTC) - timedelta(minutes=20 - turn)
            apply([alert(f"C{turn}.{number}") for number in range(ORIGINALS // 20) for _ in range(1 + number % 3)])
        apply([AssignTask(id, random.choice(people).name) for id in open_ids.all() if random.random() < 0.1])
    multiply(times)
    # The copies become unlike: each is found by its own subject, and one in five is overdue.
    execute(
        """UPDATE orchestrator_task SET subject = subject || '/' || id, words = id || '/' || words,
           due = now() + (id * 7919 %% 6000 - 1200) * interval '1 minute', escalate_to = NULL WHERE ended_at IS NULL"""
    )
    execute("VACUUM FULL orchestrator_task")
    execute("VACUUM ANALYZE orchestrator_task")


def measure() -> None:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from orchestrator.people.accounts import ensure_user
    from orchestrator.processes.models import Instance, Task
    from orchestrator.queues.saved import save_view
    from orchestrator.queues.selection import Queue, Selection

    open_tasks = Task.objects.filter(ended_at=None)
    print(f"{open_tasks.count():,} open tasks, {Instance.objects.exclude(ended_at=None).count():,} finished instances")
    task = open_tasks.filter(assignee=None, alert_count=3).latest("id")
    users = {"handler": ensure_user("user0", ["handler"], ["fraud"]), "lead": ensure_user("lea", ["lead"], ["fraud"])}
    free = Selection(Queue.AVAILABLE)
    for number, view in enumerate([free.but(min_amount=1000), free.but(min_score=0.9), free.but(news=True)]):
        save_view(users["lead"].actor, f"View {number}", view, "fraud")
    since = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    requests = [
        ("handler", "GET /work/queues/available", TARGET_MS),
        ("handler", "GET /work/queues/available?page=20", TARGET_MS),
        ("handler", "GET /work/queues/mine", TARGET_MS),
        ("handler", "GET /work/queues/approvals", TARGET_MS),
        ("handler", "GET /work/queues/available?min_amount=1000&overdue=1", TARGET_MS),
        ("handler", f"GET /work/queues/open?q={task.id}/c", TARGET_MS),
        ("handler", "GET /work/queues/open?q=c1", TARGET_MS),
        ("handler", f"GET /work/queues/available/news?newest={2**40}&read_at={since}&arrived=0", TARGET_MS),
        ("handler", f"GET /work/tasks/{task.id}", TARGET_MS),
        ("handler", "POST /work/take-next", TARGET_MS),
        ("lead", "GET /work/queues/open", TARGET_MS),
        ("lead", "GET /work/views/counts", None),
        ("lead", "GET /work/team", None),
    ]
    for role, request, target_ms in requests:
        client, times_ms, cpu_before = Client(SERVER_NAME="localhost"), [], process_time()
        client.force_login(users[role])
        method, path = request.split()
        rounds = ROUNDS if target_ms else 5
        for _ in range(1 + rounds):
            began = perf_counter()
            with CaptureQueriesContext(connection) as queries:
                if (status := client.generic(method, path).status_code) >= 400:
                    sys.exit(f"{request} answered {status}")
            times_ms.append((perf_counter() - began) * 1000)
        best, *_, p95 = sorted(times_ms[1:])[: round(rounds * 0.95)]
        cpu_ms = (process_time() - cpu_before) * 1000 / len(times_ms)
        judged = f", target {target_ms}: {verdict(p95 <= target_ms)}" if target_ms else ""
        print(f"{request}: {len(queries)} queries, Python {cpu_ms:.0f} ms, best {best:.0f}, p95 {p95:.0f}{judged}")


if __name__ == "__main__":
    with scratch_postgresql():
        fill(int(sys.argv[1]) if sys.argv[1:] else INSTANCES)
        measure()
