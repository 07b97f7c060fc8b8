"""Claiming, assigning, snoozing and completing people's work."""

from collections.abc import Callable
from datetime import timedelta

from django.db.models import F
from msgspec import json

from bpmn.diagram import Element
from bpmn.diagram.human_work import HumanWork
from bpmn.engine import commands as orders
from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from bpmn.feel import NOW, Value, Variables
from bpmn.forms import Form
from orchestrator import clock
from orchestrator.catalog import Catalog, form_of, process_of
from orchestrator.catalog.models import Kind
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access
from orchestrator.processes import task_four_eyes as four_eyes
from orchestrator.processes.commands import AssignTask, ClaimTask, CompleteTask, OnTask, SetCandidate, ThrowTaskError
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import Instance, State, Task
from orchestrator.processes.task_audiences import EMPTY, HANDLERS, Audience, folded, read_audience, stored
from orchestrator.processes.task_commands import EscalateTask, SeeEvidence, SnoozeTask
from orchestrator.processes.task_verdicts import record_verdicts
from orchestrator.processes.wave import Wave

SNOOZE_MAX = timedelta(days=366)


class NewEvidence(Conflict):
    """The case has news that the person who answers it has not seen."""


def desk(wave: Wave, commands: list[OnTask]) -> Callable[[OnTask], None]:
    wave.lock_owners(Task, [command.id for command in commands])

    def carry_out(command: OnTask) -> None:
        id, actor = command.id, command.actor
        match command:
            case ClaimTask():
                user = command.user or actor.name
                task = workable(id, actor) if user == actor.name else movable(id, actor)
                if task.assignee not in (None, user):
                    raise Conflict(f"{task.assignee} has claimed this task")
                assign(wave, task, user, command)
            case AssignTask():
                assign(wave, movable(id, actor), command.user, command)
            case SetCandidate():
                set_candidate(wave, movable(id, actor), command)
            case SnoozeTask():
                snooze(wave, movable(id, actor), command)
            case EscalateTask():
                escalate(wave, movable(id, actor), command)
            case SeeEvidence():
                unseen = {"evidence_seen__lt": command.evidence, "evidence__gte": command.evidence}
                Task.objects.filter(id=id, assignee=actor.name, **unseen).update(evidence_seen=command.evidence)
            case CompleteTask():
                complete(wave, workable(id, actor), command)
            case ThrowTaskError():
                task = workable(id, actor)
                actor.require(Role.SERVICE)
                order = orders.ThrowError(task.token, command.code, command.message, command.variables)
                wave.step(task.root_id, order, command)

    return carry_out


def workable(id: int, actor: Actor) -> Task:
    if task := access.workable_by(actor).filter(id=id).first():
        return task
    raise refusal(id, actor)


def movable(id: int, actor: Actor) -> Task:
    """For what decides nothing, and so is open to whoever oversees the task, even if four-eyes bars them."""
    if task := Task.objects.filter(access.open_to(actor), id=id, suspended=False).first():
        return task
    raise refusal(id, actor)


def refusal(id: int, actor: Actor) -> Rejection:
    """Says what became of a task only to someone who could have had it."""
    task = Task.objects.filter(access.may_know_of(actor), id=id).first()
    if task is None:
        return NotFound(f"there is no task {id} for {actor.name} to work")
    if task.state != State.ACTIVE:
        return NotFound(f"this task has been {task.state}" + (f" by {task.completed_by}" if task.completed_by else ""))
    if four_eyes.is_barred(actor.name, task):
        return needs_other_eyes(actor.name)
    if task.suspended:
        return Conflict("this case is suspended until an operator resumes it")
    by = "" if task.assigned_by in (None, task.assignee) else f" by {task.assigned_by}"
    return Conflict(f"this task is assigned to {task.assignee or 'nobody now'}{by}")


def needs_other_eyes(user: str) -> Forbidden:
    return Forbidden(f"four-eyes: {user} completed another step of this case, so this one needs someone else")


def change(wave: Wave, task: Task, command: OnTask, columns: Variables, **noted: Value) -> None:
    noted |= {"element": task.element, "task": task.id}
    if (user := columns.get("assignee", task.assignee)) != task.assignee and element_of(wave, task).has_task_listeners:
        wave.step(task.root_id, orders.Assigned(task.token, user), command, **noted)
    else:
        wave.note(task.root_id, command, **noted)
    Task.objects.filter(id=task.id).update(**columns)


def element_of(wave: Wave, task: Task) -> Element:
    version = Instance.objects.values_list("version", flat=True).get(id=task.instance_id)
    return process_of(wave.catalog.version(version)).elements[task.element]


def assign(wave: Wave, task: Task, user: str | None, command: OnTask) -> None:
    actor = command.actor
    actor.require(Role.HANDLER, Role.LEAD, Role.SERVICE)
    check_keys(assignee=user)
    if user is not None and four_eyes.is_barred(user, task):
        raise needs_other_eyes(user)
    is_free_choice = actor.is_trusted or user in (None, actor.name, task.assignee)
    if not is_free_choice and not access.possible_assignees(task).filter(username=user).exists():
        raise Forbidden(f"{user} may not work this task; choose one of its candidates")
    if user != task.assignee:
        columns: Variables = {"assignee": user, "assigned_by": actor.name, "personal": task.personal and bool(user)}
        columns["moved_at"] = wave.now
        if task.assignee:
            columns["snoozed_until"] = None  # One person's snooze must not hide it from the next.
        change(wave, task, command, columns, assignee=user, before=task.assignee)


