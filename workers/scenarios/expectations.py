"""What a sheet expects. Each raises a `Mismatch` that says what was found instead."""

from collections.abc import Callable, Sequence

from bpmn import engine
from bpmn.feel import Value, Variables
from bpmn.feel.text import to_literal
from orchestrator.processes import models
from orchestrator.processes.task_audiences import read_audience
from orchestrator.rules.event_types import ENVELOPE
from workers.scenarios.actions import jobs_named, waiting_at
from workers.scenarios.cells import Cell, Mismatch
from workers.scenarios.names import Names, says_nothing
from workers.scenarios.results import Decided
from workers.scenarios.scene import Scene
from workers.scenarios.script import Place, rules_of
from workers.scenarios.sheet import Step
from workers.scenarios.values import member, path_of

SHOWN_MAX = 200


def look_at(scene: Scene, step: Step) -> None:
    stage = scene.stage
    stage.looking_at = stage.script.process_names.one(step.cell), step.option("key") or None
    if not Scene(stage).instances:
        key = f' with the key "{step.option("key")}"' if "key" in step.options else ""
        raise Mismatch(step.cell, f"this process has no instance{key}; {Scene(stage, narrowed=False).whereabouts()}")


def path(scene: Scene, step: Step) -> None:
    taken, at = scene.path(scene.newest), 0
    for places in scene.stage.script.element_names.several(step.cell):
        found = next((index for index in range(at, len(taken)) if taken[index] in places), None)
        if found is None:
            after = f" after {scene.named([taken[at - 1]])}" if at else ""
            way = f"it went on to {scene.named(taken[at:], ' > ')}, and " if taken[at:] else ""
            raise Mismatch(step.cell, f"expected {scene.named(places[:1])}{after}, but {way}{scene.whereabouts()}")
        at = found + 1


def not_reached(scene: Scene, step: Step) -> None:
    taken = set(scene.path(scene.newest))
    for places in scene.stage.script.element_names.several(step.cell):
        if reached := taken.intersection(places):
            raise Mismatch(step.cell, f"{scene.named(sorted(reached))} was reached")


def waiting(scene: Scene, step: Step) -> None:
    names = scene.stage.script.element_names
    wanted = [] if says_nothing(step.cell) and not names.get(step.cell.text) else names.several(step.cell)
    inner, outer = scene.waiting()
    named = {place for places in wanted for place in places}
    if not named.issuperset(inner) or any({*inner, *outer}.isdisjoint(places) for places in wanted):
        expected = scene.named(places[0] for places in wanted)
        raise Mismatch(step.cell, f"expected it to wait at {expected}, but {scene.whereabouts()}")


def end(scene: Scene, step: Step) -> None:
    places = scene.stage.script.element_names.find(step.cell)
    ends = {each.process: each.end_element for each in scene.newest}
    if not any(ends.get(place.process) == place.element for place in places):
        others = [Place(place.process, other) for place in places if (other := ends.get(place.process))]
        found = f"it has ended at {scene.named(others[:1])}" if others else scene.whereabouts()
        raise Mismatch(step.cell, f"expected the end {scene.named(places[:1])}, but {found}")


def variable(scene: Scene, step: Step) -> None:
    if not scene.instances:
        raise Mismatch(step.cell, "no process has started, so there are no variables")
    compare(step.name, member(scene.variables(), step.name, step.cell), step.cell)


def compare(name: str, found: Value, cell: Cell) -> None:
    if not cell.matches(found):
        text = to_literal(found)
        shown = text if len(text) <= SHOWN_MAX else f"{text[:SHOWN_MAX]}..."
        wanted = cell.raw if isinstance(cell.raw, str) else to_literal(cell.value())
        raise Mismatch(cell, f"expected {name} to be {wanted[:SHOWN_MAX]}, but it is {shown}")


def difference(found: Variables, step: Step) -> Mismatch | None:
    try:
        for name, cell in step.values.items():
            compare(name, member(found, name, cell), cell)
    except Mismatch as mismatch:
        return mismatch
    return None


def any_is_as_expected(candidates: Sequence[Variables], step: Step) -> None:
    """If none is, the latest one's difference is told."""
    differences = [difference(found, step) for found in candidates]
    if (last := differences[-1]) and all(differences):
        raise last


