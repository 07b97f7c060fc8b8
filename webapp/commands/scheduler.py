import logging
from threading import Thread

import click

from orchestrator.database import prepare
from webapp.monitoring.watching import be_watched
from workers.loops import schedule, stop_on_signal
from workers.task_mail import keep_mailing

logger = logging.getLogger(__name__)


@click.command("scheduler")
def command() -> None:
    """Fire timers, and wake workers for jobs that are due. Any number may run at once."""
    prepare()
    be_watched()
    stop = stop_on_signal()
    logger.info("Scheduling")
    Thread(target=keep_mailing, args=[stop], name="task mail", daemon=True).start()
    schedule(stop)
