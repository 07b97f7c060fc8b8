import logging

import click
from django.conf import settings

from bpmn.errors import Rejection
from orchestrator.database import prepare
from webapp.monitoring.watching import be_watched
from workers import embedded
from workers.handlers import load_handlers
from workers.loops import stop_on_signal

logger = logging.getLogger(__name__)


@click.command("worker")
@click.option("--topics", "first", multiple=True, metavar="TOPIC...", help="By default, all that have a handler.")
@click.argument("rest", nargs=-1, metavar="")
@click.option("--without", multiple=True, metavar="TOPIC", help="Leave this to other workers; may be repeated.")
@click.option("--concurrency", type=click.IntRange(1), help="Batches at once under Celery; by default one per topic.")
def command(first: tuple[str, ...], rest: tuple[str, ...], without: tuple[str, ...], concurrency: int | None) -> None:
    """Run job handlers: as a Celery worker if REDIS_URL is set, else by watching the database."""
    handlers = load_handlers()
    topics = [topic.strip() for listed in first + rest for topic in listed.split(",")] or list(handlers)
    if unserved := [topic for topic in (*topics, *without) if topic not in handlers]:
        raise Rejection(f"no handler serves {unserved[0]}; there are {', '.join(handlers)} (see CASEWRIGHT_HANDLERS)")
    if not (topics := [topic for topic in topics if topic not in without]):
        raise Rejection("--without leaves no topic to work on")
    prepare()
    be_watched()
    logger.info("Working on %s", ", ".join(topics))
    if settings.REDIS_URL:
        from workers.celery_app import run_worker

        run_worker(topics, concurrency or len(topics))
    else:
        stop = stop_on_signal()
        embedded.start_threads(stop, topics)
        stop.wait()