def facts_of(task: models.Task) -> Variables:
    groups = sorted(read_audience(task.audience).groups)
    return {"assignee": task.assignee, "groups": ", ".join(groups) or None, "priority": task.priority, "due": task.due}


def task(scene: Scene, step: Step) -> None:
    tasks = waiting_at(scene, scene.tasks(), scene.stage.script.element_names.find(step.cell), step, "open task")
    for name, cell in step.values.items():
        Names.of("property of a task", facts_of(tasks[0])).find(cell, name)
    any_is_as_expected([facts_of(each) for each in tasks], step)


def job(scene: Scene, step: Step) -> None:
    jobs = waiting_at(scene, scene.jobs(), jobs_named(scene.stage, step.cell, scene), step, "waiting job")
    any_is_as_expected([engine.variables(each.root.snapshot or "", each.token) for each in jobs], step)


def decision(scene: Scene, step: Step) -> None:
    key = scene.stage.script.decision_names.one(step.cell)
    made = [decided for decided in scene.decisions() if decided.decision == key]
    if not made:
        raise Mismatch(step.cell, f"this decision has not been made; {scene.whereabouts()}")
    scene.stage.asked_about = made[-1]


def meant(scene: Scene, cell: Cell) -> Decided:
    if decided := scene.stage.asked_about or next(reversed(scene.decisions()), None):
        return decided
    raise Mismatch(cell, f"no decision has been made; {scene.whereabouts()}")


def result(scene: Scene, step: Step) -> None:
    decided = meant(scene, step.cell)
    found, table = decided.result, scene.stage.script.logic[decided.decision].table
    if step.name and table:
        output = Names("output", ((each.name, [each.name, each.label]) for each in table.outputs)).one(
            step.cell, step.name
        )
        if len(table.outputs) > 1:
            found = [row[output] for row in found] if type(found) is list else found and found[output]
    elif step.name:
        found = member(found, step.name, step.cell)
    compare(step.name or "the result", found, step.cell)


def rules(scene: Scene, step: Step) -> None:
    decided = meant(scene, step.cell)
    known = rules_of(scene.stage.script.logic[decided.decision])
    names = Names("rule", ((id, [number, id, description]) for id, (number, description) in known.items()))
    wanted = [] if says_nothing(step.cell) else names.several(step.cell)
    matched = set(decided.rules)
    if any(matched.isdisjoint(ids) for ids in wanted) or not matched <= {id for ids in wanted for id in ids}:
        numbers = ", ".join(known[id][0] for id in decided.rules if id in known) or "none"
        raise Mismatch(step.cell, f"expected the rules {step.cell.text}, but those that matched are: {numbers}")


def event(scene: Scene, step: Step) -> None:
    type_name = scene.stage.script.event_names.one(step.cell)
    logged = [each for each in scene.events() if each["type"] == type_name]
    if times := step.options.get("times"):
        # After a slip in a field's name no event would fit, which "0 times" would take for success.
        known = Names.of("field", {*ENVELOPE, *scene.stage.script.event_types[type_name].fields}.union(*logged))
        for name, cell in step.values.items():
            known.find(cell, path_of(name)[0])
        compare("the number of such events", sum(not difference(each, step) for each in logged), times)
    elif logged:
        any_is_as_expected(logged, step)
    else:
        raise Mismatch(step.cell, f"no {type_name} has been logged; {scene.whereabouts()}")


def incident(scene: Scene, step: Step) -> None:
    if says_nothing(step.cell):
        if scene.incidents():
            raise Mismatch(step.cell, scene.whereabouts())
        return
    found = waiting_at(scene, scene.incidents(), scene.stage.script.element_names.find(step.cell), step, "incident")
    saying = [each for each in found if step.option("saying").casefold() in each.cause.casefold()]
    if not saying:
        raise Mismatch(step.options["saying"], f"the incident says: {found[0].cause}")
    scene.stage.expected_incidents.update(each.id for each in saying)


CHECK: dict[str, Callable[[Scene, Step], None]] = {
    "Look at": look_at,
    "Expect path": path,
    "Expect not reached": not_reached,
    "Expect waiting at": waiting,
    "Expect end": end,
    "Expect variable": variable,
    "Expect task": task,
    "Expect job": job,
    "Expect decision": decision,
    "Expect result": result,
    "Expect rules": rules,
    "Expect event": event,
    "Expect incident": incident,
}
