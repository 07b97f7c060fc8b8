"""Modifying and suspending instances and definitions."""

from django.conf import settings

from bpmn.errors import NotFound
from orchestrator.people.actors import Actor
from orchestrator.processes import RepairInstance, SuspendInstance, apply_one, apply_together
from orchestrator.processes.models import Instance
from orchestrator.repair import switches, working
from webapp.engine_rest import definitions, ids, selections
from webapp.engine_rest.instructions import Instructions, moves_in
from webapp.engine_rest.reading import Given, Invalid, Name, Text
from webapp.engine_rest.routes import route


class Modification(Given, frozen=True):
    instructions: Instructions
    annotation: Text = ""


@route("POST process-instance/<id>/modification")
def modify(actor: Actor, id: int, given: Modification) -> None:
    call = Instance.objects.filter(id=id).values_list("call", flat=True).first()
    if call is None:
        raise NotFound(f"there is no instance {id}")
    moves, types = moves_in(given.instructions, id, call)
    apply_one(RepairInstance(id, moves, actor=actor, reason=given.annotation, types=types))


class ManyModifications(selections.OfInstances, frozen=True):
    process_definition_id: str
    instructions: Instructions
    annotation: Text = ""


@route("POST modification/execute")
def modify_many(actor: Actor, given: ManyModifications) -> None:
    version, (moves, types) = definitions.definition(given.process_definition_id), moves_in(given.instructions)
    chosen = selections.at_once(selections.chosen(actor, given))
    if not chosen:
        raise Invalid("no process instance is chosen")
    if other := Instance.objects.filter(id__in=chosen).exclude(version=version).values_list("id", flat=True).first():
        raise Invalid(f"the instance {other} is not of the definition {given.process_definition_id}")
    apply_together([RepairInstance(id, moves, actor=actor, reason=given.annotation, types=types) for id in chosen])


class Suspension(Given, frozen=True):
    suspended: bool


@route("PUT process-instance/<id>/suspended")
def suspend(actor: Actor, id: int, given: Suspension) -> None:
    apply_one(SuspendInstance(id, given.suspended, actor=actor))


class ManySuspensions(selections.OfInstances, frozen=True):
    suspended: bool
    process_definition_id: str | None = None
    process_definition_key: Name | None = None


@route("PUT process-instance/suspended")
def suspend_many(actor: Actor, given: ManySuspensions) -> None:
    is_listed = given.process_instance_ids or given.process_instance_query is not None
    is_listed = is_listed or given.historic_process_instance_query is not None
    if sum(map(bool, (is_listed, given.process_definition_id, given.process_definition_key))) != 1:
        raise Invalid("give one of processDefinitionId, processDefinitionKey, and instances by ids or queries")
    others = Instance.objects.filter(ended_at=None, suspended=not given.suspended)
    if given.process_definition_id:
        chosen = selections.at_once(others.filter(version=ids.version(given.process_definition_id)))
    elif given.process_definition_key:
        chosen = selections.at_once(others.filter(process=given.process_definition_key))
    else:
        chosen = selections.at_once(selections.chosen(actor, given))
    apply_together([SuspendInstance(id, given.suspended, actor=actor) for id in chosen])


class DefinitionSuspension(Suspension, frozen=True):
    include_process_instances: bool = False


@route(*definitions.addresses("PUT", "/suspended"))
def suspend_definition(actor: Actor, given: DefinitionSuspension, id: str = "", key: str = "") -> None:
    """By key it is the newest version, as in Camunda."""
    switch(definitions.definition(id, key).id, actor, given)


class DefinitionsSuspension(DefinitionSuspension, frozen=True):
    process_definition_id: str | None = None
    process_definition_key: Name | None = None


@route("PUT process-definition/suspended")
def suspend_definitions(actor: Actor, given: DefinitionsSuspension) -> None:
    if bool(given.process_definition_id) == bool(given.process_definition_key):
        raise Invalid("give either processDefinitionId or processDefinitionKey")
    switch(given.process_definition_key or definitions.definition(given.process_definition_id or "").id, actor, given)


def switch(process: str | int, actor: Actor, given: DefinitionSuspension) -> None:
    """Camunda's clients expect the instances to follow at once. Past the limit, the scheduler does the rest."""
    if batch := switches.suspend_process(process, given.suspended, actor, "", given.include_process_instances):
        left = settings.LIMITS.request_items
        while left > 0 and (count := working.work_on(batch.id)):
            left -= count
