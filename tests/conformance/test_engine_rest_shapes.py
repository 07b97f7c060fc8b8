"""Every field of Camunda's answers is in ours, and of the same JSON type."""

import json

from django.test import Client

from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.decisions import decision, definitions, table
from tests.support.diagrams import after, message, on, process
from tests.support.instances import started
from tests.support.programs import shared

LISTS = """deployment process-definition process-instance task external-task job incident event-subscription
    variable-instance history/process-instance history/activity-instance history/task history/variable-instance
    history/incident batch batch/statistics history/batch decision-definition history/decision-instance""".split()  # noqa: SIM905
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list}
# Camunda sends these only when a filter asks for them.
OPTIONAL = {"attachment", "comment"}


def fields_of(schema, document):
    if "$ref" in schema:
        return fields_of(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    parts = [fields_of(part, document) for part in schema.get("allOf", ())]
    return {name: field for part in (*parts, schema.get("properties", {})) for name, field in part.items()}


def test_lists_have_camundas_fields(rig):
    document = json.loads(shared("corpora/camunda7-openapi.json").read_text())
    boundaries = [after("PT1H").end(), on(message("m")).end()]
    diagram = process("p").parallel("fork").user_task("review", boundaries=boundaries).end()
    diagram.at("fork").service_task("work").end().at("fork").exclusive("stop").when("=unset").end()
    diagram.at("fork").decision("decide", "d", "fee").end()
    rig.deploy({"d.dmn": definitions(decision("d", table("amount => fee \n > 0 => 1")))})
    started(rig, diagram, amount=1)
    token = issue_token(ensure_user("ada", ["admin"]))
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})
    client.post("/engine-rest/process-instance/delete", {"processInstanceIds": ["1"]}, "application/json")

    for path in LISTS:
        answer = document["paths"][f"/{path}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        fields, row = fields_of(answer["items"], document), client.get(f"/engine-rest/{path}").json()[0]
        assert fields.keys() - row.keys() <= OPTIONAL, path
        for name, field in fields.items():
            if row.get(name) is not None and field.get("type") in TYPES:
                assert type(row[name]) is TYPES[field["type"]], (path, name)
