"""Celery carries only the news that a topic has work. The jobs are rows, so an empty Redis loses nothing."""

import logging
import time
from collections.abc import Collection
from functools import cache, cached_property
from threading import Event, Thread, local

from celery import Celery, signals
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from orchestrator.processes import leases
from workers.handlers import registry
from workers.loops import surviving
from workers.runner import Runner

logger = logging.getLogger(__name__)

TASK = "casewright.work"
SWEEP_S = 1
STRAIGHT_ON_S = 0.2
LINGER_LOOKS, LINGER_PAUSE_S = 4, 0.003
# A topic whose message nobody takes is probably for outside workers. Asking Redis after each commit would be a waste.
UNSERVED_AFTER_S, UNSERVED_LOOK_S = 1, 0.1
TIMEOUTS = {"socket_timeout": 1, "socket_connect_timeout": 1}

# Celery's fix-up for Django would connect to the database anew for every task.
app = Celery("casewright", fixups=[], set_as_current=False)
app.conf.update(
    broker_url=settings.REDIS_URL,
    broker_connection_max_retries=None,
    # A lost message is sent again anyway. And if Redis stopped before an acknowledgement, a worker would take no more.
    broker_transport_options={"ack_emulation": False},
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


def queue_of(topic: str) -> str:
    return f"casewright:{topic}"


@cache
def redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **TIMEOUTS)


class News:
    """One waiting message for a topic is enough, as its worker takes all that there is."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[object, float]] = {}
        """By topic, the message that was last seen waiting, and since when."""
        self._ignored_until: dict[str, float] = {}

    def tell(self, topics: set[str]) -> None:
        try:
            for topic in topics:
                self._tell(topic, time.monotonic())
        except (RedisError, OperationalError) as error:
            logger.warning("Redis did not take the news of jobs; it will be repeated: %s", error)

    def _tell(self, topic: str, now: float) -> None:
        if now < self._ignored_until.get(topic, 0):
            return
        seen, since = self._waiting.get(topic, (None, now))
        if (message := redis().lindex(queue_of(topic), 0)) is None:
            app.send_task(TASK, [topic], queue=queue_of(topic))
        elif message != seen:
            self._waiting[topic] = message, now
        elif now - since > UNSERVED_AFTER_S:
            self._ignored_until[topic] = now + UNSERVED_LOOK_S


class Shift(local):
    """One thread of a worker. A message costs more than a small batch, so it goes straight on to the jobs it makes."""

    made: set[str] | None = None
    """While it works: the topics of those jobs."""

    @cached_property
    def runners(self) -> dict[str, Runner]:
        return {topic: Runner(handler) for topic, handler in registry.items()}

    def work(self, topic: str, served: Collection[str]) -> None:
        until = time.monotonic() + STRAIGHT_ON_S
        while following := self._run_batch(topic, served if time.monotonic() < until else ()):
            topic = following

    def _run_batch(self, topic: str, may_follow: Collection[str]) -> str | None:
        """Returns the topic to go on with, and tells of the others."""
        self.made = made = set[str]()
        try:
            runner = self.runners[topic]
            had_work = runner.run_batch()
        finally:
            self.made = None
        if list(may_follow) == [topic] and 0 < had_work < (runner.handler.batch or 0):
            news.tell(made - {topic})
            return topic if self._more_comes(topic) else None
        # A backlog goes back into the queue: other workers then share it, and other topics get their turn.
        backlog = ({topic} - made) & leases.topics_with_work() if had_work else set()
        following = None if backlog else min(made.intersection(may_follow), default=None)
        news.tell((backlog | made) - {following})
        return following

    def _more_comes(self, topic: str) -> bool:
        """A worker of one topic lingers. Meanwhile a message stays waiting, so a stream of single jobs sends none."""
        for _ in range(LINGER_LOOKS):
            if topic in leases.topics_with_work():
                return True
            time.sleep(LINGER_PAUSE_S)
        return False


news, shift = News(), Shift()


def wake(topics: set[str]) -> None:
    if shift.made is None:
        news.tell(topics)
    else:
        shift.made.update(topics)


def run_worker(topics: Collection[str], concurrency: int) -> None:
    never = Event()

    @app.task(name=TASK)  # type: ignore[untyped-decorator]
    def work(topic: str) -> None:
        surviving(lambda: shift.work(topic, topics), never)

    def sweep() -> None:
        """The scheduler does this too, but a retry or a lost message should not depend on there being one."""
        while not never.wait(SWEEP_S):
            surviving(lambda: wake(leases.topics_with_work().intersection(topics)), never)

    Thread(target=sweep, name="sweep", daemon=True).start()
    # With any listener here, Celery leaves the logging as Django has set it up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--concurrency={concurrency}",
            f"--queues={','.join(map(queue_of, topics))}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )
