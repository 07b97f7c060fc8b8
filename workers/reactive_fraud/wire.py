"""Reading one action from the topic, and writing answers to it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from threading import Event

from kafka import KafkaProducer
from kafka.errors import KafkaError

from bpmn.errors import Rejection
from bpmn.feel import Variables, from_json, to_json, to_text
from workers.kafka.clients import FAULTS_OF_A_RECORD, TIMEOUT_MS, hand_over, new_consumer, new_producer
from workers.loops import PAUSE_AFTER_ERROR_S

logger = logging.getLogger(__name__)

Answering = Callable[[list[Variables]], list[Variables]]


def serve(topic: str, group: str, action: str, answer: Answering, stop: Event) -> None:
    """At least once: offsets are committed after the answers are sent. The process ignores a repeat."""
    while not stop.is_set():
        try:
            with closing(new_consumer(group)) as consumer, closing(new_producer()) as producer:
                consumer.subscribe([topic])
                while not stop.is_set():
                    if fetched := consumer.poll(timeout_ms=250, max_records=1000):
                        values = (record.value for records in fetched.values() for record in records)
                        if asked := list(with_action(action, values)):
                            send(producer, topic, answer(asked))
                        consumer.commit(timeout_ms=TIMEOUT_MS)
        except KafkaError as error:
            logger.error("will try again: %s", str(error))
            stop.wait(PAUSE_AFTER_ERROR_S)


def with_action(action: str, values: Iterable[bytes | None]) -> Iterator[Variables]:
    """What cannot be read is left to the bridge, which sets it aside."""
    for value in values:
        with suppress(Rejection):
            record = from_json(value or b"")
            if isinstance(record, dict) and record.get("action") == action and record.get("id") is not None:
                yield record


def send(producer: KafkaProducer, topic: str, records: list[Variables]) -> None:
    futures = [hand_over(producer, topic, to_json(each).encode(), to_text(each["id"]).encode()) for each in records]
    producer.flush(timeout=2 * TIMEOUT_MS / 1000)
    for future in futures:
        if isinstance(future.exception, FAULTS_OF_A_RECORD):
            # Trying again would hold up its partition for ever. The process's timeout hands it to a person.
            logger.warning("a record cannot be sent, and is dropped: %s", future.exception)
        elif not future.succeeded():
            raise KafkaError(str(future.exception))
