"""What goes with events that leave the log, and with rule files that are taken back."""

from collections.abc import Collection

from django.db.models import Min

from orchestrator.catalog.models import Version
from orchestrator.database import execute, transactional
from orchestrator.events import forgetting
from orchestrator.events.models import Answer, Delivery
from orchestrator.measures.keeping import forget_all_but
from orchestrator.measures.mending import take_out
from orchestrator.measures.models import StoredMeasure
from orchestrator.monitors.models import Derivation, Monitor, PendingTimer, RuleFailure
from orchestrator.rules.firing import LATEST


@transactional
def erase_events(positions: Collection[int]) -> None:
    # The log's lock first, as everywhere.
    forgetting.drop_caches()
    take_out(positions)
    forgetting.erase_events(positions)
    forget(positions)
    execute("DELETE FROM orchestrator_pendingtimer WHERE trigger = ANY(%s)", list(positions))


@transactional
def delete_events(positions: Collection[int]) -> int:
    """A timer that has lost its trigger does nothing, and goes when it is due."""
    deleted = forgetting.delete_events(positions)
    forget(positions)
    return deleted


def forget(positions: Collection[int]) -> None:
    for model in (Derivation, RuleFailure, Delivery, Answer):
        execute(f"DELETE FROM {model._meta.db_table} WHERE position = ANY(%s)", list(positions))


def taken_by_all() -> int:
    """The position up to which every rule file and measure has seen the log."""
    firsts = (model.objects.aggregate(first=Min("position"))["first"] for model in (Monitor, StoredMeasure))
    return min((int(first) for first in firsts if first is not None), default=LATEST)


def forget_removed_files() -> None:
    """Within the transaction that removes their versions. What they derived stays in the log."""
    gone = Monitor.objects.filter(takeovers=None)
    PendingTimer.objects.filter(monitor__in=gone).delete()
    gone.delete()
    forget_all_but(list(Monitor.objects.values_list("key", flat=True)))
    Derivation.objects.exclude(version__in=Version.objects.values("id")).delete()
