"""Deleting what has passed its period, a small batch in each transaction. Any number of schedulers may do it."""

from datetime import datetime, timedelta

from orchestrator import clock
from orchestrator.catalog.models import Kind, Version
from orchestrator.database import query, transactional
from orchestrator.documents.models import DocumentDraft
from orchestrator.events.forgetting import drop_caches
from orchestrator.monitors.forgetting import delete_events, taken_by_all
from orchestrator.reports.periods import to_ms
from orchestrator.retention import deleting
from orchestrator.retention.models import Policy
from orchestrator.retention.policies import days_kept
from orchestrator.rules.times import to_us

EVENTS_BATCH = 1000
REST = timedelta(hours=1)


def expire() -> bool:
    """One batch. Says whether there was a period to see to. Where there is none, it only reads."""
    return bool(query("SELECT 1 FROM orchestrator_policy WHERE due <= %s LIMIT 1", clock.now())) and _expire()


@transactional
def _expire() -> bool:
    now = clock.now()
    # Its lock makes a change of the period wait for the batch, and the next batch heed it.
    policy = Policy.objects.select_for_update(skip_locked=True).filter(due__lte=now).order_by("due", "id").first()
    if policy is None:
        return False
    deleted, batch = 0, deleting.BATCH if policy.of == Policy.Of.PROCESS else EVENTS_BATCH
    if days := days_kept(policy):
        delete = delete_instances if policy.of == Policy.Of.PROCESS else delete_old_events
        deleted = delete(policy, now - timedelta(days=days))
    policy.deleted += deleted
    # One that has more to do goes behind the others that are due.
    policy.due = now if deleted == batch else now + REST
    policy.save(update_fields=["deleted", "due"])
    return True


def delete_instances(policy: Policy, before: datetime) -> int:
    """Those that the reports have read to their end, so the counts stay whole. A called one goes with its root.

    An open incident keeps one: it may hold a message that was never delivered.
    """
    sql = """SELECT instance_id FROM orchestrator_trace t WHERE version_id = %s AND is_called = %s AND ended_ms <= %s
             AND (SELECT count(*) FROM orchestrator_incident WHERE root_id = t.instance_id AND resolved_at IS NULL) = 0
             ORDER BY ended_ms LIMIT %s"""
    roots: list[int] = []
    for version in Version.objects.filter(kind=Kind.PROCESS, key=policy.key).values_list("id", flat=True):
        roots += [id for (id,) in query(sql, version, False, to_ms(before), deleting.BATCH - len(roots))]
    return deleting.delete_trees(roots) if roots else 0


def delete_old_events(policy: Policy, before: datetime) -> int:
    """An event stays while the instance that it started runs, which may yet ask for its features.

    It also stays until the rules have seen it, its posts have arrived, and its message is no longer held.
    Drafts of the type that nobody has saved for as long go too.
    """
    DocumentDraft.objects.filter(type=policy.key, saved_at__lte=before).delete()
    sql = """SELECT position FROM orchestrator_event e WHERE type = %s AND time_us <= %s AND position <= %s AND (
                 SELECT count(*) FROM orchestrator_instance i WHERE i.event = e.position AND i.state = 'active'
             ) = 0 AND NOT EXISTS (SELECT 1 FROM orchestrator_delivery d WHERE d.position = e.position)
             AND NOT EXISTS (SELECT 1 FROM orchestrator_heldmessage m WHERE m.event = e.position)
             ORDER BY time_us LIMIT %s"""
    positions = [position for (position,) in query(sql, policy.key, to_us(before), taken_by_all(), EVENTS_BATCH)]
    if policy.shortened and len(positions) < EVENTS_BATCH:
        # Once, at the end of a round, as the workers must then fill them again.
        drop_caches()
    return delete_events(positions) if positions else 0
