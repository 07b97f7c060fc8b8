"""The timers that an entity's events have set, and what each would do if nothing else happened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from bpmn.errors import Rejection
from orchestrator.database import query
from orchestrator.events import rules_of
from orchestrator.rules import Event
from orchestrator.rules.derivations import Table
from orchestrator.situations.files import LiveFile
from orchestrator.situations.looking import Lookout

# Of each type.
TRIGGERS_MAX = 100
VERSIONS_MAX = 10


@dataclass(frozen=True)
class Pending:
    table: Table
    trigger: Event
    due: datetime
    row: int | None
    """The one that would fire."""
    may_be_more: bool
    """Earlier events than those looked at may have timers too."""


def pending_timers(lookout: Lookout, by: str, key: str) -> list[Pending]:
    """Those of its latest events, the earliest due first."""
    file = lookout.file
    if not (file.monitor and file.rules.rule_set):
        return []
    found: list[Pending] = []
    for name in file.entity_kinds[by]:
        if tables := [table for table in file.rules.rule_set.tables.get(name, ()) if table.moment]:
            triggers = {event.position: event for event in lookout.past.newest([name], by, key, TRIGGERS_MAX)}
            found += (timer for table in tables for timer in timers_of(lookout, table, triggers))
    return sorted(found, key=lambda timer: (timer.due, timer.trigger.position))


def timers_of(lookout: Lookout, table: Table, triggers: dict[int, Event]) -> Iterator[Pending]:
    """Timers are indexed by their time alone, so they are looked for where a recent version would have put them."""
    file = lookout.file
    assert file.monitor
    delays_us = delays_of(file, table.rule)
    dues = {event.time_us + delay_us for event in triggers.values() for delay_us in delays_us}
    for event in triggers.values():
        with suppress(Rejection):
            dues.add(lookout.due_us(table, event))
    sql = """SELECT due_us, trigger FROM orchestrator_pendingtimer
        WHERE monitor_id = %s AND due_us = ANY(%s) AND trigger = ANY(%s) AND rule = %s AND moment = %s"""
    found = query(sql, file.monitor.id, list(dues), list(triggers), table.rule, table.moment)
    may_be_more = len(triggers) == TRIGGERS_MAX and list(triggers)[-1] in {position for _, position in found}
    for due_us, position in found:
        trigger = triggers[position]
        yield Pending(table, trigger, file.time(due_us), firing_row(lookout, table, trigger, due_us), may_be_more)


def delays_of(file: LiveFile, rule: str) -> set[int]:
    assert file.monitor
    takeovers = file.monitor.takeovers.select_related("version").order_by("-id")[:VERSIONS_MAX]
    rule_sets = filter(None, (rules_of(takeover.version).rule_set for takeover in takeovers))
    return {row.after_us for rule_set in rule_sets for row in rule_set.rules.get(rule, ()) if row.after_us}


def firing_row(lookout: Lookout, table: Table, trigger: Event, due_us: int) -> int | None:
    with suppress(Rejection):
        sight = lookout.sight(table, trigger, due_us)
        if (row := sight.first_match()) and not sight.quiet_until_us():
            return row.number
    return None
