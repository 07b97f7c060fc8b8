"""The callers and the case handler. Like real ones, they try again until they are told yes."""

import time
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Event, Thread

import httpx
from django.db import DatabaseError, connection
from kafka.errors import KafkaError

from bpmn.feel import from_json, to_json
from orchestrator.examples.card_simulator import simulate
from orchestrator.processes import CompleteTask, apply
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Task
from tests.support.instances import person

TOPIC = "card.payment"
CARDS = 150
BATCH = 10


def transactions(seed, count):
    stream = simulate(seed, CARDS, 2 * CARDS, datetime(2024, 1, 1, tzinfo=UTC), count / CARDS)
    for number, (event, _) in zip(range(count), stream, strict=False):
        # More alerts than life has, so that many of them race with verdicts.
        yield from_json(to_json(event | {"amount": float(event["amount"]) * (40 if number % 25 == 0 else 1)}))


class Workload:
    """Sends at a pace that `allow` sets. What was acknowledged is in `accepted`; what the handler saw, in `shown`."""

    def __init__(self, stack, token, events):
        self.stack, self.events = stack, events
        self.client = httpx.Client(base_url=stack.address, headers={"Authorization": f"Bearer {token}"}, timeout=20)
        self.accepted, self.reminders, self.shown = {"http": set(), "kafka": set()}, set(), set()
        self.allowed, self.stop = 0, Event()
        self.threads = [Thread(target=self.send, args=[way]) for way in self.accepted] + [Thread(target=self.review)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        for thread in self.threads:
            thread.join()
        self.client.close()

    def allow(self, count):
        self.allowed = min(self.allowed + count, len(self.events))

    @contextmanager
    def trickling(self):
        """A fault that waits for a commit needs work until it gets one."""
        done = Event()

        def trickle():
            while not done.wait(0.5):
                self.allow(BATCH)

        (thread := Thread(target=trickle)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def has_sent_all_allowed(self):
        return sum(map(len, self.accepted.values())) >= self.allowed

    def send(self, way):
        mine = list(range(list(self.accepted).index(way), len(self.events), 2))
        # A producer is costly to make, so it is given more at once.
        size = BATCH if way == "http" else 5 * BATCH
        while not self.stop.wait(0.1):
            batch = [self.events[number] for number in mine[:size] if number < self.allowed]
            if batch and (self.post(batch) if way == "http" else self.produce(batch)):
                self.accepted[way] |= {event["id"] for event in batch}
                del mine[: len(batch)]

    def post(self, batch):
        reminder = {"process": "reminder", "id": batch[0]["id"]}
        try:
            self.reminders.add(reminder["id"])
            self.client.post("/api/instances", json=reminder).raise_for_status()
            self.client.post("/api/events", content=to_json(batch)).raise_for_status()
        except httpx.HTTPError:
            return False
        return True

    def produce(self, batch):
        try:
            self.stack.broker.send(TOPIC, [to_json(event).encode() for event in batch], max_block_ms=2000)
        except KafkaError:
            return False
        return True

    def review(self):
        while not self.stop.wait(0.5):
            try:
                verdicts = [self.verdict_on(task) for task in Task.objects.filter(state="active")[:50]]
                # Alerts may join while the handler reads.
                time.sleep(0.2)
                apply(verdicts)
            except DatabaseError:
                connection.close()
        connection.close()

    def verdict_on(self, task):
        if task.element == "approve_block":
            return CompleteTask(task.id, {"approval": "block"}, actor=person("bob"))
        alerts = variables_of(task.instance)["alerts"]
        self.shown |= {alert["event"]["id"] for alert in alerts}
        return CompleteTask(task.id, {"verdict": "fraud"}, alerts_shown=len(alerts), actor=person("ann"))
