"""The messages that nothing has taken. `ResendMessage` and `DiscardMessage` act on them."""

from django.db.models import QuerySet

from bpmn.feel import Variables
from orchestrator.processes.commands import restored
from orchestrator.processes.models import ExpiredMessage, HeldMessage


def unplaced(
    expired: bool = False, name: str = "", key: str = "", blocking: bool = False, before: int | None = None
) -> QuerySet[HeldMessage] | QuerySet[ExpiredMessage]:
    """The newest first. `blocking` ones were refused by their receiver, and say why in `problem`."""
    wanted = {lookup: value for lookup, value in {"name": name, "key": key, "id__lt": before}.items() if value}
    found = (ExpiredMessage if expired else HeldMessage).objects.filter(**wanted).defer("message").order_by("-id")
    return found.exclude(problem=None) if blocking else found


def payload_of(message: HeldMessage | ExpiredMessage) -> Variables:
    return dict(restored(message.message).variables)
