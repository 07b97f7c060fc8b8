"""Migration plans: made, checked and carried out."""

from msgspec import to_builtins

from bpmn.diagram import Process
from bpmn.engine.surgery.migrating import faults_of, mapping_by_id
from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.people.actors import Actor
from orchestrator.processes import MigrateInstance, MigrationPlan, apply_together
from orchestrator.repair import batches as running
from webapp.engine_rest import batches, definitions, selections
from webapp.engine_rest.instructions import BODY
from webapp.engine_rest.reading import Given, Invalid, Name, read
from webapp.engine_rest.routes import Json, route


class Between(Given, frozen=True):
    source_process_definition_id: str
    target_process_definition_id: str

    def versions(self) -> list[int]:
        try:
            named = self.source_process_definition_id, self.target_process_definition_id
            return [definitions.definition(id).id for id in named]
        except NotFound as missing:
            raise Invalid(str(missing)) from None

    def processes(self) -> list[Process]:
        return [catalog.process_of(catalog.current().version(id)) for id in self.versions()]


class Generation(Between, frozen=True):
    update_event_triggers: bool = False


class Instruction(Given, frozen=True):
    source_activity_ids: list[Name]
    target_activity_ids: list[Name]
    update_event_trigger: bool = False

    @property
    def pair(self) -> tuple[str, str]:
        return self.source_activity_ids[0].removesuffix(BODY), self.target_activity_ids[0].removesuffix(BODY)


class Plan(Between, frozen=True):
    instructions: list[Json] = []

    def checked(self) -> list[tuple[Instruction, list[str]]]:
        (source, target), mapping = self.processes(), dict[str, str]()
        instructions = [read(each, Instruction) for each in self.instructions]
        return [(each, failures_of(each, source, target, mapping)) for each in instructions]


def failures_of(instruction: Instruction, source: Process, target: Process, mapping: dict[str, str]) -> list[str]:
    if len(instruction.source_activity_ids) != 1 or len(instruction.target_activity_ids) != 1:
        return ["an instruction maps one activity to one"]
    old, new = instruction.pair
    if faults := faults_of(source, target, {old: new}):
        return faults
    if mapping.setdefault(old, new) != new:
        return [f"{old} is mapped to {mapping[old]} already"]
    if not is_alike(source, target, old, new):
        return [f"{old} is a {source.elements[old].kind}, and {new} is another kind of step"]
    return []


def is_alike(source: Process, target: Process, old: str, new: str) -> bool:
    here, there = source.elements[old], target.elements[new]
    return type(here.work) is type(there.work) and (here.work is not None or here.kind == there.kind)


@route("POST migration/generate")
def generate(given: Generation) -> Json:
    source, target = given.processes()
    same = [id for id in mapping_by_id(source, target) if is_alike(source, target, id, id)]
    renews = given.update_event_triggers
    instructions = [Instruction([id], [id], renews and bool(source.elements[id].catches)) for id in same]
    plan = Plan(given.source_process_definition_id, given.target_process_definition_id, to_builtins(instructions))
    return dict(to_builtins(plan), variables={})


@route("POST migration/validate")
def validate(given: Plan) -> Json:
    reports = [{"instruction": to_builtins(each), "failures": faults} for each, faults in given.checked() if faults]
    return {"instructionReports": reports, "variableReports": {}}


class Execution(selections.OfInstances, frozen=True):
    migration_plan: Json

    def plan(self) -> MigrationPlan:
        plan = read(self.migration_plan, Plan)
        checked = plan.checked()
        if failures := [failure for _, failures in checked for failure in failures]:
            raise Invalid(f"the migration plan is not valid: {'; '.join(failures[:20])}")
        renewed = tuple(each.pair[0] for each, _ in checked if each.update_event_trigger)
        source, target = plan.versions()
        return MigrationPlan(source, target, dict(each.pair for each, _ in checked), by_id=False, renewed=renewed)


@route("POST migration/execute")
def execute(actor: Actor, given: Execution) -> None:
    plan, chosen = given.plan(), selections.chosen(actor, given)
    instances = selections.at_once(chosen if isinstance(chosen, list) else running.targets("migrate", chosen, plan))
    if not instances:
        raise Invalid("no process instance is chosen")
    apply_together([MigrateInstance(id, plan, actor=actor) for id in instances])


@route("POST migration/executeAsync")
def execute_later(actor: Actor, given: Execution) -> Json:
    return batches.started("migrate", selections.chosen(actor, given), actor, plan=given.plan())
