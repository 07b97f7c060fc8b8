import logging

import click

from orchestrator.database import prepare
from webapp.monitoring.watching import be_watched
from workers.handlers import load_handlers
from workers.loops import stop_on_signal
from workers.monitoring import start_threads

logger = logging.getLogger(__name__)


@click.command("monitor")
def command() -> None:
    """Run the rule files on the event log. Any number may run: one holds each file, and the others stand by."""
    load_handlers()
    prepare()
    be_watched()
    stop = stop_on_signal()
    logger.info("Monitoring")
    for thread in start_threads(stop):
        thread.join()
