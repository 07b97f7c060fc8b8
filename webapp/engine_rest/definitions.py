"""Process definitions, and starting them."""

from django.db.models import Exists, OuterRef, Q
from lxml import etree

from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.people.actors import Actor
from orchestrator.processes import StartProcess
from orchestrator.repair.switches import suspended_versions
from orchestrator.streams import backlog
from webapp.engine_rest import ids, instances, values
from webapp.engine_rest.filters import (
    EVERYTHING,
    UNTENANTED,
    Filters,
    among,
    count,
    flag,
    flags,
    keyed,
    named,
    timed,
    version_id,
    where,
)
from webapp.engine_rest.instructions import Instructions, moves_in
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.reading import Given
from webapp.engine_rest.routes import DESIGNERS, Json, route

ONLY_OF_KIND: dict[str, Json] = {
    Kind.PROCESS: nulls("description diagram") | {"startableInTasklist": True},
    Kind.DECISION: nulls("decisionRequirementsDefinitionId decisionRequirementsDefinitionKey"),
}
LATER = Version.objects.filter(kind=OuterRef("kind"), key=OuterRef("key"), number__gt=OuterRef("number"))


def shape(version: Version) -> Json:
    return {
        "id": ids.of_version(version),
        "key": version.key,
        "name": version.name,
        "version": version.number,
        "resource": version.file,
        "deploymentId": str(version.deployment_id),
        **nulls("category tenantId versionTag historyTimeToLive"),
        **ONLY_OF_KIND[version.kind],
        **({"suspended": version.id in suspended_versions()} if version.kind == Kind.PROCESS else {}),
    }


FILTERS: Filters = {
    **keyed("deploymentId", "deployment"),
    **named("key", "key"),
    **named("name", "name"),
    **named("resourceName", "file"),
    **UNTENANTED,
    "keysIn": among("key"),
    "version": where("number", count),
    "latestVersion": flag(~Q(Exists(LATER))),
    "deployedAt": timed("deployment__deployed_at", "exact"),
    "deployedAfter": timed("deployment__deployed_at", "gt"),
}
SORTS = {
    "id": "id",
    "key": "key",
    "name": "name",
    "version": "number",
    "deploymentId": "deployment_id",
    "deployTime": "deployment_id",
}

Stored(
    rows=lambda actor, given: Version.objects.filter(kind=Kind.PROCESS),
    shape=shape,
    filters={
        **FILTERS,
        **keyed("processDefinitionId", "id", version_id),
        **flags("active", "suspended", Q(suspension=None)),
        "startableInTasklist": flag(EVERYTHING),
        "includeProcessDefinitionsWithoutTenantId": flag(EVERYTHING),
    },
    sorts=SORTS,
).serve("process-definition", DESIGNERS, "GET")


def definition(id: str, key: str = "", kind: Kind = Kind.PROCESS) -> Version:
    """By its id, or the newest with a key."""
    deployed = catalog.current()
    number = ids.NOTHING if key else ids.version(id)
    found = deployed.newest(kind, key) if number == ids.NOTHING else deployed.version(number)
    if found is None or found.kind != kind:
        raise NotFound(f"no {kind} {(key or id)[:255]!r} is deployed")
    return found


def addresses(method: str, rest: str = "", resource: str = "process-definition") -> list[str]:
    return [f"{method} {resource}/{which}{rest}" for which in ("key/<key>", "<id>")]


@route(*addresses("GET"), roles=DESIGNERS)
def get(id: str = "", key: str = "") -> Json:
    return shape(definition(id, key))


@route(*addresses("GET", "/xml"), roles=DESIGNERS)
def xml(id: str = "", key: str = "") -> Json:
    version = definition(id, key)
    return {"id": ids.of_version(version), "bpmn20Xml": xml_of(version)}


def xml_of(version: Version) -> str:
    content = version.content()
    # It was checked when it was deployed. Only the parser knows its encoding.
    encoding = etree.fromstring(content).getroottree().docinfo.encoding or "utf-8"
    return content.decode(encoding, "replace").removeprefix("\ufeff")


class Start(Given, frozen=True):
    variables: Json = {}
    business_key: str = ""
    start_instructions: Instructions = []
    with_variables_in_return: bool = False


@route(*addresses("POST", "/start"), roles=DESIGNERS)
def start(actor: Actor, given: Start, id: str = "", key: str = "") -> Json:
    backlog.check()
    variables, types = values.written(given.variables)
    moves, more_types = moves_in(given.start_instructions)
    process = key or definition(id).id
    command = StartProcess(process, variables, given.business_key, moves=moves, actor=actor, types=types | more_types)
    if given.with_variables_in_return:
        return instances.started_with_variables(command)
    return instances.started(command)
