import pytest

from bpmn.dmn import read_decisions
from tests.support import diagrams as d
from tests.support.decisions import decision, definitions, literal, table
from tests.support.engine import start

CAMUNDA = "http://camunda.org/schema/1.0/dmn"
CALL = '<s:calledDecisionId xmlns:s="http://spiffworkflow.org/bpmn/schema/1.0/core">d</s:calledDecisionId>'
PRICES = 'size => price | label \n "big" => 2 | "L" \n - => 1 | "S"'


def run(diagram, logic, **variables):
    [called] = read_decisions("a.dmn", definitions(decision("d", logic), namespace=CAMUNDA))
    return start(diagram, decisions={"d": called}, **variables)


@pytest.mark.parametrize(("policy", "price", "label"), [("UNIQUE", 2, "L"), ("COLLECT", [2, 1], ["L", "S"])])
def test_a_spiff_task_sets_a_variable_for_each_output(policy, price, label):
    diagram = d.process("p").add("businessRuleTask", "decide", extensions=CALL)

    assert run(diagram, table(PRICES, policy), size="big").variables() == {
        "size": "big",
        "price": price,
        "label": label,
    }


@pytest.mark.parametrize(
    ("logic", "cause"),
    [
        (table(PRICES, "UNIQUE"), "UNIQUE allows only one"),
        (literal("if score > 0.9 then 1 else 2"), "with score null"),
        (literal("size * 2"), "there is no string * number"),
        (literal("order.total"), "order is not defined"),
    ],
)
def test_a_fault_in_a_decision_is_an_incident_that_names_its_cause(logic, cause):
    assert cause in run(d.process("p").decision("decide", "d", "r"), logic, size="big", score=None).incident().cause


def test_a_failed_evaluation_tells_what_it_read():
    run_ = run(d.process("p").decision("decide", "d", "r"), table(PRICES, "UNIQUE"), size="big", other=1)

    assert run_.incident().cause.endswith('It read size = "big"')


def test_a_spiff_task_nests_dotted_outputs_and_names_one_by_its_label():
    logic = table('size => order.fee.net | order.rush | x | note \n "big" => 2 | True | 3 | ')
    diagram = d.process("p").add("businessRuleTask", "decide", extensions=CALL)

    found = run(diagram, logic.replace('name="x"', 'label="days"'), size="big", order={"id": 7}).variables()

    assert found == {"size": "big", "order": {"id": 7, "fee": {"net": 2}, "rush": True}, "days": 3, "note": ""}


def test_a_spiff_task_may_name_its_decision_in_camundas_way():
    diagram = d.process("p").add("scriptTask", "s", inside=d.tag("script", "size = 'big'"))
    diagram = diagram.add("businessRuleTask", "decide", attributes={"camunda:decisionRef": "d"})

    assert run(diagram, table(PRICES)).variables()["price"] == 2


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("${decisionResult.getSingleResult().price}", 2),
        ("${decisionResult.firstResult.get('label')}", "L"),
        ("${decisionResult.collectEntries('price')}", [2]),
        ("${decisionResult.resultList[0].price + decisionResult.size()}", 3),
        ("${decisionResult[0].firstEntry}", 2),
    ],
)
def test_camunda_7s_output_mappings_read_the_decision_result(source, value):
    mapping = d.tag("camunda:inputOutput", d.tag("camunda:outputParameter", source, name="out"))
    diagram = d.process("p").add("businessRuleTask", "x", extensions=mapping, attributes={"camunda:decisionRef": "d"})

    assert run(diagram, table(PRICES), size="big").variables() == {"size": "big", "out": value}
