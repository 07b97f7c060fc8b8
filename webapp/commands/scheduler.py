import logging
from threading import Event

import click

from orchestrator.database import prepare
from webapp.monitoring.watching import be_watched
from workers.loops import schedule, stop_on_signal

logger = logging.getLogger(__name__)


@click.command("scheduler")
def command() -> None:
    """Fire timers, and wake workers for jobs that are due. Any number may run at once."""
    prepare()
    be_watched()
    stop = Event()
    stop_on_signal(stop)
    logger.info("Scheduling")
    schedule(stop)
