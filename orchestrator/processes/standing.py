"""Where one instance stands, and why it waits."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import TypeVar

from django.db.models import QuerySet
from django.utils.timesince import timesince

from bpmn.diagram.model import Element
from bpmn.errors import NotFound
from orchestrator import catalog, clock
from orchestrator.processes.models import (
    ExpiredMessage,
    HeldMessage,
    Incident,
    Instance,
    Job,
    State,
    Step,
    Subscription,
    Task,
    Timer,
    Topic,
    Wait,
)
from orchestrator.processes.narration import name_in
from orchestrator.processes.task_audiences import read_audience

SHOWN_MAX = 50
NEAR_MISSES_READ = 1000
W = TypeVar("W", bound=Wait)


def find_instance(id: int) -> Instance:
    instance = Instance.objects.select_related("root").filter(id=id).first()
    if instance is None:
        raise NotFound(f"there is no instance {id}")
    return instance


def called_by(instance: Instance) -> list[Instance]:
    called = Instance.objects.filter(root=instance.tree, caller=instance).defer("snapshot")
    return list(called.order_by("call")[:SHOWN_MAX])


def of(instance: Instance, waits: QuerySet[W]) -> QuerySet[W]:
    return waits.filter(root=instance.tree, instance=instance).order_by("token")


def open_incidents_of(instance: Instance) -> QuerySet[Incident]:
    return of(instance, Incident.objects.filter(resolved_at=None))


@dataclass(frozen=True)
class Reason:
    kind: str
    element: str
    text: str
    since: datetime
    until: datetime | None = None
    is_aside: bool = False
    """A boundary event or an event subprocess: it may happen, and holds nothing up."""
    id: int | None = None
    """Of the incident, job, task, timer or subscription."""
    called: int | None = None
    details: str | None = None


def is_aside(element: Element | None) -> bool:
    return element is not None and element.kind in ("boundaryEvent", "startEvent")


def incidents_of(instance: Instance) -> list[Reason]:
    incidents = list(open_incidents_of(instance)[:SHOWN_MAX])
    jobs = of(instance, Job.objects.filter(token__in=[incident.token for incident in incidents]))
    details, name = (
        dict(jobs.values_list("token", "error_details")),
        partial(name_in, catalog.current().version(instance.version_id)),
    )
    return [
        Reason("incident", name(i.element), i.cause, i.created_at, id=i.id, details=details.get(i.token))
        for i in incidents
    ]


def reasons_of(instance: Instance) -> list[Reason]:
    """What its stored waits say, apart from incidents."""
    if instance.suspended:
        step = Step.objects.filter(root=instance.tree, action="SuspendInstance").latest("id")
        return [Reason("suspension", "", f"{step.actor} has suspended it", step.at)]
    elements = catalog.process_of(catalog.current().version(instance.version_id)).elements
    now = clock.now()
    # The items of a multi-instance all ask the same.
    topic_is, offered_to = cache(lambda name: about_topic(name, now)), cache(candidates_of)

    def reason(kind: str, wait: Wait, text: str, until: datetime | None = None, details: str | None = None) -> Reason:
        element = elements.get(wait.element)
        name = (element and element.name) or wait.element
        return Reason(kind, name, text, wait.created_at, until, is_aside(element), wait.pk, details=details)

    def about_task(task: Task) -> tuple[str, datetime | None]:
        text = f"{task.assignee} has the task"
        if not task.assignee:
            text = f"Nobody has claimed the task, which is offered to {offered_to(task.audience)}"
        is_snoozed = task.snoozed_until and task.snoozed_until > now
        return (f"{text}; it is snoozed", task.snoozed_until) if is_snoozed else (text, None)

    def about_job(job: Job) -> tuple[str, datetime | None]:
        if job.available_at is None or job.available_at <= now:
            return topic_is(job.topic), None
        if job.worker:
            return f"The worker {job.worker} holds the {job.topic} job", job.available_at
        return f"The {job.topic} job has failed, and backs off", job.available_at

    tasks = of(instance, Task.objects.filter(state=State.ACTIVE))
    jobs = of(instance, Job.objects.exclude(available_at=None))
    timers = of(instance, Timer.objects.exclude(due=None))
    subscriptions = of(instance, Subscription.objects.all())
    return [
        *(reason("task", task, *about_task(task)) for task in tasks[:SHOWN_MAX]),
        *(reason("job", job, *about_job(job), details=job.error) for job in jobs[:SHOWN_MAX]),
        *(reason("timer", timer, *about_timer(timer.due or now, now)) for timer in timers[:SHOWN_MAX]),
        *(reason(each.kind, each, about_subscription(each)) for each in subscriptions[:SHOWN_MAX]),
    ]


def candidates_of(audience: int) -> str:
    return ", ".join(name for _, name in read_audience(audience).members) or "all handlers"


def about_timer(due: datetime, now: datetime) -> tuple[str, datetime | None]:
    if now - due < timedelta(minutes=1):
        return "Its timer runs", due
    return f"Its timer fell due {time_since(due, now)} ago and has not fired; see that a scheduler runs", None


def time_since(moment: datetime, now: datetime) -> str:
    return timesince(moment, now, depth=1).replace("\xa0", " ")


def about_topic(name: str, now: datetime) -> str:
    topic = Topic.objects.filter(name=name).first()
    if topic and topic.paused:
        return f"The topic {name} is paused"
    if topic is None or topic.polled_at is None:
        return f"No worker for {name} has ever asked for a job"
    if now - topic.polled_at < timedelta(minutes=1):
        return f"No worker for {name} has taken the job yet, though one is asking"
    return f"No worker has asked for {name} for {time_since(topic.polled_at, now)}"


def about_subscription(subscription: Subscription) -> str:
    key = f" with the key “{subscription.key}”" if subscription.key else ""
    listens = f"Listens for the {subscription.kind} “{subscription.name}”{key}"
    if subscription.kind != "message":
        return listens
    held, expired = (model.objects.filter(name=subscription.name) for model in (HeldMessage, ExpiredMessage))
    if problem := held.filter(key=subscription.key).exclude(problem=None).values_list("problem", flat=True).first():
        return f"{listens}; one came, and was refused: {problem}"
    if expired.filter(key=subscription.key).exists():
        return f"{listens}; one came, and expired before it listened"
    keys = (
        key for came in (held, expired) for key in came.order_by("-id").values_list("key", flat=True)[:NEAR_MISSES_READ]
    )
    near = next(
        (key for key in keys if key != subscription.key and plain_key(key) == plain_key(subscription.key)), None
    )
    if near is None:
        return listens
    return f"A message “{subscription.name}” came with the key “{near}”, and this waits for “{subscription.key}”"


def plain_key(key: str) -> str:
    """Without what senders differ in by mistake: case, spaces, punctuation, leading zeros and a decimal point."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])|[\W_]", "", key.casefold().removesuffix(".0"))
