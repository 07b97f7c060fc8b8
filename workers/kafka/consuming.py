"""From Kafka into the database. An offset is committed only after its record is."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any

from django.conf import settings
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from orchestrator import clock
from orchestrator.monitors import ticks
from orchestrator.streams import backlog
from orchestrator.streams.lag import note_lag
from orchestrator.streams.receiving import consumed_topics, receive, reply_topics
from orchestrator.streams.records import Incoming, fingerprint
from workers.kafka.clients import ID_HEADER, TIMEOUT_MS, new_consumer
from workers.loops import PAUSE_AFTER_ERROR_S, SWEEP_S, surviving

logger = logging.getLogger(__name__)

BATCH = 1000
ASK_FOR_ENDS_EVERY = timedelta(seconds=2)
MEASURE_LAG_EVERY, LAG_TIMEOUT_MS = timedelta(seconds=10), 1000
EPOCH = datetime.fromtimestamp(0, UTC)


class Intake:
    def __init__(self, stop: Event) -> None:
        self.stop = stop
        self.consumer: KafkaConsumer | None = None
        self.unstored: list[Incoming] = []
        """Fetched, and waiting for the database. Nothing more is fetched or committed until it is stored."""
        self.is_paused = False
        self.ends: dict[TopicPartition, tuple[int, datetime]] = {}
        """Where each partition that is not read that far yet ended, and when."""
        self.asked_at = self.measured_at = EPOCH

    def run(self) -> None:
        while not self.stop.is_set():
            surviving(self.step, self.stop)
        self.disconnect()

    def step(self) -> None:
        try:
            if not self.unstored:
                self.unstored = self.fetch()
            if self.unstored:
                receive(self.unstored)
                self.unstored = []
                self.commit()
            if self.consumer and clock.now() >= self.asked_at + ASK_FOR_ENDS_EVERY:
                self.note_progress(self.consumer)
            if self.consumer and clock.now() >= self.measured_at + MEASURE_LAG_EVERY:
                self.measure_lag(self.consumer)
        except KafkaError as error:
            # A new consumer begins at the committed offsets.
            logger.error("cannot read from Kafka, and will try again: %s", str(error))
            self.disconnect()
            self.stop.wait(PAUSE_AFTER_ERROR_S)

    def fetch(self) -> list[Incoming]:
        topics = set(consumed_topics())
        if self.consumer and self.consumer.subscription() != topics:
            # One that changes its subscription can be left with the partitions of the old one.
            self.disconnect()
        if not topics:
            self.stop.wait(SWEEP_S)
            return []
        if not self.consumer:
            self.consumer = new_consumer(settings.KAFKA_GROUP)
            self.consumer.subscribe(sorted(topics))
        held_back = topics - reply_topics() if self.is_overloaded() else set()
        try:
            return poll(self.consumer, held_back)
        except Exception:
            # Its position may be past records that it did not hand over.
            self.disconnect()
            raise

    def note_progress(self, consumer: KafkaConsumer) -> None:
        """For the rules, whose clocks must not pass an event that is still in Kafka."""
        now = self.asked_at = clock.now()
        topics, assigned = ticks.topics_for_rules() & consumer.subscription(), consumer.assignment()
        own = [partition for partition in assigned if partition.topic in topics]
        ends = consumer.end_offsets(own, timeout_ms=TIMEOUT_MS) if own else {}
        self.ends = {partition: self.ends.get(partition, (end, now)) for partition, end in ends.items()}
        read: dict[tuple[str, int], datetime | None] = {}
        for topic in topics:
            numbers = consumer.partitions_for_topic(topic)
            read |= {(topic, number): None for number in numbers} if numbers else {(topic, ticks.NO_PARTITION): now}
        for partition, end in ends.items():
            position = consumer.position(partition, timeout_ms=TIMEOUT_MS)
            if position is not None and position >= self.ends[partition][0]:
                _, then = self.ends.pop(partition)
                read[partition.topic, partition.partition] = now if position >= end else then
        if read:
            ticks.note_read(read)

    def measure_lag(self, consumer: KafkaConsumer) -> None:
        if not (assigned := list(consumer.assignment())):
            return
        self.measured_at = clock.now()
        offsets = {}
        # It is only shown, so a partition with no leader must not stop the reading of the others.
        with suppress(KafkaError):
            for partition, end in consumer.end_offsets(assigned, timeout_ms=LAG_TIMEOUT_MS).items():
                if (position := consumer.position(partition, timeout_ms=LAG_TIMEOUT_MS)) is not None:
                    offsets[partition.topic, partition.partition] = position, end
        if offsets:
            note_lag(offsets)

    def is_overloaded(self) -> bool:
        excess = backlog.recent().excess
        if excess and not self.is_paused:
            logger.warning("reading from Kafka is paused: %s", excess)
        self.is_paused = excess is not None
        return self.is_paused

    def commit(self) -> None:
        try:
            if self.consumer:
                self.consumer.commit(timeout_ms=TIMEOUT_MS)
        except KafkaError as error:
            logger.warning("could not commit offsets, so some records may come again, to no effect: %s", str(error))

    def disconnect(self) -> None:
        consumer, self.consumer = self.consumer, None
        if consumer:
            with suppress(KafkaError):
                consumer.close(autocommit=False, timeout_ms=2000)


def poll(consumer: KafkaConsumer, held_back: set[str]) -> list[Incoming]:
    """A paused consumer goes on polling, or the group would take its partitions away."""
    consumer.resume(*(partition for partition in consumer.paused() if partition.topic not in held_back))
    consumer.pause(*(partition for partition in consumer.assignment() if partition.topic in held_back))
    fetched: list[Incoming] = []
    for partition, records in consumer.poll(timeout_ms=1000 * SWEEP_S, max_records=BATCH).items():
        if partition.topic in held_back:
            # It was assigned during this very poll.
            consumer.seek(partition, records[0].offset)
        else:
            fetched += map(incoming, records)
    return fetched


def incoming(record: Any) -> Incoming:
    place, value = (record.topic, record.partition, record.offset), record.value or b""
    header = dict(record.headers).get(ID_HEADER)
    record_id = header.decode(errors="replace").replace("\0", "") if header else None
    timestamp_ms = record.timestamp or 0
    return Incoming(
        *place, record.key, value, time_of(timestamp_ms), record_id, fingerprint(*place, timestamp_ms, value)
    )


def time_of(timestamp_ms: int) -> datetime:
    """A producer may give any number, or -1 for none."""
    with suppress(OverflowError):
        if timestamp_ms > 0:
            return EPOCH + timedelta(milliseconds=timestamp_ms)
    return EPOCH
