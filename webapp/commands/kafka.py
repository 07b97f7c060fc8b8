import logging

import click

from orchestrator.database import prepare
from webapp.monitoring.watching import be_watched
from workers.kafka import bridge, clients
from workers.loops import stop_on_signal

logger = logging.getLogger(__name__)


@click.command("kafka")
def command() -> None:
    """Take records from Kafka's topics, and publish ours. Any number may run at once."""
    servers = clients.connection_options()["bootstrap_servers"]
    prepare()
    be_watched()
    stop = stop_on_signal()
    logger.info("Bridging to Kafka at %s", ", ".join(servers))
    for thread in bridge.start_threads(stop):
        thread.join()
