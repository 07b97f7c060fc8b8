"""Claiming, assigning and completing people's work."""

from collections.abc import Callable

from bpmn.engine import commands as orders
from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from bpmn.feel import NOW, Variables
from bpmn.forms import Form
from orchestrator.catalog import Catalog, form_of
from orchestrator.catalog.models import Kind
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access
from orchestrator.processes.commands import AssignTask, ClaimTask, CompleteTask, OnTask, SetCandidate, ThrowTaskError
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import Candidate, State, Task
from orchestrator.processes.wave import Wave


def desk(wave: Wave, commands: list[OnTask]) -> Callable[[OnTask], None]:
    wave.lock_owners(Task, [command.id for command in commands])

    def carry_out(command: OnTask) -> None:
        task = workable(command.id, command.actor)
        match command:
            case ClaimTask():
                user = command.user or command.actor.name
                if task.assignee not in (None, user):
                    raise Conflict(f"{task.assignee} has claimed this task")
                assign(wave, task, user, command)
            case AssignTask():
                assign(wave, task, command.user, command)
            case SetCandidate():
                set_candidate(wave, task, command)
            case CompleteTask():
                finish(wave, task, completion(wave, task, command), command)
            case ThrowTaskError():
                command.actor.require(Role.SERVICE)
                order = orders.ThrowError(task.token, command.code, command.message, command.variables)
                wave.step(task.root_id, order, command)

    return carry_out


def workable(id: int, actor: Actor) -> Task:
    if task := access.workable_by(actor).filter(id=id).first():
        return task
    # Say what became of it only to someone who could have had it.
    if actor.has(Role.HANDLER, Role.LEAD, Role.SERVICE):
        offered = Task.objects.all() if actor.is_trusted else Task.objects.filter(access.offered_to(actor))
        if task := offered.filter(id=id).first():
            if task.state == State.ACTIVE:
                raise Conflict(f"this task is assigned to {task.assignee}")
            by = f" by {task.completed_by}" if task.completed_by else ""
            raise NotFound(f"this task has been {task.state}{by}")
    raise NotFound(f"there is no task {id} for {actor.name} to work")


def assign(wave: Wave, task: Task, user: str | None, command: OnTask) -> None:
    if not command.actor.is_trusted:
        command.actor.require(Role.HANDLER, Role.LEAD)
        if user not in (None, command.actor.name):
            raise Forbidden("only an admin may give a task to someone else")
    check_keys(assignee=user)
    if user != task.assignee:
        Task.objects.filter(id=task.id).update(assignee=user)
        wave.note(task.root_id, command, element=task.element, task=task.id, assignee=user, before=task.assignee)


def set_candidate(wave: Wave, task: Task, command: SetCandidate) -> None:
    command.actor.require(Role.SERVICE)
    check_keys(candidate=command.name)
    candidate = {"task": task, "name": command.name, "is_group": command.is_group}
    Candidate.objects.filter(**candidate).delete()
    if command.offered:
        Candidate.objects.create(**candidate)
    wave.note(task.root_id, command, element=task.element, candidate=command.name, offered=command.offered)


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


def completion(wave: Wave, task: Task, command: CompleteTask) -> orders.Complete:
    known = wave.variables(task.root_id, task.token)
    answers = command.variables
    if command.through_form or not command.actor.is_trusted:
        form = form_of_task(wave.catalog, task)
        answers = form.validate(answers, known | {NOW: wave.now}) if form else {}
    return orders.Complete(task.token, answers, shown(known, command.alerts_shown))


def shown(known: Variables, alerts_shown: int | None) -> Variables:
    """A verdict covers the alerts that its handler saw, and cannot cover any that are yet to come."""
    if alerts_shown is None:
        return {}
    alerts = known.get("alerts")
    if not 0 <= alerts_shown <= (len(alerts) if isinstance(alerts, list) else 0):
        raise Rejection(f"this case does not have {alerts_shown} alerts")
    return {"alerts_shown": alerts_shown}


def finish(wave: Wave, task: Task, order: orders.Complete, command: CompleteTask) -> None:
    wave.step(task.root_id, order, command, element=task.element, task=task.id)
    Task.objects.filter(id=task.id).update(state=State.COMPLETED, ended_at=wave.now, completed_by=command.actor.name)
