"""Process definitions, and starting them."""

from django.db.models import Exists, OuterRef, Q
from lxml import etree

from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.people.actors import Actor
from orchestrator.processes import StartProcess, apply_one
from orchestrator.streams import backlog
from webapp.engine_rest import ids, instances, values
from webapp.engine_rest.filters import (
    EVERYTHING,
    UNSUSPENDED,
    UNTENANTED,
    among,
    count,
    flag,
    keyed,
    named,
    timed,
    version_id,
    where,
)
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.reading import Given
from webapp.engine_rest.routes import DESIGNERS, Json, route

ONLY_OF_KIND: dict[str, Json] = {
    Kind.PROCESS: nulls("description diagram") | {"suspended": False, "startableInTasklist": True},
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
    }


Stored(
    rows=lambda actor, given: Version.objects.filter(kind=Kind.PROCESS),
    shape=shape,
    filters={
        **keyed("processDefinitionId", "id", version_id),
        **keyed("deploymentId", "deployment"),
        **named("key", "key"),
        **named("name", "name"),
        **named("resourceName", "file"),
        **UNTENANTED,
        **UNSUSPENDED,
        "keysIn": among("key"),
        "version": where("number", count),
        "latestVersion": flag(~Q(Exists(LATER))),
        "deployedAt": timed("deployment__deployed_at", "exact"),
        "deployedAfter": timed("deployment__deployed_at", "gt"),
        "startableInTasklist": flag(EVERYTHING),
        "includeProcessDefinitionsWithoutTenantId": flag(EVERYTHING),
    },
    sorts={
        "id": "id",
        "key": "key",
        "name": "name",
        "version": "number",
        "deploymentId": "deployment_id",
        "deployTime": "deployment_id",
    },
).serve("process-definition", DESIGNERS, "GET")


def definition(id: str, key: str = "") -> Version:
    """By its id, or the newest with a key."""
    deployed = catalog.current()
    number = ids.NOTHING if key else ids.version(id)
    found = deployed.newest(Kind.PROCESS, key) if number == ids.NOTHING else deployed.version(number)
    if found is None or found.kind != Kind.PROCESS:
        raise NotFound(f"no process {(key or id)[:255]!r} is deployed")
    return found


def addresses(method: str, rest: str = "") -> list[str]:
    return [f"{method} process-definition/{which}{rest}" for which in ("key/<key>", "<id>")]


@route(*addresses("GET"), roles=DESIGNERS)
def get(id: str = "", key: str = "") -> Json:
    return shape(definition(id, key))


@route(*addresses("GET", "/xml"), roles=DESIGNERS)
def xml(id: str = "", key: str = "") -> Json:
    version = definition(id, key)
    content = version.content()
    # It was checked when it was deployed. Only the parser knows its encoding.
    encoding = etree.fromstring(content).getroottree().docinfo.encoding or "utf-8"
    return {"id": ids.of_version(version), "bpmn20Xml": content.decode(encoding, "replace").removeprefix("\ufeff")}


class Start(Given, frozen=True):
    variables: Json = {}
    business_key: str = ""
    with_variables_in_return: bool = False


@route(*addresses("POST", "/start"), roles=DESIGNERS)
def start(actor: Actor, given: Start, id: str = "", key: str = "") -> Json:
    backlog.check()
    variables, types = values.written(given.variables)
    command = StartProcess(key or definition(id).id, variables, given.business_key, actor=actor, types=types)
    if given.with_variables_in_return:
        return instances.started_with_variables(command)
    return instances.described(apply_one(command).instance)
