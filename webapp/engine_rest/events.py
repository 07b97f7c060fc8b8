"""Messages, signals and conditions, and the subscriptions that wait for them."""

from typing import Any

from bpmn.errors import NotFound
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import Correlate, Deliver, SendSignal, StartProcess, apply_all, apply_one
from orchestrator.processes.commands import Correlated
from orchestrator.processes.models import Subscription
from orchestrator.processes.triggers import start_on_condition
from webapp.engine_rest import ids, instances, times, values, waits
from webapp.engine_rest.definitions import definition
from webapp.engine_rest.filters import EVERYTHING, flag, keyed, named, where
from webapp.engine_rest.listing import Stored, within_limit
from webapp.engine_rest.reading import Given, Name, Text
from webapp.engine_rest.routes import Json, route


class Untenanted(Given, frozen=True, kw_only=True):
    without_tenant_id: bool = False


class Message(Untenanted, frozen=True):
    message_name: Name
    business_key: Text | None = None
    process_instance_id: Text | None = None
    correlation_keys: Json = {}
    local_correlation_keys: Json = {}
    process_variables: Json = {}
    process_variables_local: Json = {}
    all: bool = False
    result_enabled: bool = False
    variables_in_result_enabled: bool = False


@route("POST message")
def message(actor: Actor, given: Message) -> list[Json] | None:
    variables, local = values.written(given.process_variables), values.written(given.process_variables_local)
    command = Correlate(
        given.message_name,
        variables.variables,
        local.variables,
        business_key=given.business_key,
        instance=None if given.process_instance_id is None else ids.number(given.process_instance_id),
        keys=values.written(given.correlation_keys).variables,
        local_keys=values.written(given.local_correlation_keys).variables,
        to_all=given.all,
        actor=actor,
        types=variables.types | local.types,
    )
    return correlate(command, given)


@transactional
def correlate(command: Correlate, given: Message) -> list[Json] | None:
    """In one transaction, so that it reaches all or none, and the results are those of this message."""
    reached = apply_one(command)
    if not given.result_enabled:
        return None
    results = (result_of(each) | variables_of(each, given) for each in reached)
    return [result for result, _ in within_limit(results)]


def variables_of(reached: Correlated, given: Message) -> Json:
    return {"variables": instances.typed_variables(reached.instance)} if given.variables_in_result_enabled else {}


def result_of(reached: Correlated) -> Json:
    instance = instances.described(reached.instance)
    if reached.token is None:
        return {"resultType": "ProcessDefinition", "execution": None, "processInstance": instance}
    execution = {
        "id": ids.execution(reached.instance, reached.token),
        "processInstanceId": instance["id"],
        "ended": instance["ended"],
        "tenantId": None,
    }
    return {"resultType": "Execution", "execution": execution, "processInstance": None}


class Signal(Untenanted, frozen=True):
    name: Name
    variables: Json = {}
    execution_id: Text | None = None


@route("POST signal")
def signal(actor: Actor, given: Signal) -> None:
    variables, types = values.written(given.variables)
    if given.execution_id is None:
        apply_all(SendSignal(given.name, variables, actor=actor, types=types))
        return
    waiting = Subscription.objects.filter(waits.in_execution(given.execution_id), kind="signal", name=given.name)
    first = waiting.order_by("id").first()
    if first is None:
        raise NotFound(f"the execution {given.execution_id!r} does not wait for the signal {given.name!r}")
    apply_one(Deliver(first.id, variables, actor=actor, types=types))


class Condition(Untenanted, frozen=True):
    variables: Json
    business_key: Text = ""
    process_definition_id: Text | None = None


@route("POST condition")
def condition(actor: Actor, given: Condition) -> list[Json]:
    variables, types = values.written(given.variables)
    version = None if given.process_definition_id is None else definition(given.process_definition_id)
    started = start_on_condition(StartProcess("", variables, given.business_key, actor=actor, types=types), version)
    return [instances.described(placed.instance) for placed in started if placed.instance]


def shape(subscription: Any) -> Json:
    return {
        "id": str(subscription.id),
        "eventType": subscription.kind,
        "eventName": subscription.name,
        "executionId": ids.execution(subscription.instance_id, subscription.token),
        "processInstanceId": str(subscription.instance_id),
        "activityId": subscription.element,
        "createdDate": times.written(subscription.created_at),
        "tenantId": None,
    }


Stored(
    rows=lambda actor, given: Subscription.objects.all(),
    shape=shape,
    filters={
        **waits.FILTERS,
        **waits.AT_ACTIVITY,
        **keyed("eventSubscriptionId", "id"),
        **named("eventName", "name"),
        "eventType": where("kind"),
        "includeEventSubscriptionsWithoutTenantId": flag(EVERYTHING),
    },
    sorts={"created": "created_at"},
).serve("event-subscription", methods="GET")
