"""The periods that admins have set, and what the windows of rule files need in spite of them."""

from dataclasses import dataclass
from datetime import timedelta

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator import catalog, clock
from orchestrator.audit.log import record
from orchestrator.catalog.models import Kind
from orchestrator.database import transactional
from orchestrator.events import event_types
from orchestrator.events.declared import live_rules
from orchestrator.events.models import Event
from orchestrator.people.actors import Actor, Role
from orchestrator.reports.figures import versions_of
from orchestrator.reports.following import freshen
from orchestrator.reports.models import Trace
from orchestrator.reports.periods import to_ms
from orchestrator.retention.models import Policy
from orchestrator.rules.times import DAY_US, to_us

DAYS_MAX = 36_500
COUNT_MAX = 100_000


class WindowsNeedMore(Conflict):
    pass


@dataclass(frozen=True)
class Need:
    window: str
    days: int | None
    """None for a window that counts events, and so may need one of any age."""

    def __str__(self) -> str:
        return f"{self.window} ({f'{self.days:,} days' if self.days else 'its latest events, however old'})"


def needs_of(event_type: str) -> list[Need]:
    """The longest first."""
    needs = {
        Need(name, None if window.count else -(-window.reach_us // DAY_US))
        for rules in live_rules()
        for name, window in rules.windows.items()
        if event_type in window.of
    }
    rule_sets = filter(None, (rules.rule_set for rules in live_rules()))
    for row in (row for rules in rule_sets for rows in rules.rules.values() for row in rows):
        # A timer needs its trigger, and `once` the rule's last firing.
        if event_type in row.each and (row.after_us or row.at):
            needs.add(Need(row.rule, None if row.at else -(-row.after_us // DAY_US)))
        if event_type == row.rule and row.once:
            needs.add(Need(row.rule, -(-row.once.per_us // DAY_US)))
    return sorted(needs, key=lambda need: (-(need.days or DAYS_MAX), need.window))


def needs_beyond(event_type: str, days: int) -> list[Need]:
    return [need for need in needs_of(event_type) if need.days is None or need.days > days]


def obstacles_to(policy: Policy) -> list[Need]:
    """Windows that were deployed or lengthened after the period was set. Their events are kept."""
    needs = needs_beyond(policy.key, policy.days) if policy.of == Policy.Of.EVENT else []
    return [need for need in needs if [need.window, need.days] not in policy.shortened]


def days_kept(policy: Policy) -> int | None:
    """None while nothing may be deleted."""
    obstacles = obstacles_to(policy)
    return obstacles[0].days if obstacles else policy.days


@transactional
def set_period(of: str, key: str, days: int | None, by: Actor, shorten_windows: bool = False) -> None:
    """With no `days`, they are kept for ever again."""
    by.require(Role.ADMIN)
    policies = Policy.objects.filter(of=of, key=key)
    before = policies.values_list("days", flat=True).first()
    if before is None and not exists(of, key):
        raise NotFound(f"there is no {'process' if of == Policy.Of.PROCESS else 'event type'} {key!r}")
    if days is not None and not 1 <= days <= DAYS_MAX:
        raise Rejection(f"a period is from 1 to {DAYS_MAX:,} days")
    needs = needs_beyond(key, days) if days and of == Policy.Of.EVENT else []
    if needs and not shorten_windows:
        raise WindowsNeedMore(
            f"these windows read older {key} events, and would lose them: {', '.join(map(str, needs))}"
        )
    if days is None:
        policies.delete()
    else:
        shortened, now = [[need.window, need.days] for need in needs], clock.now()
        values = {"days": days, "shortened": shortened, "set_by": by.name, "set_at": now, "due": now}
        Policy.objects.update_or_create(of=of, key=key, defaults=values)
    record(by.name, "SetRetention", f"{of} {key}", before=before, days=days, shortened=[n.window for n in needs])


def exists(of: str, key: str) -> bool:
    if of == Policy.Of.PROCESS:
        return catalog.current().newest(Kind.PROCESS, key) is not None
    return key in event_types() or Event.objects.filter(type=key).exists()


@dataclass(frozen=True)
class Standing:
    """A process or an event type, with its period if it has one."""

    of: str
    key: str
    policy: Policy | None
    needs: list[Need]
    obstacles: list[Need]


def standings() -> list[Standing]:
    policies = {(policy.of, policy.key): policy for policy in Policy.objects.all()}
    processes = {(Policy.Of.PROCESS.value, version.key) for version in catalog.live(Kind.PROCESS)}
    events = {(Policy.Of.EVENT.value, name) for name in event_types()}
    return [
        Standing(
            of, key, policy, needs_of(key) if of == Policy.Of.EVENT else [], obstacles_to(policy) if policy else []
        )
        for of, key in sorted(processes | events | policies.keys(), key=lambda at: (at[0] == Policy.Of.EVENT, at[1]))
        for policy in [policies.get((of, key))]
    ]


def count_older(of: str, key: str, days: int) -> int:
    """What a period would delete now. It stops just past COUNT_MAX."""
    before = clock.now() - timedelta(days=days)
    if of == Policy.Of.EVENT:
        return Event.objects.filter(type=key, time_us__lte=to_us(before))[: COUNT_MAX + 1].count()
    freshen()
    ended = Trace.objects.filter(version__in=versions_of(key), is_called__in=[False], ended_ms__lte=to_ms(before))
    return ended[: COUNT_MAX + 1].count()


@transactional
def make_all_due() -> None:
    Policy.objects.update(due=clock.now())