def set_candidate(wave: Wave, task: Task, command: SetCandidate) -> None:
    command.actor.require(Role.SERVICE)
    check_keys(candidate=command.name)
    audience = read_audience(task.audience)
    users, groups = (set(), {command.name}) if command.is_group else ({command.name}, set())
    fewer = Audience(audience.users - users, audience.groups - groups)
    columns = {"audience": stored(audience.joined(users, groups) if command.offered else fewer)}
    change(wave, task, command, columns, candidate=command.name, offered=command.offered)


def snooze(wave: Wave, task: Task, command: SnoozeTask) -> None:
    command.actor.require(Role.HANDLER, Role.LEAD, Role.SERVICE)
    if command.until is not None and not wave.now < command.until <= wave.now + SNOOZE_MAX:
        raise Rejection("a task can be snoozed until a time in the future, a year ahead at most")
    check_keys(reason=command.reason)
    if command.until != task.snoozed_until:
        columns = {"snoozed_until": command.until, "moved_at": wave.now}
        change(wave, task, command, columns, until=command.until, reason=command.reason)


def escalate(wave: Wave, task: Task, command: EscalateTask) -> None:
    command.actor.require(Role.SERVICE)
    if task.escalate_to is None or task.due is None or task.due > wave.now:
        raise Conflict("this task is not due for escalation")
    groups = json.decode(task.escalate_to)
    former = [task.assignee] if task.assignee and task.personal else []
    everyone = [HANDLERS] if task.audience == EMPTY and not task.personal else []
    audience = stored(read_audience(task.audience).joined(former, groups + everyone))
    released = dict.fromkeys(("assignee", "assigned_by", "snoozed_until", "escalate_to"))
    columns = released | {"audience": audience, "personal": False, "escalated": True, "moved_at": wave.now}
    change(wave, task, command, columns, groups=groups, before=task.assignee)


def add_evidence(root: int, actor: Actor) -> None:
    """For news that is not in the variables, such as a file. Call it under the root's lock."""
    others = Task.objects.filter(root=root, state=State.ACTIVE).exclude(assignee=actor.name)
    others.filter(snoozed_until__gt=clock.now()).update(snoozed_until=clock.now())
    others.update(evidence=F("evidence") + 1)


def deployed_form(catalog: Catalog, task: Task) -> Form | None:
    version = task.form and catalog.used_by(task.instance.version_id, task.instance.revision, Kind.FORM, task.form)
    return form_of(version) if version else None


def form_of_task(catalog: Catalog, task: Task) -> Form | None:
    """None if it names none. One that it names must exist, or the task would be completed without its answers."""
    form = deployed_form(catalog, task)
    if form is None and task.form is not None:
        raise Rejection(f"this task needs the form {task.form!r}, which is not deployed")
    return form


def readable(catalog: Catalog, task: Task, actor: Actor, variables: Variables) -> Variables:
    """Of the variables around a task that the actor may see, a party gets only those that its form reads."""
    if actor.has(Role.HANDLER, Role.LEAD, Role.SERVICE):
        return variables
    form = deployed_form(catalog, task)
    return {name: value for name, value in variables.items() if form and name in form.reads}


def complete(wave: Wave, task: Task, command: CompleteTask) -> None:
    actor, known = command.actor, wave.variables(task.root_id, task.token) | {NOW: wave.now}
    work = element_of(wave, task).work
    assert isinstance(work, HumanWork)
    # The row's bar is as old as the wave, in which another command may have completed a task or changed a variable.
    task.four_eyes = four_eyes.in_force(task, work, known)
    barred = four_eyes.barred_from(task, four_eyes.completions_in([task.root_id])[task.root_id])
    for user in filter(None, (actor.name, task.assignee)):
        if folded(user) in barred:
            raise needs_other_eyes(user)
    if command.evidence_seen is not None and command.evidence_seen < task.evidence:
        raise NewEvidence("this case has new evidence; look at it before you submit")
    answers = command.variables
    if command.through_form or not actor.is_trusted:
        form = form_of_task(wave.catalog, task)
        answers = form.validate(answers, known) if form else {}
    local = shown(known, command.alerts_shown)
    wave.step(task.root_id, orders.Complete(task.token, answers, local), command, element=task.element, task=task.id)
    ended = {"state": State.COMPLETED, "ended_at": wave.now, "completed_by": actor.name}
    Task.objects.filter(id=task.id).update(**ended, four_eyes=task.four_eyes)
    record_verdicts(task, work, known | answers | local, wave.now)


def shown(known: Variables, alerts_shown: int | None) -> Variables:
    """A verdict covers the alerts that its handler saw, and cannot cover any that are yet to come."""
    if alerts_shown is None:
        return {}
    alerts = known.get("alerts")
    if not 0 <= alerts_shown <= (len(alerts) if isinstance(alerts, list) else 0):
        raise Rejection(f"this case does not have {alerts_shown} alerts")
    return {"alerts_shown": alerts_shown}
