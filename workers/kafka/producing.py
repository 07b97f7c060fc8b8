"""From the outbox to Kafka. A row is deleted only after the broker has acknowledged its record."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from orchestrator import outbox
from orchestrator.database import transactional
from orchestrator.outbox import Record, Turn
from orchestrator.streams.set_aside import keep_unsent
from workers.kafka.clients import FAULTS_OF_A_RECORD, ID_HEADER, TIMEOUT_MS, hand_over, new_producer
from workers.loops import keep_doing

logger = logging.getLogger(__name__)

IDLE_S = 0.05
# No round begins later than this into a turn, so the last has timed out before another bridge may take over.
ROUNDS_S = 1


@dataclass
class Progress:
    sent: list[Record] = field(default_factory=list)
    refused: list[tuple[Record, str]] = field(default_factory=list)
    error: str | None = None


class Sender:
    def __init__(self, stop: Event) -> None:
        self.stop = stop
        self.producer: KafkaProducer | None = None

    def run(self) -> None:
        keep_doing(self.step, self.stop, IDLE_S)
        self.disconnect()

    def step(self) -> bool:
        topics = outbox.topics_to_send()
        for topic in topics:
            if not self.stop.is_set() and (turn := outbox.take_turn(topic)):
                record_progress(turn, self.send(turn))
        return bool(topics)

    def send(self, turn: Turn) -> Progress:
        progress, started = Progress(), time.monotonic()
        try:
            self.producer = self.producer or new_producer()
            # Raises if the topic is missing or forbidden, which `send` would find out anew for each record.
            self.producer.partitions_for(turn.topic)
            for records in rounds(turn.records):
                if time.monotonic() - started > ROUNDS_S:
                    break
                send_round(self.producer, turn.topic, records, progress)
        except KafkaError as error:
            progress.error = str(error)
            logger.error("cannot publish to the Kafka topic %s, and will try again: %s", turn.topic, progress.error)
            # Drops what it still holds, which might otherwise arrive in someone else's turn.
            self.disconnect()
        return progress

    def disconnect(self) -> None:
        producer, self.producer = self.producer, None
        if producer:
            producer.close(timeout=0)


def rounds(records: list[Record]) -> list[list[Record]]:
    """Each has at most one record of a key. Were two in flight, the first could fail and the second arrive."""
    by_round: dict[int, list[Record]] = defaultdict(list)
    earlier: dict[str | None, int] = defaultdict(int)
    for record in records:
        by_round[earlier[record.key]].append(record)
        earlier[record.key] += record.key is not None
    return list(by_round.values())


def send_round(producer: KafkaProducer, topic: str, records: list[Record], progress: Progress) -> None:
    futures = [begin_sending(producer, topic, record) for record in records]
    producer.flush(timeout=TIMEOUT_MS / 1000)
    progress.sent += [record for record, future in zip(records, futures, strict=True) if future.succeeded()]
    for record, future in zip(records, futures, strict=True):
        if future.succeeded():
            continue
        if not isinstance(future.exception, FAULTS_OF_A_RECORD):
            raise KafkaError(str(future.exception))
        if len(records) > 1:
            # The broker refuses a whole batch for one record's fault.
            send_round(producer, topic, [record], progress)
        else:
            progress.refused.append((record, f"the broker refused it: {future.exception}"))


def begin_sending(producer: KafkaProducer, topic: str, record: Record) -> Any:
    key = None if record.key is None else record.key.encode()
    headers = [(ID_HEADER, record.record_id.encode())]
    timestamp_ms = int(record.created_at.timestamp() * 1000)
    return hand_over(producer, topic, record.value.encode(), key, headers, None, timestamp_ms)


@transactional
def record_progress(turn: Turn, progress: Progress) -> None:
    keep_unsent(turn.topic, progress.refused)
    outbox.end_turn(turn, progress.sent + [record for record, _ in progress.refused], progress.error)
