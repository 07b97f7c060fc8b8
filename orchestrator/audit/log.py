"""Writing and reading the audit log."""

from datetime import datetime

from django.db.models import Q, QuerySet
from msgspec import to_builtins

from orchestrator import clock
from orchestrator.audit.models import AuditEntry


def record(actor: str, action: str, subject: str, reason: str = "", **details: object) -> None:
    """Call it in the transaction that makes the change. `action` is an order, such as "PauseTopic"."""
    AuditEntry.objects.create(
        at=clock.now(), actor=actor, action=action, subject=subject, reason=reason, details=to_builtins(details)
    )


def entries(
    actor: str = "", action: str = "", text: str = "", since: datetime | None = None, before: int | None = None
) -> QuerySet[AuditEntry]:
    """The newest first. `text` is looked for in the subject and the reason; `before` is an id, for paging."""
    wanted = {"actor": actor, "action": action, "at__gte": since, "id__lt": before}
    found = AuditEntry.objects.filter(**{lookup: value for lookup, value in wanted.items() if value}).order_by("-id")
    return found.filter(Q(subject__icontains=text) | Q(reason__icontains=text)) if text else found
