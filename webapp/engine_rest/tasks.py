"""User tasks."""

from typing import Any, Literal

from django.contrib.auth.models import Group
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Lower

from bpmn import engine
from bpmn.errors import Conflict
from orchestrator import catalog
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import (
    AssignTask,
    ClaimTask,
    CompleteTask,
    SetCandidate,
    ThrowTaskError,
    access,
    apply_one,
    tasks,
)
from orchestrator.processes.instances import last_variables
from orchestrator.processes.models import Candidate, Task
from orchestrator.processes.task_audiences import read_audience
from webapp.engine_rest import instances, times, values, waits
from webapp.engine_rest.filters import (
    Filter,
    Filters,
    OnVariables,
    among,
    count,
    flag,
    flags,
    keyed,
    named,
    period,
    text,
    timed,
    where,
)
from webapp.engine_rest.listing import Stored, condition, nulls, option
from webapp.engine_rest.reading import Given, Invalid, Name, Text
from webapp.engine_rest.routes import TASK_WORKERS, AlreadyClaimed, Json, route

USERS = Candidate.objects.filter(audience=OuterRef("audience"), is_group=False)
GROUPS = Candidate.objects.filter(audience=OuterRef("audience"), is_group=True)


def to_groups(filter: Filter) -> Filter:
    return instances.having(GROUPS, filter)


to_user = instances.having(USERS, where("name"))


def to_user_or_their_groups(value: object) -> Q:
    theirs = Group.objects.filter(user__username=text(value)).values("name")
    return to_user(value) | Q(Exists(GROUPS.filter(name__in=theirs)))


def involving(value: object) -> Q:
    return to_user(value) | Q(assignee=text(value))


# These leave out assigned tasks, unless `includeAssignedTasks` is set.
OFFERED: Filters = {
    "candidateUser": to_user_or_their_groups,
    "candidateGroup": to_groups(where("name")),
    "candidateGroups": to_groups(among("name")),
    "candidateGroupLike": to_groups(where("name__like")),
    **flags("withCandidateGroups", "withoutCandidateGroups", Q(Exists(GROUPS))),
    **flags("withCandidateUsers", "withoutCandidateUsers", Q(Exists(USERS))),
}
FILTERS: Filters = {
    **waits.FILTERS,
    **keyed("taskId", "id"),
    **named("taskDefinitionKey", "element"),
    **flags("unassigned", "assigned", Q(assignee=None)),
}
SORTS = waits.SORTS | {"assignee": "assignee", "dueDate": "due", "priority": "priority"}
BY_VARIABLES = {
    "processVariables": OnVariables(
        F("root__snapshot"), lambda task: last_variables(task.tree_snapshot, task.root_id, task.call)
    )
}
NOT_KEPT = nulls("owner description parentTaskId caseDefinitionId caseInstanceId caseExecutionId")


def placed(rows: QuerySet[Task]) -> QuerySet[Task]:
    return waits.placed(rows).annotate(call=F("instance__call"))


def rows(actor: Actor, given: Json) -> QuerySet[Task]:
    """A suspended task is listed, as in Camunda, and says that it is."""
    workable = placed(Task.objects.filter(access.open_to(actor), ~access.barring(actor.name)))
    only_unassigned = condition(OFFERED, given) and not option(given, "includeAssignedTasks")
    return workable.filter(assignee=None) if only_unassigned else workable


def tells_of_the_case(actor: Actor, name: str, value: object) -> bool:
    """Its key, its process's name, whether it has ended, or which groups another user is in."""
    is_hidden = name.startswith(("processInstanceBusinessKey", "processDefinitionName"))
    return (
        is_hidden
        or name in ("processFinished", "processUnfinished")
        or (name == "candidateUser" and value != actor.name)
    )


def basics(task: Any) -> Json:
    return {
        "id": str(task.id),
        "name": task.name or None,
        "assignee": task.assignee,
        "due": times.written(task.due),
        "followUp": times.written(task.snoozed_until),
        "priority": task.priority,
        "taskDefinitionKey": task.element,
        **waits.place(task),
        **NOT_KEPT,
    }


def shape(task: Any) -> Json:
    return {
        **basics(task),
        **nulls("lastUpdated delegationState camundaFormRef"),
        "created": times.written(task.created_at),
        "formKey": task.form,
        "suspended": task.suspended,
        "taskState": "Created",
    }


