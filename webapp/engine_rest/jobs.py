"""Camunda's jobs: our timers, and the tokens that an incident has stopped."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db.models import DateTimeField, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.http import HttpResponse

from bpmn.errors import NotFound
from orchestrator import clock
from orchestrator.people.actors import Actor
from orchestrator.processes import FireTimer, MoveTimer, RetryIncident, apply_one
from orchestrator.processes.jobs import ATTEMPTS
from orchestrator.processes.models import Incident, Timer
from webapp.engine_rest import ids, times, waits
from webapp.engine_rest.external_tasks import Retries
from webapp.engine_rest.filters import EVERYTHING, Filter, flag, flags, keyed, text, timed, where
from webapp.engine_rest.incidents import STOPPED
from webapp.engine_rest.listing import ROWS_AT_ONCE, Derived, nulls, option
from webapp.engine_rest.reading import Given, Invalid, converted, listed
from webapp.engine_rest.routes import Json, route

OPEN = Incident.objects.filter(resolved_at=None)
OF_TIMER = OPEN.filter(source=Incident.Source.TIMER, root=OuterRef("root"), token=OuterRef("token"))
TIMERS = waits.placed(Timer.objects.order_by("id")).annotate(
    cause=Subquery(OF_TIMER.values("cause")[:1]),
    incident=Subquery(OF_TIMER.values("id")[:1]),
    is_suspended=F("suspended"),
    due_date=Coalesce("due", "on_resume"),
)
STOPS = waits.placed(
    OPEN.filter(source__in=[Incident.Source.ELEMENT, Incident.Source.SENDING]).order_by("id")
).annotate(is_suspended=F("instance__suspended"), due_date=Value(None, DateTimeField()))
HAS_FAILED = Q(cause__isnull=False)


def shape(job: Any) -> Json:
    is_timer = isinstance(job, Timer)
    return {
        "id": str(job.id) if is_timer else f"{STOPPED}{job.id}",
        "dueDate": times.written(job.due_date),
        "createTime": times.written(job.created_at),
        "retries": ATTEMPTS if job.cause is None else 0,
        "exceptionMessage": job.cause,
        "failedActivityId": None if job.cause is None else job.element,
        "priority": 0,
        "suspended": job.is_suspended,
        **nulls("jobDefinitionId batchId"),
        **waits.place(job),
    }


def sources(wanted: Q, given: Json) -> list[QuerySet[Any]]:
    kinds = {"messages": TIMERS, "timers": STOPS}
    return [jobs.filter(wanted) for excluded_by, jobs in kinds.items() if not option(given, excluded_by)]


def rows(wanted: Q, given: Json) -> Iterator[Json]:
    for jobs in sources(wanted, given):
        last = 0
        while batch := list(jobs.filter(id__gt=last)[:ROWS_AT_ONCE]):
            yield from map(shape, batch)
            last = batch[-1].id


def by_due_date(wanted: Q, given: Json, descends: bool) -> Iterator[Json]:
    """Those without one, as all stopped tokens are, count as latest."""
    order = F("due_date").desc(nulls_first=True) if descends else F("due_date").asc(nulls_last=True)
    for jobs in sources(wanted, given)[:: -1 if descends else 1]:
        yield from map(shape, jobs.order_by(order, "id").iterator(ROWS_AT_ONCE))


def compared(field: str) -> Filter:
    """From `gt_TIME,lt_TIME`, or a list of `{operator, value}`."""

    def one(item: object) -> Q:
        if isinstance(item, str):
            relation, _, time = item.partition("_")
        else:
            fields = converted(item, Json, "a condition")
            relation, time = fields.get("operator"), fields.get("value")
        if relation not in ("gt", "lt"):
            raise Invalid("the operator must be gt or lt")
        return timed(field, relation)(time)

    return lambda value: Q(*map(one, listed(value, "the value")))


JOBS = Derived(
    rows=rows,
    counted=lambda wanted, given: sum(jobs.count() for jobs in sources(wanted, given)),
    in_order={("dueDate", descends): partial(by_due_date, descends=descends) for descends in (False, True)},
    filters={
        **waits.FILTERS,
        **waits.AT_ACTIVITY,
        **flags("suspended", "active", Q(instance__suspended=True)),
        **flags("noRetriesLeft", "withRetriesLeft", HAS_FAILED),
        **keyed("jobId", "id", lambda id: ids.number(text(id).removeprefix(STOPPED))),
        "withException": flag(HAS_FAILED),
        "executable": flag(lambda: Q(due_date__lte=clock.now(), is_suspended=False)),
        "exceptionMessage": where("cause"),
        "failedActivityId": lambda element: HAS_FAILED & where("element")(element),
        "dueDates": compared("due_date"),
        "createTimes": compared("created_at"),
        "includeJobsWithoutTenantId": flag(EVERYTHING),
    },
    # A timer and an incident may have the same number.
    field_filters=keyed("jobId", "id", text),
    options=("timers", "messages"),
    sorts={
        **{name: name for name in ("executionId", "processInstanceId", "processDefinitionId", "processDefinitionKey")},
        "jobId": "id",
        "jobDueDate": "dueDate",
        "jobRetries": "retries",
        "jobPriority": "priority",
    },
)
JOBS.serve("job")


def job_named(id: str) -> Any:
    job = (STOPS if id.startswith(STOPPED) else TIMERS).filter(id=ids.number(id.removeprefix(STOPPED))).first()
    if job is None:
        raise NotFound(f"the job {id[:80]!r} does not exist, or has ended")
    return job


def incidents_of(jobs: list[str]) -> list[int]:
    stopped = [ids.existing(id.removeprefix(STOPPED)) for id in jobs if id.startswith(STOPPED)]
    timers = TIMERS.filter(id__in=[ids.existing(id) for id in jobs if not id.startswith(STOPPED)])
    return stopped + [incident for incident in timers.values_list("incident", flat=True) if incident]


@route("GET job/<id>")
def get(id: str) -> Json:
    return shape(job_named(id))


@route("GET job/<id>/stacktrace")
def stacktrace(id: str) -> HttpResponse:
    return HttpResponse(job_named(id).cause or "", content_type="text/plain; charset=utf-8")


@route("POST job/<id>/execute")
def execute(actor: Actor, id: str) -> None:
    command = RetryIncident if id.startswith(STOPPED) else FireTimer
    apply_one(command(ids.existing(id.removeprefix(STOPPED)), actor=actor))


@route("PUT job/<id>/retries")
def retries(actor: Actor, id: str, given: Retries) -> None:
    """A job that has not failed has retries already."""
    job = job_named(id)
    incident = job.id if isinstance(job, Incident) else job.incident
    if incident and given.retries:
        apply_one(RetryIncident(incident, actor=actor))
    elif not (incident or given.retries):
        raise Invalid("a timer cannot be stopped by its retries; move its due date instead")


class DueDate(Given, frozen=True):
    duedate: str


@route("PUT job/<id>/duedate")
def duedate(actor: Actor, id: int, given: DueDate) -> None:
    apply_one(MoveTimer(id, times.parsed(given.duedate), actor=actor))
