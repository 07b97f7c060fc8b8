"""Kafka clients, as the settings describe them."""

import logging
import re
import ssl
import time
from typing import Any

from django.conf import settings
from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError
from kafka.future import Future

from bpmn.errors import Rejection

ID_HEADER = "casewright-id"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
FAULTS_OF_A_RECORD = (InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError)

# Far shorter than Kafka's defaults, so that a fault costs seconds.
TIMEOUT_MS = 5000
BOOTSTRAP_MS = 5000
SESSION_TIMEOUT_MS = 8000
REPEAT_AFTER_S = 30


class Sparingly(logging.Handler):
    """Passes on each of the library's messages now and then. In an outage it repeats them ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self.quiet_until: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now >= self.quiet_until.get(place, now):
            self.quiet_until[place] = now + REPEAT_AFTER_S
            logging.getLogger().handle(record)


def quieten_library() -> None:
    library = logging.getLogger("kafka")
    library.handlers, library.propagate = [Sparingly()], False


def connection_options() -> dict[str, Any]:
    """Raises if the settings cannot work."""
    if not settings.KAFKA_SERVERS:
        raise Rejection("set KAFKA_BOOTSTRAP_SERVERS to the brokers' addresses, as in kafka-1:9092,kafka-2:9092")
    for server in settings.KAFKA_SERVERS:
        if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", server):
            raise Rejection("each of KAFKA_BOOTSTRAP_SERVERS must be host:port, with no scheme and no password")
    protocol = settings.KAFKA_PROTOCOL
    if protocol not in PROTOCOLS:
        raise Rejection(f"CASEWRIGHT_KAFKA_PROTOCOL must be one of {', '.join(PROTOCOLS)}; found {protocol!r}")
    options = {
        "bootstrap_servers": settings.KAFKA_SERVERS,
        "client_id": "casewright",
        "security_protocol": protocol,
        "bootstrap_timeout_ms": BOOTSTRAP_MS,
        "reconnect_backoff_max_ms": 1000,
        # How soon a new topic or partition is noticed.
        "metadata_max_age_ms": TIMEOUT_MS,
    }
    return options | tls_options(protocol) | sasl_options(protocol)


def tls_options(protocol: str) -> dict[str, Any]:
    authority, certificate = settings.KAFKA_CA_FILE, settings.KAFKA_CERT_FILE
    if not protocol.endswith("SSL"):
        if authority or certificate:
            raise Rejection(f"a certificate is set, but CASEWRIGHT_KAFKA_PROTOCOL is {protocol}; use SSL or SASL_SSL")
        return {}
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            context.load_cert_chain(certificate, settings.KAFKA_KEY_FILE or None, password="")
    except OSError as error:
        files = "CASEWRIGHT_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE must name PEM files without a password"
        raise Rejection(f"{files}: {error}") from None
    return {"ssl_context": context}


def sasl_options(protocol: str) -> dict[str, Any]:
    mechanism, username, password = settings.KAFKA_MECHANISM, settings.KAFKA_USERNAME, settings.KAFKA_PASSWORD
    if not protocol.startswith("SASL"):
        if username:
            raise Rejection(f"a user name is set, but CASEWRIGHT_KAFKA_PROTOCOL is {protocol}; use SASL_SSL")
        return {}
    if mechanism not in MECHANISMS:
        raise Rejection(f"CASEWRIGHT_KAFKA_MECHANISM must be one of {', '.join(MECHANISMS)}; found {mechanism!r}")
    if not (username and password):
        raise Rejection(f"{protocol} needs CASEWRIGHT_KAFKA_USERNAME and CASEWRIGHT_KAFKA_PASSWORD")
    return {"sasl_mechanism": mechanism, "sasl_plain_username": username, "sasl_plain_password": password}


def new_consumer(group: str) -> KafkaConsumer:
    return KafkaConsumer(
        **connection_options(),
        group_id=group,
        metrics_enabled=False,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        session_timeout_ms=SESSION_TIMEOUT_MS,
        heartbeat_interval_ms=1000,
        request_timeout_ms=2 * TIMEOUT_MS,
        fetch_max_bytes=8 * 2**20,
    )


def new_producer() -> KafkaProducer:
    """It gives up on a record well within a sender's turn."""
    return KafkaProducer(
        **connection_options(),
        metrics_enabled=False,
        acks="all",
        linger_ms=5,
        batch_size=2**17,
        max_block_ms=2000,
        request_timeout_ms=TIMEOUT_MS - 1000,
        delivery_timeout_ms=TIMEOUT_MS,
        # The broker's limit is the one that counts.
        max_request_size=2 * settings.LIMITS.event_bytes + 2**20,
    )


def hand_over(producer: KafkaProducer, topic: str, *record: object) -> Future:
    """The client raises for a record that it finds too large itself. Here that fails like one that the broker does."""
    try:
        return producer.send(topic, *record)
    except MessageSizeTooLargeError as error:
        return Future().failure(error)
