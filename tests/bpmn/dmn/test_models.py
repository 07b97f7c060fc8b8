"""Boxed expressions, knowledge models, services, types and imports."""

from datetime import date
from decimal import Decimal

import pytest

from bpmn.dmn import DmnFiles, read_decisions
from bpmn.dmn.records import evaluations_in, record_of
from bpmn.errors import InvalidFiles
from bpmn.feel import ExpressionError, dumps, loads
from tests.support.decisions import definitions, entry, imports, knowledge, literal, node, table

LEVEL = f'<itemDefinition name="tLevel"><typeRef>number</typeRef>{entry("allowedValues", "[1..5]")}</itemDefinition>'
PERSON = """<itemDefinition name="tPerson"><itemComponent name="born"><typeRef>date</typeRef></itemComponent>
    <itemComponent name="children" isCollection="true"><typeRef>tPerson</typeRef></itemComponent></itemDefinition>"""
FEE = knowledge("fee", "amount: number", table("amount => fee \n > 100 => 5 \n - => 1"))


def asked(*elements):
    return read_decisions("a.dmn", definitions(*elements))[-1]


def result(logic, *others, needs=(), type="", **scope):
    return asked(*others, node("decision", "d", logic, type, needs)).evaluate(scope).result


def boxed(tag, attributes="", **parts):
    inside = "".join(f"<{name.rstrip('_')}>{literal(text)}</{name.rstrip('_')}>" for name, text in parts.items())
    return f"<{tag} {attributes}>{inside}</{tag}>"


def context(*last, **entries):
    named = (f'<contextEntry><variable name="{name}"/>{logic}</contextEntry>' for name, logic in entries.items())
    return f"<context>{''.join(named)}{''.join(f'<contextEntry>{logic}</contextEntry>' for logic in last)}</context>"


@pytest.mark.parametrize(
    ("logic", "expected"),
    [
        (context(a=literal("x + 1"), b=literal("a * 2")), {"a": 3, "b": 6}),
        (context(literal("a + 1"), a=table("x => y \n 2 => 7")), 8),
        (f"<list>{literal('x')}{literal('3')}</list>", [2, 3]),
        (
            f'<relation><column name="x"/><column name="y"/><row>{literal("9")}{literal("x")}</row></relation>',
            [{"x": 9, "y": 2}],
        ),
        (boxed("conditional", if_="x > 1", then="1", else_="unset"), 1),
        (boxed("filter", in_="[{a: 1}, {a: 3}]", match="a > x"), [{"a": 3}]),
        (boxed("for", 'iteratorVariable="n"', in_="[1, 2]", return_="n * x"), [2, 4]),
        (boxed("some", 'iteratorVariable="n"', in_="[1, 2]", satisfies="n = x"), True),
        (boxed("every", 'iteratorVariable="n"', in_="[1, 2]", satisfies="n = x"), False),
        (
            context(
                literal("f(4)"),
                f=f'<functionDefinition><formalParameter name="n"/>{literal("n * x")}</functionDefinition>',
            ),
            8,
        ),
    ],
)
def test_a_boxed_expression_gives_its_value(logic, expected):
    assert result(logic, x=2) == expected


def test_a_knowledge_model_is_invoked_by_a_box_or_by_feel():
    binding = f'<binding><parameter name="amount"/>{literal("x")}</binding>'

    assert result(f"<invocation>{literal('fee')}{binding}</invocation>", FEE, needs=["#fee"], x=200) == 5
    assert result(literal("fee(x) + fee(amount: 1)"), FEE, needs=["#fee"], x=200) == 6


def test_a_knowledge_model_may_call_itself_and_hide_a_built_in():
    product = knowledge("product", "n", literal("if n < 2 then 1 else n * product(n - 1)"))

    assert result(literal("product(20)"), product, needs=["#product"]) == 2432902008176640000


SERVICE = (
    node("inputData", "amount", type="number"),
    node("decision", "rate", literal("unset")),
    node("decision", "tax", literal("amount * rate"), needs=["#amount", "#rate"]),
    node(
        "decisionService", "s", '<outputDecision href="#tax"/><inputDecision href="#rate"/><inputData href="#amount"/>'
    ),
)


def test_a_service_takes_its_input_decisions_in_place_of_making_them():
    assert asked(*SERVICE).evaluate({"amount": "10", "rate": 2}).rows == [{"tax": 20}]
    assert result(literal("s(3, 4)"), *SERVICE, needs=["#s"]) == 12
    with pytest.raises(ExpressionError, match="rate is not defined"):
        asked(*SERVICE).evaluate({"amount": 10})


def test_input_data_is_read_as_its_type_at_any_depth():
    person = {"born": "1990-01-01", "children": [{"born": "2020-02-03"}]}
    given = node("inputData", "p", type="tPerson")

    assert result(literal("p.children[1].born"), PERSON, given, needs=["#p"], p=person) == date(2020, 2, 3)


def test_a_result_is_coerced_to_its_type():
    assert result(literal("[3]"), LEVEL, type="tLevel") == 3
    assert result(literal("9 instance of tLevel"), LEVEL) is True