TASKS = Stored(
    rows=rows,
    shape=shape,
    filters={
        **FILTERS,
        **OFFERED,
        **flags("suspended", "active", Q(suspended=True)),
        **period("followUp", "snoozed_until"),
        **named("name", "name", any_case=True),
        **named("assignee", "assignee"),
        **period("due", "due"),
        **period("created", "created_at"),
        "involvedUser": involving,
        "priority": where("priority", count),
        "minPriority": where("priority__gte", count),
        "maxPriority": where("priority__lte", count),
        "dueDate": timed("due", "exact"),
        "withoutDueDate": flag(Q(due=None)),
        "createdOn": timed("created_at", "exact"),
    },
    variables={
        **BY_VARIABLES,
        "taskVariables": OnVariables(
            F("root__snapshot"), lambda task: engine.variables(task.tree_snapshot, task.token, local=True)
        ),
    },
    telling=tells_of_the_case,
    options=("includeAssignedTasks",),
    sorts=SORTS | {"id": "id", "name": "name", "nameCaseInsensitive": Lower("name"), "created": "created_at"},
)
TASKS.serve("task", TASK_WORKERS)


@route("GET task/<id>", roles=TASK_WORKERS)
def get(actor: Actor, id: int) -> Json:
    return shape(TASKS.one(actor, id, "task"))


@route("GET task/<id>/form", roles=TASK_WORKERS)
def form(actor: Actor, id: int) -> Json:
    return {"key": TASKS.one(actor, id, "task").form, **nulls("camundaFormRef contextPath")}


class User(Given, frozen=True):
    user_id: Name | None = None


@route("POST task/<id>/claim", roles=TASK_WORKERS)
def claim(actor: Actor, id: int, given: User) -> None:
    try:
        apply_one(ClaimTask(id, given.user_id, actor=actor))
    except Conflict as conflict:
        raise AlreadyClaimed(str(conflict)) from None


@route("POST task/<id>/unclaim", roles=TASK_WORKERS)
def unclaim(actor: Actor, id: int) -> None:
    apply_one(AssignTask(id, None, actor=actor))


@route("POST task/<id>/assignee", roles=TASK_WORKERS)
def assign(actor: Actor, id: int, given: User) -> None:
    apply_one(AssignTask(id, given.user_id, actor=actor))


class Completion(Given, frozen=True):
    variables: Json = {}
    with_variables_in_return: bool = False


@route("POST task/<id>/complete", roles=TASK_WORKERS)
def complete(actor: Actor, id: int, given: Completion) -> Json | None:
    return finish(actor, id, given, through_form=False)


@route("POST task/<id>/submit-form", roles=TASK_WORKERS)
def submit_form(actor: Actor, id: int, given: Completion) -> Json | None:
    """A form that lives in the caller's own application cannot be checked here."""
    has_form = tasks.deployed_form(catalog.current(), tasks.workable(id, actor)) is not None
    return finish(actor, id, given, through_form=has_form)


@transactional
def finish(actor: Actor, id: int, given: Completion, through_form: bool) -> Json | None:
    variables, types = values.written(given.variables)
    # What goes through a form has the types of its fields.
    declared = types if actor.is_trusted and not through_form else None
    apply_one(CompleteTask(id, variables, through_form, actor=actor, types=declared))
    if not given.with_variables_in_return:
        return None
    task = Task.objects.get(id=id)
    return tasks.readable(catalog.current(), task, actor, instances.typed_variables(task.instance_id))


class BpmnError(Given, frozen=True):
    error_code: Name
    error_message: str = ""
    variables: Json = {}


@route("POST task/<id>/bpmnError")
def bpmn_error(actor: Actor, id: int, given: BpmnError) -> None:
    variables, types = values.written(given.variables)
    apply_one(ThrowTaskError(id, given.error_code, given.error_message, variables, actor=actor, types=types))


class Link(Given, frozen=True):
    type: Literal["assignee", "candidate"]
    user_id: Name | None = None
    group_id: Name | None = None


class LinkType(Given, frozen=True):
    type: Text = ""


@route("GET task/<id>/identity-links", roles=TASK_WORKERS)
def links(actor: Actor, id: int, given: LinkType) -> list[Link]:
    task = TASKS.one(actor, id, "task")
    found = [Link("assignee", task.assignee)] if task.assignee else []
    audience = read_audience(task.audience)
    found += [Link("candidate", user) for user in sorted(audience.users)]
    found += [Link("candidate", None, group) for group in sorted(audience.groups)]
    return [link for link in found if given.type in ("", link.type)]


@route("POST task/<id>/identity-links")
def add_link(actor: Actor, id: int, given: Link) -> None:
    set_link(actor, id, given, present=True)


@route("POST task/<id>/identity-links/delete")
def delete_link(actor: Actor, id: int, given: Link) -> None:
    set_link(actor, id, given, present=False)


def set_link(actor: Actor, id: int, link: Link, present: bool) -> None:
    name = link.user_id or link.group_id
    if name is None or (link.group_id and (link.user_id or link.type == "assignee")):
        raise Invalid("give a userId, or for a candidate a groupId instead")
    if link.type == "candidate":
        apply_one(SetCandidate(id, name, bool(link.group_id), present, actor=actor))
    elif present or tasks.movable(id, actor).assignee == name:
        apply_one(AssignTask(id, name if present else None, actor=actor))
