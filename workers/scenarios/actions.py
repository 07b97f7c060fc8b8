"""What a sheet makes happen. A `Rejection` is the product's refusal, which a sheet may expect; a `Mismatch` is not."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from bpmn.diagram.model import Job, Message, Signal
from bpmn.errors import Rejection
from bpmn.feel import NOW, to_text
from bpmn.feel.temporal import add_months
from orchestrator import catalog, processes
from orchestrator.cases import working
from orchestrator.cases.case import open_case
from orchestrator.events import log_events
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access, models, tasks
from orchestrator.processes.task_audiences import read_audience
from orchestrator.rules.fields import YEARS
from workers.handlers import BpmnError
from workers.scenarios.cells import Cell, Mismatch
from workers.scenarios.names import Names, says_nothing
from workers.scenarios.scene import Scene, W, place_of
from workers.scenarios.script import Place
from workers.scenarios.sheet import Step
from workers.scenarios.stage import Stage
from workers.scenarios.values import answers_in, fields_in, inputs_in, variables_in


def start(stage: Stage, step: Step) -> None:
    process = stage.script.process_names.one(step.cell)
    stage.do(processes.StartProcess(process, variables_in(step.values), step.option("key")))


def log_event(stage: Stage, step: Step) -> None:
    event_type = stage.script.event_types[stage.script.event_names.one(step.cell)]
    stage.events_sent += 1
    envelope = {"id": f"event-{stage.events_sent}", "time": stage.now}
    [logged] = log_events([envelope | fields_in(step.values, event_type) | {"type": event_type.name}])
    if isinstance(logged, Rejection):
        raise logged
    stage.settle()


def send_message(stage: Stage, step: Step) -> None:
    name = caught_name(stage, step.cell, Message)
    stage.do(processes.SendMessage(name, step.option("key"), variables_in(step.values)))


def send_signal(stage: Stage, step: Step) -> None:
    stage.do(processes.SendSignal(caught_name(stage, step.cell, Signal), variables_in(step.values)))


def caught_name(stage: Stage, cell: Cell, kind: type[Message | Signal]) -> str:
    sort = kind.__name__.lower()
    awaited = models.Subscription.objects.filter(kind=sort).values_list("name", flat=True)
    return Names.of(f"{sort} to catch named", sorted({*stage.script.caught(kind), *awaited})).find(cell)[0]


def answer(stage: Stage, step: Step) -> None:
    scene = Scene(stage, narrowed=False)
    open_tasks = waiting_at(scene, scene.tasks(), stage.script.element_names.find(step.cell), step, "open task")
    stage.strangers += 1
    choices = [(task, person_for(task, step, f"person {stage.strangers}")) for task in open_tasks]
    workable = (choice for choice in choices if access.workable_by(choice[1]).filter(id=choice[0].id).exists())
    task, person = next(workable, choices[0])
    answers = answers_in(step.values, tasks.form_of_task(catalog.current(), task))
    # As someone would who has just opened the page, and so has seen all that is on it.
    case = open_case(task.id, person)
    alerts = case.variables.get("alerts")
    working.submit(task.id, person, answers, case.mark, len(alerts) if type(alerts) is list else 0)
    stage.settle()


def person_for(task: models.Task, step: Step, stranger: str) -> Actor:
    audience, barred = read_audience(task.audience), read_audience(task.barred).users
    groups = sorted(audience.groups)
    users = [] if groups else sorted(user for user in audience.users if user not in barred)
    name = step.option("as") or task.assignee or next(iter(users), stranger)
    if cell := step.options.get("groups"):
        given = [] if says_nothing(cell) else [group.strip() for group in cell.text.replace(";", ",").split(",")]
        offered = Names.of("group", groups)
        groups = [next(iter(offered.get(group)), group) for group in given]
    return Actor(name, frozenset({Role.HANDLER}), frozenset(groups))


def work(stage: Stage, step: Step) -> None:
    scene = Scene(stage, narrowed=False)
    job = waiting_at(scene, scene.jobs(), jobs_named(stage, step.cell, scene), step, "waiting job")[0]
    stage.answer_job(job.id, job.topic, result_in(step))
    stage.settle()


def stand_in(stage: Stage, step: Step) -> None:
    places = stage.script.job_names.find(step.cell)
    elements = [stage.script.elements[place] for place in places]
    works = [each.work for each in elements] + [hook.work for each in elements for hook in each.hooks]
    if not any(isinstance(work, Job) for work in works):
        raise Mismatch(step.cell, "this element has no job, and only a worker can be stood in for")
    stage.stand_ins |= dict.fromkeys(places, result_in(step))
    stage.settle()


def jobs_named(stage: Stage, cell: Cell, scene: Scene) -> list[Place]:
    """A topic may be computed, and is then known only from its jobs."""
    return [place_of(job) for job in scene.jobs() if job.topic == cell.text] or stage.script.job_names.find(cell)


def result_in(step: Step) -> object:
    if "failure" in step.options:
        return Rejection(step.option("failure"))
    variables = variables_in(step.values)
    return BpmnError(step.option("error"), variables=variables) if "error" in step.options else variables


def waiting_at(scene: Scene, waits: Sequence[W], places: list[Place], step: Step, sort: str) -> list[W]:
    here = [wait for wait in waits if place_of(wait) in places]
    if not here:
        raise Mismatch(step.cell, f"{scene.named(places[:1])} has no {sort}; {scene.whereabouts()}")
    if key := step.options.get("key"):
        keys = Names(f"{sort} with the key", ((wait, [wait.instance.business_key]) for wait in here))
        return keys.find(key)
    return here


def wait(stage: Stage, step: Step) -> None:
    length = step.cell.duration()
    try:
        until = stage.now + length if isinstance(length, timedelta) else add_months(stage.now, length.months)
    except (OverflowError, ValueError):
        until = datetime.max.replace(tzinfo=UTC)
    go_to(stage, until, step.cell)


def set_time(stage: Stage, step: Step) -> None:
    go_to(stage, moment_in(step.cell), step.cell)


def go_to(stage: Stage, until: datetime, cell: Cell) -> None:
    if until < stage.now:
        raise Mismatch(cell, f"time cannot go back from {to_text(stage.now)}; only a case's first row can set it")
    stage.advance_to(checked(until, cell))


def moment_in(cell: Cell) -> datetime:
    moment = cell.value("date and time")
    if type(moment) is not datetime:
        raise Mismatch(cell, "expected a date and time such as 2030-01-31 14:00")
    return checked(moment, cell).astimezone(UTC)


def checked(moment: datetime, cell: Cell) -> datetime:
    if moment.year not in YEARS:
        raise Mismatch(cell, f"the time must stay within the years {YEARS[0]} to {YEARS[-1]}")
    return moment


def decide(stage: Stage, step: Step) -> None:
    decision = stage.script.decisions[stage.script.decision_names.one(step.cell)]
    stage.note_decision(decision, decision.evaluate(inputs_in(step.values, decision) | {NOW: stage.now}))


DO: dict[str, Callable[[Stage, Step], None]] = {
    "Start": start,
    "Event": log_event,
    "Message": send_message,
    "Signal": send_signal,
    "Answer": answer,
    "Worker": work,
    "Stand in for": stand_in,
    "Wait": wait,
    "Time": set_time,
    "Decide": decide,
}
