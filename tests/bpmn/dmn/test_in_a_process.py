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
