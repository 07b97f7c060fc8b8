"""What an operator can do about events that were set aside."""

from collections.abc import Collection

from bpmn.errors import NotFound
from orchestrator.audit.log import record
from orchestrator.database import transactional
from orchestrator.events import deliveries, event_types, log, stored
from orchestrator.events.declared import publications
from orchestrator.monitors.models import RuleFailure
from orchestrator.monitors.publishing import send_messages, set_aside
from orchestrator.people.actors import Actor, Role
from orchestrator.rules.topics import Call, Post

Step = RuleFailure.Step


@transactional
def retry(ids: Collection[int], by: Actor) -> int:
    """With the files that are live now. One that fails again comes back, with its new reason."""
    by.require(Role.DESIGNER)
    # First, as a monitor locks the log before the instances that its messages reach.
    stored.lock_log()
    failures = take(ids, "RetryRuleFailures", by)
    RuleFailure.objects.filter(id__in=ids, step=Step.RULE).update(is_retried=True)
    RuleFailure.objects.filter(id__in=ids).exclude(step=Step.RULE).delete()
    for step, position, monitor in dict.fromkeys((f.step, f.position, f.monitor_id) for f in failures):
        if step != Step.RULE:
            publish_again(Step(step), position, monitor)
    return len(failures)


@transactional
def dismiss(ids: Collection[int], by: Actor) -> int:
    by.require(Role.DESIGNER)
    take(ids, "DismissRuleFailures", by)
    return RuleFailure.objects.filter(id__in=ids).delete()[0]


def take(ids: Collection[int], operation: str, by: Actor) -> list[RuleFailure]:
    failures = list(RuleFailure.objects.select_for_update().filter(id__in=ids).order_by("id"))
    if not failures:
        raise NotFound("nothing that you chose is set aside any more")
    record(by.name, operation, ", ".join(sorted({failure.rule for failure in failures})), count=len(failures))
    return failures


def publish_again(step: Step, position: int, monitor: int | None) -> None:
    routes, types = publications(), event_types()
    for event in (event for event in stored.at_positions([position]) if event.type in routes):
        if step == Step.MESSAGE:
            for _, reason in send_messages([log.Checked(types[event.type], event, "", None)], routes):
                set_aside(event, step, reason, monitor)
        else:
            kind = Post if step == Step.URL else Call
            deliveries.add([event], {event.type: [to for to in routes[event.type] if isinstance(to, kind)]})
