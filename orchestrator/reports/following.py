"""Keeping the reports in step with history, behind the write path's back.

Each wave leaves a list of its roots, in its own transaction. A trace remembers the last step that it has read, and the
steps of one root commit in order. So each step counts exactly once, whatever the order in which transactions commit.
"""

import logging
from datetime import timedelta
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import json

from orchestrator import clock
from orchestrator.database import delete_rows, look_up, query, transactional, update_rows
from orchestrator.processes.models.unread import Unread
from orchestrator.reports.models import Follower
from orchestrator.reports.periods import to_ms
from orchestrator.reports.reading import MIGRATED, read_facts
from orchestrator.reports.tallies import Additions
from orchestrator.reports.traces import Trees

logger = logging.getLogger(__name__)

# On SQLite all other writers wait for a round. It takes whole waves, until it has this many roots.
ROOTS_PER_ROUND = 500
ROUNDS_FOR_A_READER = 2
PUT_OFF_MAX, QUICK_JOB = timedelta(seconds=20), timedelta(seconds=2)
# A number too large for a float becomes infinite, where the default would raise.
decode_facts = json.Decoder(float_hook=float).decode


def follow() -> bool:
    """One round, for the scheduler. Says whether more was waiting. Where nothing is ready, it only reads."""
    oldest = look_up("SELECT roots FROM orchestrator_unread ORDER BY id LIMIT 1")
    return bool(oldest) and not _busy(json.decode(oldest[0][0])[:1]) and _round(wait=False)


def catch_up(rounds_max: int | None = None) -> bool:
    """Read all that has committed so far. Says whether that could be done in so many rounds."""
    [(newest,)] = query("SELECT max(id) FROM orchestrator_unread")
    rounds = 0
    while newest is not None and (oldest := _oldest()) is not None and oldest <= newest:
        if rounds == rounds_max:
            return False
        _round(wait=True)
        rounds += 1
    return True


def freshen() -> bool:
    """Call it before showing a report, so that people see what they have just done. False if it is still behind."""
    return catch_up(ROUNDS_FOR_A_READER)


def lock_reports(wait: bool = True) -> bool:
    """Until the commit, nobody else writes the reports' tables."""
    if query(f"SELECT id FROM orchestrator_follower FOR UPDATE{'' if wait else ' SKIP LOCKED'}"):
        return True
    if Follower.objects.exists() and not wait:
        return False
    Follower.objects.select_for_update().get_or_create(id=1)
    return True


def _oldest() -> int | None:
    oldest: int | None = query("SELECT min(id) FROM orchestrator_unread")[0][0]
    return oldest


@transactional
def _round(wait: bool) -> bool:
    """One that does not `wait` for the lock is the scheduler's, which also leaves busy instances for later."""
    if not lock_reports(wait):
        return False
    sql = "SELECT id, roots FROM orchestrator_unread ORDER BY id LIMIT %s"
    waves = {id: json.decode(listed) for id, listed in query(sql, ROOTS_PER_ROUND)}
    busy = set() if wait else _busy([listed[0] for listed in waves.values()])
    roots: set[int] = set()
    for listed in waves.values():
        if len(roots) >= ROOTS_PER_ROUND or listed[0] in busy:
            break
        roots.update(listed)
    # The later waves have committed too, so their steps for these roots are read now.
    rest = {
        id: [root for root in listed if root not in roots]
        for id, listed in waves.items()
        if not roots.isdisjoint(listed)
    }
    delete_rows(Unread, ("id",), [(id,) for id, left in rest.items() if not left])
    update_rows(Unread, ("roots",), [(json.encode(left).decode(), id) for id, left in rest.items() if left])
    if roots:
        _read(list(roots))
    return len(roots) >= ROOTS_PER_ROUND or (bool(roots) and len(waves) == ROOTS_PER_ROUND)


def _busy(roots: list[int]) -> set[int]:
    """Those that are about to step again. To read an instance once costs far less than to read it at each job."""
    sql = """SELECT id FROM orchestrator_instance i WHERE id = ANY(%s) AND started_at > %s AND (
             SELECT count(*) FROM orchestrator_job WHERE root_id = i.id AND (attempt = 0 OR claimed_at > %s)) > 0"""
    now = clock.now()
    return {id for (id,) in look_up(sql, list(set(roots)), now - PUT_OFF_MAX, now - QUICK_JOB)}


def _read(roots: list[int]) -> None:
    # A root is read before its steps, which then hold any migration that it shows. What it calls is read after them.
    trees = Trees(roots)
    steps = _unread_steps(trees)
    trees.load_called()
    additions, in_ms = Additions(), cache(to_ms)
    for root, group in groupby(steps, itemgetter(0)):
        calls, unread = trees.calls[root], list(group)
        if calls[0].is_new:
            calls[0].begin(_first_version(unread) or calls[0].version, in_ms(unread[0][2]), additions)
        for _, step, at, facts in unread:
            try:
                read_facts(decode_facts(facts), in_ms(at), calls, additions)
            except Exception:
                # Tried again, it would hold up all reports for ever.
                logger.exception("the step %s of the instance %s is left out of the reports", step, root)
        calls[0].last_step = unread[-1][1]
    additions.write()
    trees.write()


def _unread_steps(trees: Trees) -> list[tuple[Any, ...]]:
    new = [root for root, calls in trees.calls.items() if calls[0].is_new]
    begun = [root for root, calls in trees.calls.items() if not calls[0].is_new]
    steps = "SELECT s.root_id, s.id, s.at, s.facts FROM orchestrator_step s"
    later = "JOIN orchestrator_trace t ON s.root_id = t.instance_id AND s.id > t.last_step"
    where = "WHERE t.instance_id = ANY(%s) AND s.root_id = ANY(%s)"
    found = look_up(f"{steps} WHERE root_id = ANY(%s)", new) if new else []
    return sorted(found + query(f"{steps} {later} {where}", begun, begun) if begun else found)


def _first_version(steps: list[tuple[Any, ...]]) -> int | None:
    """Of a root that was migrated before it was first read."""
    marked = (fact for step in steps if f'["{MIGRATED}",0,' in step[3] for fact in decode_facts(step[3]))
    return next((fact[2] for fact in marked if fact[:2] == [MIGRATED, 0]), None)
