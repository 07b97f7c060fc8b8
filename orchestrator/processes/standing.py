"""Where one instance stands, and why it waits."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import QuerySet
from django.utils.timesince import timesince

from bpmn.errors import NotFound
from bpmn.feel import Variables
from orchestrator import clock
from orchestrator.processes import history
from orchestrator.processes.instances import variables_of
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
from orchestrator.processes.narration import Story, element_name
from orchestrator.processes.task_audiences import read_audience

SHOWN_MAX = 50
NEAR_MISSES_READ = 1000
W = TypeVar("W", bound=Wait)


def find_instance(id: int) -> Instance:
    instance = Instance.objects.select_related("root").filter(id=id).first()
    if instance is None:
        raise NotFound(f"there is no instance {id}")
    return instance


def last_variables(story: Story) -> Variables:
    instance = story.instance
    if not (instance.root_id and instance.ended_at):
        return variables_of(instance)
    # A called instance leaves its root's snapshot when it ends.
    return {v.name: v.value for v in history.variables_in(story.steps) if v.scope == instance.call and not v.removed}


def called_by(instance: Instance) -> list[Instance]:
    called = Instance.objects.filter(root=instance.tree, caller=instance).defer("snapshot")
    return list(called.order_by("call")[:SHOWN_MAX])


def of(instance: Instance, waits: QuerySet[W]) -> QuerySet[W]:
    return waits.filter(root=instance.tree, instance=instance).order_by("token")


def open_incidents_of(instance: Instance) -> QuerySet[Incident]:
    return of(instance, Incident.objects.filter(resolved_at=None))


@dataclass(frozen=True)
class Stop:
    incident: Incident
    element: str
    details: str | None


def stops_of(instance: Instance) -> list[Stop]:
    incidents = list(open_incidents_of(instance)[:SHOWN_MAX])
    jobs = of(instance, Job.objects.filter(token__in=[incident.token for incident in incidents]))
    details = dict(jobs.values_list("token", "error_details"))
    return [Stop(i, element_name(instance.version_id, i.element), details.get(i.token)) for i in incidents]


@dataclass(frozen=True)
class Reason:
    element: str
    text: str
    since: datetime
    until: datetime | None = None
    task: int | None = None


def reasons_of(instance: Instance) -> list[Reason]:
    """Why it waits, apart from its incidents and what it has called."""

    def reason(wait: Wait, text: str, until: datetime | None = None, task: int | None = None) -> Reason:
        return Reason(element_name(instance.version_id, wait.element), text, wait.created_at, until, task)

    if instance.suspended:
        step = Step.objects.filter(root=instance.tree, action="SuspendInstance").latest("id")
        return [Reason("", f"{step.actor} has suspended it", step.at)]
    tasks = of(instance, Task.objects.filter(state=State.ACTIVE))
    jobs = of(instance, Job.objects.exclude(available_at=None))
    timers = of(instance, Timer.objects.exclude(due=None))
    subscriptions = of(instance, Subscription.objects.all())
    return [
        *(reason(task, about_task(task), task=task.id) for task in tasks[:SHOWN_MAX]),
        *(reason(job, *about_job(job, clock.now())) for job in jobs[:SHOWN_MAX]),
        *(reason(timer, "Its timer runs", timer.due) for timer in timers[:SHOWN_MAX]),
        *(reason(subscription, about_subscription(subscription)) for subscription in subscriptions[:SHOWN_MAX]),
    ]


def about_task(task: Task) -> str:
    if task.assignee:
        return f"{task.assignee} has the task"
    candidates = ", ".join(name for _, name in read_audience(task.audience).members)
    return f"Nobody has claimed the task, which is offered to {candidates or 'all handlers'}"


def about_job(job: Job, now: datetime) -> tuple[str, datetime | None]:
    if job.available_at is None or job.available_at <= now:
        return about_topic(job.topic, now), None
    if job.worker:
        return f"The worker {job.worker} holds the {job.topic} job", job.available_at
    return f"The {job.topic} job has failed, and backs off", job.available_at


def about_topic(name: str, now: datetime) -> str:
    topic = Topic.objects.filter(name=name).first()
    if topic and topic.paused:
        return f"The topic {name} is paused"
    if topic is None or topic.polled_at is None:
        return f"No worker for {name} has ever asked for a job"
    if now - topic.polled_at < timedelta(minutes=1):
        return f"No worker for {name} has taken the job yet, though one is asking"
    silence = timesince(topic.polled_at, now, depth=1).replace("\xa0", " ")
    return f"No worker has asked for {name} for {silence}"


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
    return listens if near is None else f"{listens}; one came with the key “{near}”"


def plain_key(key: str) -> str:
    """Without what senders differ in by mistake: case, spaces, punctuation, leading zeros and a decimal point."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])|[\W_]", "", key.casefold().removesuffix(".0"))
