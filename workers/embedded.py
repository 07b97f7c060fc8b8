"""Running jobs with no Celery: in threads beside the web server, or in the caller's own."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from threading import Event, Thread

from orchestrator import monitors
from orchestrator.events import deliveries
from orchestrator.monitors import Watchers
from orchestrator.processes import leases, waking
from orchestrator.processes.due import do_what_is_due
from orchestrator.processes.outcomes import Outcome, outcomes_of_events
from orchestrator.repair.working import work_on_batches
from workers.deliveries import deliver_some
from workers.handlers import Handler, load_handlers
from workers.loops import SWEEP_S, schedule, surviving
from workers.monitoring import passing_watchers
from workers.runner import Runner
from workers.task_mail import keep_mailing

# A derived event or a provider's reply may set off further rules. Live events would do so without end.
ROUNDS_MAX = 5


def start_threads(stop: Event, topics: Sequence[str] | None = None) -> None:
    """The scheduler, and a thread for each topic, so that a slow one holds up no other."""
    handlers = load_handlers()
    runners = [Runner(handlers[topic]) for topic in topics or handlers]
    news = {runner.handler.topic: Event() for runner in runners}

    def wake(topics: set[str]) -> None:
        for topic in topics & news.keys():
            news[topic].set()

    def serve(runner: Runner) -> None:
        has_work = news[runner.handler.topic]
        while not stop.is_set():
            has_work.wait()
            has_work.clear()
            while not stop.is_set() and surviving(runner.run_batch, stop):
                pass

    def schedule_until_stopped() -> None:
        schedule(stop)
        wake(set(news))

    waking.listeners.append(wake)
    Thread(target=schedule_until_stopped, name="scheduler").start()
    Thread(target=keep_mailing, args=[stop], name="task mail", daemon=True).start()
    for runner in runners:
        Thread(target=serve, args=[runner], name=runner.handler.topic).start()


def drain(handlers: Mapping[str, Handler] | None = None, watchers: Watchers | None = None) -> None:
    """Do, in this thread, all that can be done now. Watchers that are kept between calls keep their windows."""
    runners = {topic: Runner(handler) for topic, handler in (handlers or load_handlers()).items()}
    with nullcontext(watchers) if watchers else passing_watchers() as watching:
        while do_some(runners) | watching.step() | deliver_some():
            pass


def do_some(runners: dict[str, Runner]) -> bool:
    jobs = sum(runners[topic].run_batch() for topic in sorted(leases.topics_with_work() & runners.keys()))
    return do_what_is_due() | work_on_batches() or jobs > 0


def settle(
    positions: Sequence[int], on_waiting: Callable[[str], None] | None = None, watchers: Watchers | None = None
) -> list[Outcome]:
    """Work until no instance that these events started has a job left. Workers elsewhere may take their share."""
    while True:
        drain(watchers=watchers)
        outcomes = list(outcomes_of_events(positions).values())
        topics = {outcome.topic for outcome in outcomes if outcome.state == "running" and outcome.topic}
        if not topics:
            return outcomes
        if on_waiting:
            on_waiting(f"waiting for a worker on {', '.join(sorted(topics))}")
        time.sleep(SWEEP_S)


def catch_up(on_waiting: Callable[[str], None], watchers: Watchers) -> None:
    """Work until the rules have seen all that is logged, and what they derive has gone out or has failed to."""
    for _ in range(ROUNDS_MAX):
        end = monitors.log_end()
        drain(watchers=watchers)
        while waiting := [*monitors.behind(end), *deliveries.untried_targets(end)]:
            on_waiting(f"waiting for {', '.join(waiting)}")
            time.sleep(SWEEP_S)
            drain(watchers=watchers)
        if monitors.log_end() == end:
            return
