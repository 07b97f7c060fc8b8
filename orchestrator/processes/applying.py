"""The one write path."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, connection, transaction

from bpmn.errors import Blocked, NotFound, Rejection, TooLarge
from orchestrator.database import transactional
from orchestrator.database.merging import Merging
from orchestrator.database.transactions import is_fault_of_data
from orchestrator.processes import commands as c
from orchestrator.processes import (
    correlating,
    declared,
    holding,
    incidents,
    instances,
    jobs,
    messages,
    migrating,
    repairing,
    rescheduling,
    signals,
    suspending,
    tasks,
    timers,
    trouble,
    waking,
)
from orchestrator.processes.models import Incident
from orchestrator.processes.wave import FollowUp, Spoilt, Wave

logger = logging.getLogger(__name__)

T = TypeVar("T")
Desk = Callable[[Wave, list[Any]], Callable[[Any], Any]]
"""Locks and reads what some commands need, and returns the function that carries out one of them."""

DESKS: dict[Desk, tuple[type[c.Command], ...]] = {
    instances.starting: (c.StartProcess,),
    instances.changing: (c.SetVariables, c.CancelInstance),
    jobs.desk: (c.CompleteJob, c.FailJob, c.ThrowJobError, c.SetJobAttempts),
    tasks.desk: (c.OnTask,),
    timers.desk: (c.FireTimer, c.ParkTimer),
    rescheduling.desk: (c.MoveTimer,),
    correlating.desk: (c.Correlate,),
    messages.desk: (c.SendMessage, c.ReleaseHeld),
    messages.delivering: (c.Deliver,),
    signals.desk: (c.SendSignal,),
    incidents.desk: (c.RetryIncident,),
    suspending.desk: (c.SuspendInstance,),
    repairing.desk: (c.RepairInstance,),
    migrating.desk: (c.MigrateInstance,),
    holding.desk: (c.OnMessage,),
}
DESK_OF: dict[type, Desk] = {kind: desk for desk, kinds in DESKS.items() for kind in kinds}


def desk_of(command: c.Command) -> Desk:
    return next(DESK_OF[kind] for kind in type(command).__mro__ if kind in DESK_OF)


def apply(commands: Sequence[c.Command]) -> list[Any]:
    """Carry out commands, and all that they cause, in one transaction.

    Each gets its result, or else the exception that stopped it and no other.
    """
    if not commands:
        return []
    results = _unless_spoilt(partial(_apply, commands))
    if not isinstance(results, Exception):
        return results
    if len(commands) > 1:
        # One of them spoils the transaction. Halving finds it.
        middle = len(commands) // 2
        return apply(commands[:middle]) + apply(commands[middle:])
    # The fault may lie with one receiver of what it sends, and then is no reason to stop the command or the others.
    results = _unless_spoilt(partial(_apply, commands, one_by_one=True))
    if isinstance(results, Exception) and not isinstance(results, Rejection):
        trouble.log_crash(commands[0], None, results)
    return [results] if isinstance(results, Exception) else results


def _unless_spoilt(work: Callable[[], T]) -> T | Exception:
    """The result of a transaction, or else what undid it, if that is the fault of something in it."""
    try:
        return work()
    except Spoilt as spoilt:
        return spoilt.__cause__ if isinstance(spoilt.__cause__, Exception) else spoilt
    except (DatabaseError, UnicodeError, OverflowError) as error:
        if not is_fault_of_data(error):
            raise
        return Rejection(f"the database cannot store this: {error}")


apply_merged = Merging(apply, kind=lambda command: id(desk_of(command)))
"""As `apply`, but in one transaction with what other threads ask for at the same moment."""


def apply_one(command: c.Command) -> Any:
    [result] = apply_merged([command])
    if isinstance(result, Exception):
        raise result
    return result


@transactional
def apply_all(*commands: c.Command) -> list[Any]:
    """All of them, or else none: the first that is stopped raises."""
    return [apply_one(command) for command in commands]


@transactional
def apply_together(commands: Sequence[c.Command]) -> None:
    """As `apply_all`, but in one wave, for many that do not depend on one another."""
    for command, result in zip(commands, apply(commands), strict=True):
        if isinstance(result, Blocked) and isinstance(command, c.OnInstance):
            raise Blocked(f"instance {command.id}: {reason}" for reason in result.reasons)
        if isinstance(result, Exception):
            raise result


@transactional
def rehearse(commands: Sequence[c.Command]) -> list[Any]:
    """A dry run: the results that `apply` would give. Nothing stays changed, and nobody is woken."""
    results = apply(commands)
    transaction.set_rollback(True)
    return results


@transactional
def _apply(commands: Sequence[c.Command], one_by_one: bool = False) -> list[Any]:
    """`one_by_one` is slow: it gives each command that these cause a savepoint of its own."""
    results = []
    pending: deque[tuple[int, FollowUp]] = deque()
    topics: set[str] = set()

    def finish(wave: Wave, depth: int) -> None:
        topics.update(wave.ready_topics)
        pending.extend((depth, FollowUp(release, None)) for release in messages.releases(wave))
        pending.extend((depth + 1, follow_up) for follow_up in wave.follow_ups)

    caused = 0
    for _, group in groupby(commands, desk_of):
        alike = list(group)
        wave = Wave(len(alike))
        results += _carry_out(wave, alike)
        wave.flush()
        finish(wave, 0)
        while pending:
            depth, follow_ups = _next_alike(pending)
            caused += len(follow_ups)
            if one_by_one:
                for follow_up in follow_ups:
                    finish(_follow_up_alone(follow_up, depth, caused), depth)
            else:
                finish(_follow_up(follow_ups, depth, caused), depth)
    if topics:
        transaction.on_commit(partial(waking.wake, topics), robust=True)
    return results


def _carry_out(wave: Wave, commands: list[c.Command]) -> list[Any]:
    carry_out = desk_of(commands[0])(wave, commands)
    results = []
    for command in commands:
        wave.stepped = None
        try:
            results.append(declared.keeping_types(wave, carry_out, command) if command.types else carry_out(command))
        except Rejection as rejection:
            results.append(rejection)
        except Exception as bug:
            if isinstance(bug, DatabaseError | Spoilt) or connection.needs_rollback:
                raise
            trouble.log_crash(command, wave.stepped, bug)
            results.append(bug)
    return results


def _next_alike(pending: deque[tuple[int, FollowUp]]) -> tuple[int, list[FollowUp]]:
    depth, first = pending.popleft()
    alike = [first]
    while pending and pending[0][0] == depth and type(pending[0][1].command) is type(first.command):
        alike.append(pending.popleft()[1])
    return depth, alike


def _follow_up(follow_ups: list[FollowUp], depth: int, caused: int) -> Wave:
    wave = Wave(len(follow_ups))
    commands = [follow_up.command for follow_up in follow_ups]
    results: Sequence[object]
    try:
        if follow_ups[0].place:
            settings.LIMITS.check("call_depth", depth, "this chain of messages and signals, each caused by the last,")
            settings.LIMITS.check("steps", caused, "the number of messages and signals that one command caused")
    except TooLarge as runaway:
        results = [runaway] * len(commands)
    else:
        results = _carry_out(wave, commands)
    for follow_up, result in zip(follow_ups, results, strict=True):
        # NotFound is a subscriber that has stopped waiting, which is no fault.
        if isinstance(result, Exception) and not isinstance(result, NotFound):
            _keep_unsent(wave, follow_up, result)
    wave.flush()
    return wave


def _follow_up_alone(follow_up: FollowUp, depth: int, caused: int) -> Wave:
    outcome = _unless_spoilt(partial(transactional(_follow_up), [follow_up], depth, caused))
    if isinstance(outcome, Wave):
        return outcome
    _keep_unsent(wave := Wave(1), follow_up, outcome)
    return wave


def _keep_unsent(wave: Wave, follow_up: FollowUp, error: Exception) -> None:
    if follow_up.place:
        cause = f"could not be delivered: {error}"
        wave.raise_incident(follow_up.place, Incident.Source.SENDING, cause, c.stored(follow_up.command))
    else:
        logger.error("a held message could not be placed, and stays held: %s", type(error).__name__)
        assert isinstance(follow_up.command, c.ReleaseHeld)
        messages.note_problem((follow_up.command.name, follow_up.command.key), error)
