"""The orders as Camunda 7's clients would work them: start each, then fetch tasks by fifty and complete each."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from benchmarks.orders import STEPS, order

KEY = TOPIC = "rest_order"
THREADS, FETCHED_AT_ONCE, IDLE_PAUSE_S = 4, 50, 0.02
TYPES = {str: "String", int: "Integer", float: "Double", bool: "Boolean"}
Post = Callable[[str, object], Any]


def run(address: str, token: str, numbers: range) -> None:
    completed = [0] * THREADS

    def start(post: Post, thread: int) -> None:
        for number in numbers[thread::THREADS]:
            typed = {name: {"type": TYPES[type(value)], "value": value} for name, value in order(number).items()}
            post(f"process-definition/key/{KEY}/start", {"variables": typed})

    def work(post: Post, thread: int) -> None:
        worker = {"workerId": f"worker-{thread}"}
        wish = {**worker, "maxTasks": FETCHED_AT_ONCE, "topics": [{"topicName": TOPIC, "lockDuration": 600_000}]}
        while sum(completed) < len(numbers) * len(STEPS) and not failed:
            if not (tasks := post("external-task/fetchAndLock", wish)):
                time.sleep(IDLE_PAUSE_S)
            for task in tasks:
                assert "orderId" in task["variables"], "a task came without its variables"
                post(f"external-task/{task['id']}/complete", worker)
                completed[thread] += 1

    def connected(phase: Callable[[Post, int], None], thread: int) -> None:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

        def post(path: str, body: object) -> Any:
            connection.request("POST", f"/engine-rest/{path}", json.dumps(body).encode(), headers)
            response = connection.getresponse()
            content = response.read()
            assert response.status in (200, 204), f"{path}: {response.status} {content[:300]!r}"
            return json.loads(content) if content else None

        with closing(HTTPConnection(address.removeprefix("http://"), timeout=60)) as connection:
            try:
                phase(post, thread)
            except Exception:
                failed.append(thread)
                raise

    failed: list[int] = []
    with ThreadPoolExecutor(THREADS) as pool:
        for phase in (start, work):
            list(pool.map(connected, [phase] * THREADS, range(THREADS)))
