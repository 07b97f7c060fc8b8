"""What idle long polls cost other requests: `python -m benchmarks.long_polls`. It uses DATABASE_URL if that is set."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

import httpx

from benchmarks import verdict
from tests.support.cli import Casewright

POLLS = 50
POLL_MS = 5000
ROUNDS = 6
REQUESTS = 100
SLOWDOWN_MAX = 1.2
DIAGRAM = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn">
  <process id="busy" isExecutable="true">
    <startEvent id="start"/>
    <sequenceFlow id="flow" sourceRef="start" targetRef="work"/>
    <serviceTask id="work" camunda:type="external" camunda:topic="busy"/>
  </process>
</definitions>"""


@contextmanager
def served() -> Iterator[httpx.Client]:
    with tempfile.TemporaryDirectory() as home:
        casewright = Casewright(home)
        token = casewright("token", "bench", "--role", "service").stdout.strip()
        with casewright.serving(stdout=subprocess.DEVNULL) as (address, _):
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=f"{address}/engine-rest/", headers=headers, timeout=60, trust_env=False
            ) as client:
                yield client


def start_ms(client: httpx.Client) -> float:
    began = time.perf_counter()
    client.post("process-definition/key/busy/start").raise_for_status()
    return (time.perf_counter() - began) * 1000


@contextmanager
def idle_polls(client: httpx.Client) -> Iterator[None]:
    """Through a client of their own, as a large pool of connections would slow the one that is timed."""
    with ExitStack() as stack:
        client = stack.enter_context(
            httpx.Client(base_url=client.base_url, headers=client.headers, timeout=60, trust_env=False)
        )
        polls = []
        for number in range(POLLS):
            topics = [{"topicName": f"idle-{number}", "lockDuration": 1000}]
            body = {"workerId": "idle", "maxTasks": 1, "asyncResponseTimeout": POLL_MS, "topics": topics}
            polls.append(stack.enter_context(client.stream("POST", "external-task/fetchAndLock", json=body)))
        yield
        for poll in polls:
            poll.raise_for_status().read()


def main() -> None:
    alone: list[float] = []
    beside: list[float] = []
    with served() as client:
        client.post("deployment/create", files={"data": ("busy.bpmn", DIAGRAM)}).raise_for_status()
        for _ in range(ROUNDS):
            alone += [start_ms(client) for _ in range(REQUESTS)]
            with idle_polls(client):
                beside += [start_ms(client) for _ in range(REQUESTS)]
    slowdown = median(beside) / median(alone)
    print(
        f"a start takes {median(alone):.2f} ms alone, and {median(beside):.2f} ms beside {POLLS} idle polls: "
        f"{slowdown:.2f} times as long (target {SLOWDOWN_MAX}): {verdict(slowdown <= SLOWDOWN_MAX)}"
    )


if __name__ == "__main__":
    main()
