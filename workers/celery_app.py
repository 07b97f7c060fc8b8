"""Celery carries only the news that a topic has work. The jobs are rows, so an empty Redis loses nothing."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress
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
# A job that has company is probably part of a stream, which is worth a longer wait.
LOOKS_AFTER_ONE, LOOKS_IN_A_STREAM, LOOK_PAUSE_S = 4, 16, 0.003
# If a worker that watches a topic is held up for longer, others are told again.
WATCH_MS = 100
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


def watch_of(topic: str) -> str:
    return f"casewright-watch:{topic}"


@cache
def redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **TIMEOUTS)


class News:
    """One waiting message for a topic is enough, as its worker takes all there is. A watched topic needs none."""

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
            if not redis().exists(watch_of(topic)):
                app.send_task(TASK, [topic], queue=queue_of(topic))
        elif message != seen:
            self._waiting[topic] = message, now
        elif now - since > UNSERVED_AFTER_S:
            self._ignored_until[topic] = now + UNSERVED_LOOK_S

    def watch(self, topic: str, again: bool) -> bool:
        """Promise to look for the topic's jobs unasked. False if another has: two would only halve their batches."""
        try:
            return bool(redis().set(watch_of(topic), 1, px=WATCH_MS, nx=not again))
        except RedisError:
            return False

    def unwatch(self, topic: str) -> None:
        with suppress(RedisError):
            redis().delete(watch_of(topic))


class Shift(local):
    """One thread of a worker. A message costs more than a small batch, so it goes straight on to the jobs it makes."""

    made: set[str] | None = None
    """While it works: the topics of those jobs."""

    @cached_property
    def runners(self) -> dict[str, Runner]:
        return {topic: Runner(handler) for topic, handler in registry.items()}

    def work(self, topic: str, served: Collection[str], may_linger: Callable[[], bool] = lambda: False) -> None:
        """While jobs trickle in, it watches the topic, which spares each of them a message and a turn in the pool."""
        taken = self._follow(topic, served)
        worked, is_watching = set(taken), False
        try:
            while self._is_trickle(topic, taken) and may_linger() and self._more_comes(topic, is_watching):
                if not (is_watching := news.watch(topic, again=is_watching)):
                    break
                taken = self._follow(topic, served)
                worked.update(taken)
        finally:
            if is_watching:
                news.unwatch(topic)
        if worked:
            news.tell(worked & leases.topics_with_work())

    def _follow(self, topic: str, served: Collection[str]) -> dict[str, int]:
        """A batch, and then the jobs that it made. Returns how many it took of each topic that had any."""
        until, taken = time.monotonic() + STRAIGHT_ON_S, dict[str, int]()
        while topic:
            runner = self.runners[topic]
            asked, (count, made) = runner.size, self._run_batch(runner)
            taken |= {topic: count} if count else {}
            # A backlog goes back into the queue: other workers then share it, and other topics get their turn.
            has_backlog = count == asked and topic not in made and topic in leases.topics_with_work()
            goes_on = not has_backlog and time.monotonic() < until
            topic = min(made.intersection(served), default="") if goes_on else ""
            news.tell(made - {topic})
        return taken

    def _run_batch(self, runner: Runner) -> tuple[int, set[str]]:
        self.made = made = set[str]()
        try:
            return runner.run_batch(), made
        finally:
            self.made = None

    def _is_trickle(self, topic: str, taken: dict[str, int]) -> bool:
        return 0 < taken.get(topic, 0) < (self.runners[topic].handler.batch or 0)

    def _more_comes(self, topic: str, is_stream: bool) -> bool:
        for _ in range(LOOKS_IN_A_STREAM if is_stream else LOOKS_AFTER_ONE):
            if topic in leases.topics_with_work():
                return True
            time.sleep(LOOK_PAUSE_S)
        return False


news, shift = News(), Shift()


def wake(topics: set[str]) -> None:
    if shift.made is None:
        news.tell(topics)
    else:
        shift.made.update(topics)


def run_worker(topics: Collection[str], concurrency: int) -> None:
    never, stopping = Event(), Event()
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)

    def may_linger() -> bool:
        """Only with a thread for each topic, or a steady trickle would shut out the others."""
        return concurrency >= len(topics) and not stopping.is_set()

    @app.task(name=TASK)  # type: ignore[untyped-decorator]
    def work(topic: str) -> None:
        surviving(lambda: shift.work(topic, topics, may_linger), never)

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
