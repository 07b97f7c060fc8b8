"""The studio's Try: where some actions lead, and what can be done next."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bpmn import engine
from bpmn.errors import Rejection
from bpmn.feel import to_text
from orchestrator import catalog
from orchestrator.processes import history, models, tasks
from workers.scenarios.cells import Cell, Mismatch, written, written_name
from workers.scenarios.expectations import facts_of
from workers.scenarios.results import Action, IncidentState, InstanceState, Offer, State
from workers.scenarios.running import act
from workers.scenarios.scene import Scene, place_of
from workers.scenarios.script import Place, Script
from workers.scenarios.sheet import ACTIONS, WITH, Step
from workers.scenarios.stage import Stage
from workers.scenarios.theatre import Draft, Theatre
from workers.scenarios.values import inputs_of


def try_out(theatre: Theatre, files: Mapping[str, bytes], actions: Sequence[Action]) -> State:
    steps = list(map(step_for, actions))
    try:
        with theatre.stage_for(Draft(files), steps) as stage:
            refusals = {at: reason for at, step in enumerate(steps) if (reason := attempt(theatre, stage, step))}
            scene = Scene(stage)
            incidents = [IncidentState(*place_of(each), each.cause) for each in scene.incidents()]
            offers = [*waiting_offers(scene), *standing_offers(stage.script)]
            return State(stage.now, instances(scene), offers, incidents, scene.decisions(), scene.events(), refusals)
    except Mismatch as mismatch:
        raise Rejection(str(mismatch)) from None


def step_for(action: Action) -> Step:
    """Through the very text that a sheet would hold, so that a saved run does what was tried."""
    if action.label not in ACTIONS:
        raise Rejection(f"{action.label!r} is not an action; choose among {', '.join(ACTIONS)}")
    given = [*action.options, *([WITH] if action.values else [])]
    if unknown := [label for label in given if label not in ACTIONS[action.label]]:
        raise Rejection(f"{action.label} takes no {unknown[0]!r}")
    subject = action.subject
    is_time = action.label in ("Wait", "Time")
    # A time or a length of time is read, not kept, so it needs no quotes unless it could be a formula.
    text = to_text(subject) if is_time and to_text(subject)[:1].isalnum() else written(subject)
    return Step(
        action.label,
        Cell("", text),
        values={written_name(name): Cell("", written(value)) for name, value in action.values.items()},
        options={label: Cell("", written(value)) for label, value in action.options.items() if value},
    )


def attempt(theatre: Theatre, stage: Stage, step: Step) -> str | None:
    try:
        refused = act(stage, step)
    except Mismatch as mismatch:
        if theatre.is_out_of_time:
            raise
        return str(mismatch)
    return refused.reason if refused else None


def instances(scene: Scene) -> list[InstanceState]:
    incidents = scene.incidents()

    def state_of(instance: models.Instance) -> InstanceState:
        path = history.path_in(scene.steps[instance.tree], instance.call)
        failed = Counter(each.element for each in incidents if each.instance_id == instance.id)
        return InstanceState(
            instance.process,
            scene.stage.script.files[instance.process],
            instance.business_key,
            instance.state,
            instance.end_element,
            scene.variables_of(instance),
            path.marks | {"failed": dict(failed)},
        )

    return list(map(state_of, scene.instances))


def waiting_offers(scene: Scene) -> Iterator[Offer]:
    name_of = scene.stage.script.name_of
    for task in scene.tasks():
        place, shown = place_of(task), None
        if form := tasks.deployed_form(catalog.current(), task):
            variables = engine.variables(task.root.snapshot or "", task.token)
            shown = {"schema": form.schema, "data": {name: variables[name] for name in form.reads & variables.keys()}}
        yield Offer("Answer", task.element, name_of(place), task.instance.business_key, *place, facts_of(task), shown)
    for job in scene.jobs():
        place = place_of(job)
        yield Offer("Worker", job.element, name_of(place), job.instance.business_key, *place, {"topic": job.topic})
    for each in scene.waits(models.Subscription.objects.all()):
        yield Offer(each.kind.capitalize(), each.name, name_of(place_of(each)), each.key, *place_of(each))
    for timer in scene.waits(models.Timer.objects.exclude(due=None)):
        yield Offer("Time", to_text(timer.due), name_of(place_of(timer)), "", *place_of(timer))
    for key, element, due in models.Trigger.objects.exclude(due=None).values_list("version__key", "element", "due"):
        yield Offer("Time", to_text(due), name_of(Place(key, element)), "", key, element)


def standing_offers(script: Script) -> Iterator[Offer]:
    """What needs nothing to wait for it."""
    for key, process in script.processes.items():
        name = process.name or key
        for start in process.starts:
            if start.kind == "plain":
                yield Offer("Start", key, name, "", key, start.element)
            elif start.kind in ("message", "signal"):
                yield Offer(start.kind.capitalize(), start.name, name, "", key, start.element)
    for name, declared in script.event_types.items():
        if not declared.is_derived:
            yield Offer(
                "Event", name, name, details={"fields": {key: each.kind for key, each in declared.fields.items()}}
            )
    for key, decision in script.decisions.items():
        inputs = {name: type for name, (_, type) in inputs_of(decision).items()}
        yield Offer("Decide", key, decision.name or key, details={"inputs": inputs})
