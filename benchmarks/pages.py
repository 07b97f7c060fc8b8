"""How long pages take on the embedded database, with many open tasks and finished instances.

`python -m benchmarks.pages [INSTANCES]`
"""

import sys
from datetime import UTC, datetime
from decimal import Decimal
from statistics import median
from time import perf_counter

from benchmarks import verdict
from benchmarks.scratch_log import scratch_log

TASKS, INSTANCES, ROUNDS = 5000, 2_000_000, 9
TARGET_MS = 100
# Copies of one finished instance, as only their number matters here.
COPIES = """
    INSERT INTO orchestrator_instance (process, version_id, revision, business_key, state, snapshot, started_at,
                                       ended_at, end_element, call)
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s)
    SELECT process, version_id, revision, 'tx' || n, state, '', started_at, ended_at, end_element, call
    FROM numbers, orchestrator_instance WHERE id = %s
"""


def fill(instances: int) -> None:
    """The open cases are the oldest rows, which a newest-first scan would reach last."""
    from orchestrator import solutions
    from orchestrator.database import execute
    from orchestrator.events import log_events
    from orchestrator.processes import SendMessage, apply
    from orchestrator.processes.models import Instance
    from workers.embedded import drain

    solutions.deploy(solutions.find_solution("card_fraud"))
    event = {"type": "CardTransaction", "id": "1", "time": datetime.now(UTC), "terminal": "T", "amount": 20}
    log_events([event | {"card": "C0"}])
    drain()

    def alert(number: int) -> SendMessage:
        card, score = f"C{number}", Decimal(number % 100) / 100
        content = {"event": event | {"card": card, "position": 1}, "score": score, "decision": "review"}
        return SendMessage("Evaluate Fraud", card, {"card": card, "alert": content})

    apply([alert(number) for number in range(TASKS)])
    execute(COPIES, instances, Instance.objects.get(event=1).id)


def measure() -> None:
    from django.test import Client

    from orchestrator.people.accounts import ensure_user
    from orchestrator.processes.models import Task

    task = Task.objects.get(root__business_key="C0")
    paths = {
        "handler": [
            "/work/queues/available",
            "/work/queues/available?page=100",
            "/work/queues/available?q=c49",
            f"/work/tasks/{task.id}",
        ],
        "admin": [
            "/operate/",
            "/operate/instances",
            "/operate/instances?state=active",
            "/operate/instances?state=cancelled",
            "/operate/instances?state=completed&process=fraud_case",
            "/operate/instances?state=active&process=card_fraud",
            "/operate/instances?incident=on&process=card_fraud",
            "/operate/instances?business_key=tx7&process=card_fraud",
            "/operate/instances?before=100",
            f"/operate/instances/{task.root_id}",
            "/operate/incidents",
        ],
    }
    for role in paths:
        client = Client(SERVER_NAME="localhost")
        client.force_login(ensure_user(role, [role]))
        for path in paths[role]:
            times_ms = []
            for _ in range(ROUNDS):
                began = perf_counter()
                if (status := client.get(path).status_code) != 200:
                    sys.exit(f"{path} answered {status}")
                times_ms.append((perf_counter() - began) * 1000)
            ms = median(times_ms)
            print(f"{path}: median {ms:.0f} ms, target {TARGET_MS}: {verdict(ms <= TARGET_MS)}")


if __name__ == "__main__":
    with scratch_log():
        fill(int(sys.argv[1]) if sys.argv[1:] else INSTANCES)
        measure()
