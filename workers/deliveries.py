"""Posting events to URLs, and asking data providers about them. Each happens at least once."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from hashlib import blake2b
from http import HTTPStatus

from django.db import connection

from bpmn.errors import Rejection
from bpmn.feel import Variables, from_python
from orchestrator.database import transactional
from orchestrator.database.transactions import is_outage
from orchestrator.events import deliveries, event_types, replies
from orchestrator.events.deliveries import Attempt
from orchestrator.events.log import as_sent
from orchestrator.monitors.models import RuleFailure
from orchestrator.monitors.publishing import set_aside
from orchestrator.processes.writes import storable
from orchestrator.rules import Event
from orchestrator.rules.times import DEFAULT_ZONE
from orchestrator.rules.topics import Call, Post
from workers.builtin.http import Request, send
from workers.extensions import BUILT_IN_PROVIDERS, Registry, load_providers, unregistered
from workers.loops import keep_doing, surviving

logger = logging.getLogger(__name__)

# Posts go side by side, so that a batch of them ends within its lease.
BATCH = 16
TIMEOUT_S = 10


def deliver(stop: threading.Event) -> None:
    """Posts go from a thread of their own, so that a slow URL holds up no provider."""
    posting: Future[None] | None = None

    def post_all() -> None:
        while not stop.is_set() and surviving(partial(deliver_some, kind=deliveries.POSTS), stop):
            pass
        connection.close()

    def step() -> bool:
        nonlocal posting
        if not deliveries.is_any_due():
            return False
        if (posting is None or posting.done()) and deliveries.is_any_due(deliveries.POSTS):
            posting = beside.submit(post_all)
        return deliver_some(kind=deliveries.CALLS)

    with ThreadPoolExecutor(1, "posts") as beside:
        keep_doing(step, stop)


def deliver_some(reaches_outside: bool = True, kind: str = deliveries.ALL) -> bool:
    """One batch; says whether there was any. A scenario sheet reaches only the built-in providers."""
    if not deliveries.is_any_due(kind):
        return False
    attempts, types = deliveries.claim(BATCH, kind), event_types()
    providers = load_providers() if reaches_outside else BUILT_IN_PROVIDERS
    works: dict[int, Callable[[], object]] = {}
    with ThreadPoolExecutor(BATCH, "post") as pool:
        for attempt in attempts:
            event, route = attempt.event, attempt.route
            if isinstance(route, Post) and reaches_outside:
                zone = types[event.type].zone if event.type in types else DEFAULT_ZONE
                works[attempt.id] = pool.submit(post, route, event, as_sent(event, zone)).result
            elif isinstance(route, Call) and (reaches_outside or route.provider in providers):
                works[attempt.id] = partial(ask, providers, route, event)
        errors = [error_of(works[attempt.id]) if attempt.id in works else None for attempt in attempts]
    report(attempts, errors)
    return True


def post(route: Post, event: Event, body: Variables) -> None:
    key = blake2b(f"{event.type} {event.id}".encode(), digest_size=16).hexdigest()
    reply, _, summary = send(
        Request(route.url, "POST", body=body, credential=route.credential, timeout_s=TIMEOUT_S), key
    )
    if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise Rejection(summary)


def ask(providers: Registry, call: Call, event: Event) -> None:
    if replies.is_logged(call, event):
        return
    if (cached := replies.cached(call, event)) is not None:
        replies.log_reply(call, event, cached, is_fresh=False)
        return
    if call.provider not in providers:
        raise Rejection(unregistered("provider", call.provider))
    answer = providers[call.provider](deepcopy(replies.question(call, event)))
    if not isinstance(answer, Mapping | None):
        raise Rejection(f"a provider must return a dict of fields or None, not a {type(answer).__name__}")
    if answer is not None:
        replies.log_reply(call, event, from_python(dict(answer)), is_fresh=True)


def error_of(work: Callable[[], object]) -> BaseException | None:
    try:
        work()
    except (Exception, SystemExit) as error:
        if isinstance(error, Exception) and is_outage(error):
            raise
        return error
    return None


@transactional
def report(attempts: list[Attempt], errors: list[BaseException | None]) -> None:
    for attempt, error in zip(attempts, errors, strict=True):
        # Trying again would change nothing.
        is_final = isinstance(error, Rejection)
        reason = str(error) if is_final else f"{type(error).__name__}: {error}"
        if error and not is_final and attempt.number < deliveries.ATTEMPTS_MAX:
            logger.warning(
                "could not publish the %s %s, and will try again: %s", attempt.event.type, attempt.event.id, reason
            )
            deliveries.try_later(attempt, storable(reason))
        elif deliveries.end(attempt) and error:
            step = RuleFailure.Step.URL if isinstance(attempt.route, Post) else RuleFailure.Step.CALL
            set_aside(attempt.event, step, reason)
