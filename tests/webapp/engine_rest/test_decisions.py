from django.template.loader import render_to_string
from lxml import html

from bpmn.engine.effects import DecisionEvaluated
from orchestrator.processes import history
from tests.support.decisions import definitions, imports, literal, node, table
from tests.support.diagrams import process
from webapp.design import decisions

BAND = node("decision", "band", table('amount => band \n > 100 => "<b>high" \n - => "low"'))
FEE = node("decision", "fee", table('band => fee | note \n "low" => 1 | "" \n - => 5 | band'), needs=["#band"])
FILES = {"fees.dmn": definitions(BAND, FEE)}
DIAGRAM = process("p").decision("decide", "fee", "fee").user_task("look").end()


def evaluate(api, which, status=None, **variables):
    typed = {name: {"value": value} for name, value in variables.items()}
    return api.post(f"decision-definition/{which}/evaluate", status, variables=typed)


def test_definitions_are_listed_counted_and_read(lite):
    lite.deploy(files=FILES)
    [fee] = lite.get("decision-definition", key="fee", latestVersion="true")

    assert lite.get("decision-definition/count") == {"count": 2}
    assert lite.get("decision-definition/key/fee") == lite.get(f"decision-definition/{fee['id']}") == fee
    assert lite.get("decision-definition/key/fee/xml") == {"id": fee["id"], "dmnXml": FILES["fees.dmn"].decode()}
    lite.get("decision-definition/key/none", 404)


def test_a_decision_is_evaluated_or_names_what_is_missing(lite):
    lite.deploy(files=FILES)

    assert evaluate(lite, "key/band", amount=1) == [{"band": {"type": "String", "value": "low", "valueInfo": {}}}]
    assert evaluate(lite, "key/fee", amount=200)[0]["fee"] == {"type": "Integer", "value": 5, "valueInfo": {}}
    assert "amount is not defined" in evaluate(lite, "key/fee", 400)["message"]


def test_history_has_the_inputs_and_rules_of_a_decision_and_of_those_that_it_required(api):
    api.deploy(DIAGRAM, files=FILES)
    instance = api.start("p", amount=200)

    fee, band = api.get(
        "history/decision-instance", processInstanceId=instance, includeInputs=True, includeOutputs=True
    )

    assert [(each["clauseName"], each["value"]) for each in band["inputs"]] == [("amount", 200)]
    assert [(each["ruleId"], each["value"]) for each in fee["outputs"]] == [("r2", 5), ("r2", "<b>high")]
    assert band["rootDecisionInstanceId"] == fee["id"]
    assert api.get(f"history/decision-instance/{band['id']}")["decisionDefinitionId"].startswith("band:1:")
    assert api.get("history/decision-instance/count", rootDecisionInstancesOnly=True) == {"count": 1}
    for evaluated in (fee, band):
        key = evaluated["decisionDefinitionKey"]
        assert api.column("id", "history/decision-instance", decisionDefinitionKey=key) == [evaluated["id"]]


def test_an_evaluation_is_shown_on_the_tables_that_it_ran_with_the_matched_rules_marked(lite):
    lite.deploy(DIAGRAM, files=FILES)
    steps = history.steps_of(int(lite.start("p", amount=200)))
    lite.deploy(files={"fees.dmn": definitions(node("decision", "fee", literal("0")))})
    [fact] = [fact for step in steps for fact in step.facts if isinstance(fact, DecisionEvaluated)]

    page = "".join(render_to_string("design/decision.html", {"shown": shown}) for shown in decisions.evaluated(fact))

    tree = html.fromstring(page)
    assert [row.text_content().split()[:3] for row in tree.find_class("flagged")] == [
        ["2", "Matched", "-5band"],
        ["1", "Matched", ">"],
    ]
    assert tree.xpath("//tbody//strong/text()") == ["<b>high", "200"]


def library(rate):
    return {"lib.dmn": definitions(node("decision", "rate", literal(rate)), namespace="urn:lib")}


def test_a_changed_import_makes_a_new_version_and_the_old_one_keeps_its_own(rig, api):
    own = node("decision", "total", literal("10 * lib.rate"), needs=["urn:lib#rate"])
    main = {"main.dmn": definitions(imports("lib", "urn:lib"), own)}
    rig.deploy(main | library("2"))
    assert not rig.deploy(main | library("2")).new_versions
    rig.deploy(main | library("3"))
    api.deploy(files=main | library("3"), deployment_name="n", deploy_changed_only="true")
    api.deploy(files=main | library("4"), deployment_name="n", deploy_changed_only="true")

    versions = api.column("id", "decision-definition", key="total", sortBy="version", sortOrder="asc")

    assert [evaluate(api, id)[0]["total"]["value"] for id in versions] == [20, 30, 30, 40]
