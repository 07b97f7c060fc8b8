"""Decision definitions, and evaluating them."""

from bpmn.feel import NOW
from orchestrator import catalog, clock
from orchestrator.catalog.models import Kind, Version
from webapp.engine_rest import definitions, ids, values
from webapp.engine_rest.filters import EVERYTHING, flag, keyed, version_id
from webapp.engine_rest.listing import Stored
from webapp.engine_rest.reading import Given
from webapp.engine_rest.routes import DESIGNERS, Json, route

RESOURCE = "decision-definition"

Stored(
    rows=lambda actor, given: Version.objects.filter(kind=Kind.DECISION),
    shape=definitions.shape,
    filters={
        **definitions.FILTERS,
        **keyed("decisionDefinitionId", "id", version_id),
        "withoutDecisionRequirementsDefinition": flag(EVERYTHING),
        "includeDecisionDefinitionsWithoutTenantId": flag(EVERYTHING),
    },
    sorts=definitions.SORTS,
).serve(RESOURCE, DESIGNERS, "GET")


@route(*definitions.addresses("GET", "", RESOURCE), roles=DESIGNERS)
def get(id: str = "", key: str = "") -> Json:
    return definitions.shape(definitions.definition(id, key, Kind.DECISION))


@route(*definitions.addresses("GET", "/xml", RESOURCE), roles=DESIGNERS)
def xml(id: str = "", key: str = "") -> Json:
    version = definitions.definition(id, key, Kind.DECISION)
    return {"id": ids.of_version(version), "dmnXml": definitions.xml_of(version)}


class Evaluate(Given, frozen=True):
    variables: Json = {}


@route(*definitions.addresses("POST", "/evaluate", RESOURCE), roles=DESIGNERS)
def evaluate(given: Evaluate, id: str = "", key: str = "") -> list[Json]:
    decision = catalog.decision_of(definitions.definition(id, key, Kind.DECISION))
    outcome = decision.evaluate(values.written(given.variables).variables | {NOW: clock.now()})
    return [values.all_typed(row, {}, deserialize=True) for row in outcome.rows]
