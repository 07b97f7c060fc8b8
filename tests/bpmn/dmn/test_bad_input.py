"""Bad files and expressions get our own errors, quickly and in little memory."""

import contextlib
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from bpmn.dmn import DmnFiles, analyse, read_decisions
from bpmn.dmn.records import record_of
from bpmn.errors import Rejection
from bpmn.feel import ExpressionError, compile_expression, dumps
from tests.bpmn.dmn.test_models import FEE, LEVEL, PERSON, SERVICE, boxed, context
from tests.support.decisions import definitions, knowledge, literal, node, table
from tests.support.programs import ROOT, capped

DECIDE = """
import sys
from bpmn.dmn import analyse, read_decisions
from bpmn.errors import Rejection
try:
    decision = read_decisions("a.dmn", sys.stdin.buffer.read())[-1]
    print("analysed", len(analyse(decision)))
    print(decision.evaluate({}).result)
except Rejection as rejection:
    print(rejection)
"""


def asking(text, *others, needs=()):
    return [*others, node("decision", "d", text if text.startswith("<") else literal(text), needs=needs)]


def calling(body, argument):
    return asking(f"f({argument})", knowledge("f", "n", literal(body)), needs=["#f"])


def wide_table(columns):
    """Each rule tests a column of its own, so every set of rules has an input."""
    rows = (" | ".join("true" if m == n else "-" for m in range(columns)) + " => 1" for n in range(columns))
    return table("\n".join([" | ".join(f"v{n}" for n in range(columns)) + " => y", *rows]))


SHARE = "count(for n in 1..400000 return 1)"
DOUBLED = [node("decision", f"v{n + 1}", literal(f"[v{n}, v{n}]"), needs=[f"#v{n}"]) for n in range(60)]
BAD = {
    "endless recursion": (calling("f(n + 1)", 0), "nested more than 100"),
    "branching recursion": (calling("if n < 1 then 1 else f(n - 1) + f(n - 1)", 50), "operations"),
    "nested boxes": (asking("<list>" * 200 + "</list>" * 200), "nested more than 100"),
    "nested XML": (asking("<list>" * 5000 + "</list>" * 5000), "not well-formed"),
    "nested brackets": (asking("[" * 5000), "nested more than 100"),
    "a long chain": (
        [node("decision", f"v{n}", literal("1"), needs=[f"#v{n - 1}"] if n else []) for n in range(2000)],
        "more than 100 deep",
    ),
    "work shared out over boxes": (asking(f"<list>{literal(SHARE) * 200}</list>"), "operations"),
    "a result that doubles": ([node("decision", "v0", literal("1")), *DOUBLED], "operations"),
    "a huge range": (asking("for n in 1..1e30 return n"), "operations"),
    "a huge number": (asking("10 ** 10 ** 10 ** 10 ** 10"), "largest"),
    "a huge text": (calling("f(n + n)", '"ab"'), "characters"),
    "a huge pattern": (asking('matches("a", "((a{999}){999}){999}")'), "has no result"),
    "a backtracking pattern": (asking(f'matches("{"a" * 50_000}!", "^(a+)+$")'), "False"),
    "a type based on itself": (asking("1", '<itemDefinition name="t"><typeRef>t</typeRef></itemDefinition>'), "itself"),
    "a table with 2**60 regions": (asking(wide_table(60)), "analysed"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_answered_under_a_cap_on_time_and_memory(name):
    elements, answer = BAD[name]

    run = subprocess.run(
        [sys.executable, "-c", DECIDE],
        input=definitions(*elements),
        capture_output=True,
        cwd=ROOT,
        preexec_fn=capped(512),
    )

    assert (run.returncode, run.stderr) == (0, b"")
    assert answer in run.stdout.decode()


TOKENS = [
    *"( ) [ ] { } , : . .. - + * ** / = == != < >= ? @ ` ' \\ // /* ${ x d fee 1 0.5 1e9999 null true True".split(),  # noqa: SIM905
    *"if then else for in return some satisfies function not and or between list< tLevel date item".split(),  # noqa: SIM905
    *('"', '"a"', '"P1D"', '"2030-01-01"', "instance of", "to json(", "from json(", "\N{SNOWMAN}", "#d", "#fee", "#s"),
]
texts = st.lists(st.sampled_from(TOKENS), max_size=8).flatmap(
    lambda parts: st.sampled_from([" ".join(parts), "".join(parts)])
)
seeded = settings(max_examples=400, derandomize=True, database=None, deadline=None)


@seeded
@given(texts | st.text(max_size=20))
def test_any_text_is_feel_or_an_expression_error(text):
    with contextlib.suppress(ExpressionError):
        compile_expression(text)({"x": [1, {"x": 2}]})


LOGIC = context(
    a=boxed("for", 'iteratorVariable="n"', in_="[1]", return_="fee(n)"),
    b=boxed("conditional", if_="true", then="s(1, 2)", else_="t"),
    c=f'<invocation>{literal("fee")}<binding><parameter name="amount"/>{literal("x")}</binding></invocation>',
    e=f'<relation><column name="x"/><row>{literal("1")}</row></relation>',
)
RULES = node("decision", "t", table('x | "a" => y \n [1..2] | "a" => 1 \n not(1) | - => x'), "tLevel")
MODEL = definitions(LEVEL, PERSON, FEE, *SERVICE, RULES, node("decision", "d", LOGIC, needs=["#fee", "#s", "#t"]))
ATTRIBUTES = ["id", "name", "href", "typeRef", "hitPolicy", "aggregation", "expressionLanguage", "isCollection"]
WORDS = [
    "",
    "PRIORITY",
    "COLLECT",
    "SUM",
    "ANY",
    "python",
    "juel",
    "tPerson",
    "true",
    "date",
    "#d",
    "#s",
    "#t",
    "s",
    "d",
]
changes = st.tuples(st.sampled_from(range(6)), st.integers(0, 999), st.integers(0, 999), texts | st.sampled_from(WORDS))


def changed(edits, namespace):
    root = etree.fromstring(MODEL)
    root.set("namespace", namespace)
    for kind, first, second, text in edits:
        elements = list(root.iterdescendants()) or [etree.SubElement(root, "a")]
        one, other = elements[first % len(elements)], elements[second % len(elements)]
        if kind == 0:
            one.getparent().remove(one)
        elif kind == 1:
            one.tag = other.tag
        elif kind == 2:
            one.append(etree.fromstring(etree.tostring(other)))
        elif kind == 3:
            one.set(ATTRIBUTES[second % len(ATTRIBUTES)], text)
        else:
            next(one.iter("{*}text"), one).text = text
    return etree.tostring(root)


def test_the_model_that_is_fuzzed_runs():
    assert read_decisions("a.dmn", MODEL)[-1].evaluate({"x": 1}).result == {"a": [1], "b": 2, "c": 1, "e": [{"x": 1}]}


@seeded
@given(st.lists(changes, min_size=1, max_size=4), st.sampled_from(["urn:test", "http://camunda.org/schema/1.0/dmn"]))
def test_any_change_to_a_model_gives_results_or_our_own_errors(edits, namespace):
    for each in DmnFiles({"a.dmn": changed(edits, namespace)}).read("a.dmn").nodes.values():
        assert each.needed <= each.names
        analyse(each)
        with contextlib.suppress(Rejection):
            if each.kind != "input":
                dumps(record_of(each, each.evaluate({"x": 1, "amount": 2, "rate": 3}, [])))
