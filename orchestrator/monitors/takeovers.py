"""Which version of a rule file applies where in the log."""

from orchestrator import catalog, clock
from orchestrator.catalog.models import Version
from orchestrator.database import look_up
from orchestrator.events import rules_of, stored
from orchestrator.monitors.models import Monitor, Takeover
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.times import BEGINNING_US


def take_over(version: Version) -> None:
    """Within its deployment's transaction. What was logged before fills its windows, and sets nothing off."""
    monitor = Monitor.objects.filter(key=version.key).first()
    if monitor or rules_of(version).rule_set or rules_of(version).measures:
        position = stored.lock_log().position
        monitor = monitor or Monitor.objects.create(
            key=version.key, position=position, place=position << SHIFT, clock_us=BEGINNING_US, fed_at=clock.now()
        )
        Takeover.objects.get_or_create(version=version, defaults={"monitor": monitor, "position": position})


def reign(monitor: Monitor) -> tuple[Version | None, int | None]:
    """The version for the monitor's next event, and the last position that it applies to, if another follows."""
    sql = "SELECT position, version_id FROM orchestrator_takeover WHERE monitor_id = %s ORDER BY position, id"
    takeovers = look_up(sql, monitor.id)
    begun = [version for position, version in takeovers if position <= monitor.position]
    following = next((position for position, _ in takeovers if position > monitor.position), None)
    return catalog.current().version(begun[-1]) if begun else None, following
