import logging
from contextlib import closing
from functools import partial
from pathlib import Path
from uuid import uuid4

import click
from django.conf import settings
from kafka.errors import KafkaError

from bpmn.errors import Rejection
from webapp.commands.options import EXISTING_FILE
from webapp.monitoring.watching import be_watched
from workers.kafka import clients
from workers.loops import stop_on_signal
from workers.reactive_fraud import features, scoring, wire

logger = logging.getLogger(__name__)

SENT_AT_ONCE = 1000
topic_option = click.option("--topic", default="card.transaction", show_default=True)


@click.group("reactive_fraud")
def command() -> None:
    """Run the Kafka services of the example reactive_fraud."""
    clients.quieten_library()


@command.command("features")
@topic_option
def run_features(topic: str) -> None:
    """Answer "Calc Features", making up the features that a transaction does not bring."""
    serve("features", topic, features.ACTION, features.calculate)


@command.command("scoring")
@topic_option
@click.option(
    "--model",
    type=EXISTING_FILE,
    default=scoring.SHIPPED_MODEL,
    help="An H2O MOJO with the classes 0 and 1. By default the shipped one.",
)
def run_scoring(topic: str, model: Path) -> None:
    """Answer "Features Calculated" with a verdict."""
    serve("scoring", topic, scoring.ACTION, partial(scoring.score, scoring.load(model)))


@command.command("send")
@topic_option
@click.option("--count", type=click.IntRange(1), default=100, show_default=True)
def send(topic: str, count: int) -> None:
    """Send "Transaction Received" for some new ids, and print them."""
    try:
        with closing(clients.new_producer()) as producer:
            for start in range(0, count, SENT_AT_ONCE):
                ids = [str(uuid4()) for _ in range(min(SENT_AT_ONCE, count - start))]
                wire.send(producer, topic, [{"id": id, "action": "Transaction Received"} for id in ids])
                click.echo("\n".join(ids))
    except KafkaError as error:
        raise Rejection(f"cannot send to {topic}; check that the broker runs and has that topic: {error}") from None


def serve(name: str, topic: str, action: str, answer: wire.Answering) -> None:
    clients.connection_options()
    be_watched()
    stop = stop_on_signal()
    logger.info('Answering "%s" on %s', action, topic)
    wire.serve(topic, f"{settings.KAFKA_GROUP}-{name}", action, answer, stop)
