"""Long polls. One thread looks for work on behalf of all of them, and wakes one at a time, oldest first."""

import faulthandler
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from django.db import DatabaseError, connection
from django.http import HttpResponseBase, StreamingHttpResponse

from bpmn.feel.exchange import encode_json
from orchestrator.processes import waking
from orchestrator.processes.fetching import Wish, can_fetch
from orchestrator.processes.leases import topics_with_work
from webapp.engine_rest.routes import JSON, json_response
from webapp.server import THREADS_MAX

logger = logging.getLogger(__name__)

SWEEP_S = 0.25
HEARTBEAT_S = 5
TURN_S_MAX = 1
# Each poll keeps a thread, and other requests need some.
POLLS_MAX = THREADS_MAX * 3 // 4
# A poll whose filters turn down a topic's backlog rests this many times as long as finding that out took.
REST_FACTOR = 20

Take = Callable[[], Sequence[object] | None]
"""Gives the answer, or None to go on waiting."""


@dataclass(eq=False)
class Poll:
    wishes: Sequence[Wish]
    turn: Event = field(default_factory=Event)
    turn_over: Event = field(default_factory=Event)
    rests_until: float = 0


class Poller:
    def __init__(self) -> None:
        self.polls: list[Poll] = []
        self.is_stopping = False
        self._lock = Lock()
        self._news = Event()
        self._is_running = False
        self._is_hooked = False

    @contextmanager
    def watching(self, wishes: Sequence[Wish]) -> Iterator[Poll]:
        poll = Poll(wishes)
        with self._lock:
            self.polls = [*self.polls, poll]
            if not self._is_hooked:
                self._is_hooked = True
                waking.listeners.append(self._hear)
                on_termination(self._stop)
            if not self._is_running:
                self._is_running = True
                Thread(target=self._run, name="poller", daemon=True).start()
        # A job may have come since this request last looked.
        self._news.set()
        try:
            yield poll
        finally:
            with self._lock:
                self.polls = [other for other in self.polls if other is not poll]
            poll.turn_over.set()

    def _hear(self, topics: set[str]) -> None:
        if any(wish.topic in topics for poll in self.polls for wish in poll.wishes):
            self._news.set()

    def _stop(self) -> None:
        self.is_stopping = True
        for poll in self.polls:
            poll.turn.set()

    def _run(self) -> None:
        while self._has_polls():
            self._news.wait(SWEEP_S)
            self._news.clear()
            try:
                self._give_turns()
            except Exception as error:
                logger.error("will look for jobs again: %s", error, exc_info=not isinstance(error, DatabaseError))
                connection.close()
        connection.close()

    def _has_polls(self) -> bool:
        with self._lock:
            self._is_running = bool(self.polls)
            return self._is_running

    def _give_turns(self) -> None:
        ready, passed_over, spent_s = topics_with_work(), [], 0.0
        for poll in self.polls:
            wishes, began = [wish for wish in poll.wishes if wish.topic in ready], time.monotonic()
            if not wishes or poll.rests_until > began:
                continue
            if any(not (wish.where or wish.values) or can_fetch(wish) for wish in wishes):
                self._give_turn(poll)
                ready = topics_with_work()
            else:
                passed_over.append(poll)
                spent_s += time.monotonic() - began
        for poll in passed_over:
            poll.rests_until = time.monotonic() + spent_s * REST_FACTOR

    def _give_turn(self, poll: Poll) -> None:
        poll.turn_over.clear()
        poll.turn.set()
        if poll in self.polls:
            poll.turn_over.wait(TURN_S_MAX)


POLLER = Poller()


def on_termination(action: Callable[[], None]) -> None:
    """The server owns the signal handlers, and waits for open requests before it tells anyone that it is stopping.

    `faulthandler` alone can hook a signal from any thread and pass it on. It writes to the pipe when one comes.
    """
    heard, told = os.pipe()
    os.set_blocking(told, False)
    for number in (signal.SIGINT, signal.SIGTERM):
        faulthandler.register(number, told, all_threads=False, chain=True)

    def listen() -> None:
        os.read(heard, 1)
        action()

    Thread(target=listen, name="termination", daemon=True).start()


def long_poll(wishes: Sequence[Wish], take: Take, timeout_s: float) -> HttpResponseBase:
    if len(POLLER.polls) >= POLLS_MAX:
        return json_response([])
    return StreamingHttpResponse(awaited(wishes, take, time.monotonic() + timeout_s), content_type=JSON)


def awaited(wishes: Sequence[Wish], take: Take, deadline: float) -> Iterator[bytes]:
    """JSON may begin with spaces. Sending one is how we learn that the client has gone, as we are then not resumed."""
    answer = None
    with POLLER.watching(wishes) as poll:
        while answer is None and not POLLER.is_stopping and (left_s := deadline - time.monotonic()) > 0:
            connection.close()
            has_turn = poll.turn.wait(min(left_s, HEARTBEAT_S))
            yield b" "
            if has_turn and not POLLER.is_stopping:
                poll.turn.clear()
                answer = take()
                poll.turn_over.set()
    # Many threads take turns at polling, and each would keep a connection.
    connection.close()
    yield encode_json(answer or [])