@pytest.mark.parametrize(
    ("elements", "scope", "message"),
    [
        ([node("decision", "d", literal("9"), "tLevel")], {}, r"9 is not among the allowed values \[1..5\]"),
        ([node("decision", "d", literal("{born: 1}"), "tPerson")], {}, "in born, the number 1 is not a date"),
        (
            [node("inputData", "x", type="tLevel"), node("decision", "d", literal("x"), needs=["#x"])],
            {"x": 0},
            "the input x does not fit the type tLevel",
        ),
        ([node("decision", "d", literal('fee("a")'), needs=["#fee"])], {}, "the argument amount does not fit"),
        ([node("decision", "d", literal("fee(1, 2)"), needs=["#fee"])], {}, "is given 2 arguments"),
        ([node("decision", "d", literal("1 / x"))], {"x": 0}, "divides by zero"),
        ([node("decision", "d", literal("x + 1"))], {"x": "a"}, r"no string \+ number"),
        ([node("decision", "d", literal("date(x)"))], {"x": "soon"}, r"date\(from\) has no result"),
        ([node("decision", "d", literal("if x > 1 then 1 else null"))], {"x": None}, "with x null"),
        ([node("decision", "d", literal("if x > 1 then 1 else null"))], {"x": "2"}, "compares a string with a number"),
        ([node("decision", "d", table("x => y \n - => 1 / x"))], {"x": 0}, "divides by zero"),
    ],
)
def test_a_fault_raises_unless_the_caller_asks_for_the_standards_null(elements, scope, message):
    decision, faults = asked(LEVEL, PERSON, FEE, *elements), []

    with pytest.raises(ExpressionError, match=message):
        decision.evaluate(scope)
    assert (decision.evaluate(scope, faults).result, len(faults)) == (None, 1)


@pytest.mark.parametrize("text", ["get or else(1 / x, 7)", "if number(string(x) + x) = null then 7 else 1"])
def test_an_expression_may_allow_for_a_fault(text):
    assert result(literal(text), x=0) == 7


def test_a_decision_names_the_variables_that_it_reads_from_outside():
    first = node("decision", "a", table("order.total => band \n > limit => 1 \n ? < 0 => 2"))
    logic = context(literal("fee(n) + get or else(bonus, 0)"), n=literal("a + band + extra"))

    decision = asked(FEE, first, node("decision", "d", logic, needs=["#a", "#fee"]))

    assert decision.names == {"order", "limit", "extra", "bonus"}
    assert decision.needed == {"order", "limit", "extra"}


def test_the_record_holds_each_evaluation_and_leaves_out_large_values():
    first = node("decision", "a", table("count(items) => n \n > 5 => 200"))
    decision = asked(FEE, first, node("decision", "d", literal("fee(a) + items[1]"), needs=["#a", "#fee"]))
    outcome = decision.evaluate({"items": [1] * 10_000})

    found = evaluations_in(loads(dumps(record_of(decision, outcome))), decision, outcome.rules, outcome.result)

    assert [(node.name, step.inputs, list(step.rules), step.result) for node, step in found] == [
        ("a", [10_000], ["r1"], 200),
        ("fee", [200], ["r1"], 5),
        ("d", {"a": 200, "items": "(a value of type list, not kept)"}, [], 6),
    ]


def test_a_rules_annotations_join_its_description():
    notes = f"<description>Small</description>{entry('annotationEntry', 'Section 4')}</rule>"

    decision = asked(node("decision", "d", table("x => y \n 1 => 1").replace("</rule>", notes)))

    assert decision.table.rules[0].description == "Small; Section 4"


def test_an_import_brings_decisions_knowledge_and_types_under_its_name():
    library = definitions(LEVEL, FEE, node("decision", "d", literal("x + 1")), namespace="urn:lib")
    own = node("decision", "d", literal("lib.fee(lib.d)"), "lib.tLevel", ["urn:lib#fee", "urn:lib#d"])

    read = DmnFiles({"a.dmn": definitions(imports("lib", "urn:lib"), own), "lib.dmn": library}).read("a.dmn")
    outcome = read.decisions()[0].evaluate({"x": 100})

    assert (outcome.result, [step.address for step in outcome.required]) == (5, ["lib.dmn#d", "lib.dmn#fee"])
    assert (read.imports, read.warnings) == ({"lib.dmn": library}, [])


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({}, "no file here has that namespace"),
        ({"b.dmn": definitions(imports("a", "urn:test"), namespace="urn:b")}, "files import one another"),
        (dict.fromkeys(("b.dmn", "c.dmn"), definitions(namespace="urn:b")), "name one in locationURI"),
    ],
)
def test_an_import_that_cannot_be_settled_is_refused(others, message):
    with pytest.raises(InvalidFiles, match=message):
        DmnFiles({"a.dmn": definitions(imports("b", "urn:b")), **others}).read("a.dmn").decisions()


def from_tool(logic, namespace="http://camunda.org/schema/1.0/dmn"):
    return read_decisions("a.dmn", definitions(node("decision", "d", logic, "string"), namespace=namespace))[0]


def test_camundas_types_are_hints_and_its_old_inputs_are_juel():
    logic = table("a == b => y \n true => '1.5'").replace("<output ", '<output typeRef="double" ')

    assert from_tool(logic).evaluate({"a": 1, "b": 1}).result == Decimal("1.5")


def test_flowables_cells_start_with_an_operator():
    logic = table('x => y \n == "a" => 1 \n != "a" => 2')

    assert from_tool(logic, "http://www.flowable.org/dmn").evaluate({"x": "b"}).result == 2


@pytest.mark.parametrize(("size", "price"), [("big", 1), ("m", 2), ("xl?", 3), ("other", None)])
def test_spiffs_cells_are_python_and_the_first_match_counts(size, price):
    text = """order["size"] | paid  => price
              'big'         | True  => 1
              in ['s', 'm'] |       => len(order) + 1
              ?[-1] == '?'  | != False => 3
                            |       => None"""

    assert from_tool(table(text, "UNIQUE")).evaluate({"order": {"size": size}, "paid": True}).result == price
