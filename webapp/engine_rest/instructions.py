"""Camunda's instructions for starting and cancelling, as our moves."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from bpmn.engine import commands as orders
from bpmn.feel import Variables
from webapp.engine_rest import ids, values
from webapp.engine_rest.reading import ITEMS_MAX, Given, Invalid, Name, converted, read
from webapp.engine_rest.routes import Json

BODY = "#multiInstanceBody"
Instructions = Annotated[list[Json], Meta(max_length=ITEMS_MAX)]


class Instruction(Given, frozen=True):
    type: Literal["cancel", "startBeforeActivity", "startAfterActivity", "startTransition"]
    activity_id: Name | None = None
    transition_id: Name | None = None
    activity_instance_id: str | None = None
    ancestor_activity_instance_id: str | None = None
    variables: Json = {}


class Moves(NamedTuple):
    moves: tuple[orders.Move, ...]
    types: Variables


def moves_in(instructions: list[Json], instance: int = 0, call: int = 0) -> Moves:
    types: Variables = {}
    return Moves(tuple(move_of(read(each, Instruction), instance, call, types) for each in instructions), types)


def move_of(given: Instruction, instance: int, call: int, types: Variables) -> orders.Move:
    named = [name for name in (given.activity_id, given.transition_id, given.activity_instance_id) if name]
    element = (given.activity_id or "").removesuffix(BODY)
    if len(named) != 1:
        raise Invalid("an instruction names one of activityId, transitionId and activityInstanceId")
    if given.type == "cancel":
        if given.transition_id or given.variables or given.ancestor_activity_instance_id:
            raise Invalid("cancel takes only an activityId or an activityInstanceId")
        if element:
            return orders.CancelElement(element)
        if token := token_in(named[0], instance):
            return orders.CancelToken(token)
        raise Invalid("that is the process instance itself; delete it instead")
    place: dict[str, Any] = {"variables": {}, "local_variables": {}}
    for name, fields in given.variables.items():
        typed = dict(converted(fields, Json, "a typed value"))
        is_local = converted(typed.pop("local", None) or False, bool, "local")
        written = values.written({name: typed})
        place["local_variables" if is_local else "variables"] |= written.variables
        types |= written.types
    if ancestor := given.ancestor_activity_instance_id:
        place["inside"] = token_in(ancestor, instance) or call
    if given.type == "startTransition" and given.transition_id:
        return orders.StartOnFlow(given.transition_id, **place)
    if given.type == "startBeforeActivity" and element:
        return orders.StartBefore(element, one_item=element == given.activity_id, **place)
    if given.type == "startAfterActivity" and element:
        return orders.StartAfter(element, **place)
    raise Invalid(f"{given.type} needs {'a transitionId' if given.type == 'startTransition' else 'an activityId'}")


def token_in(activity_instance: str, instance: int) -> int | None:
    owner, token = ids.instance_and_token(activity_instance.rpartition(":")[2])
    if owner != instance or token == ids.NOTHING:
        raise Invalid(f"the activity instance {activity_instance[:255]!r} is not of this process instance")
    return token
