import itertools
import random
from decimal import Decimal

import pytest

from bpmn.dmn import read_decisions
from bpmn.errors import InvalidFiles
from bpmn.feel import ExpressionError
from tests.support.decisions import decision, definitions, entry, table

FRAUD = """
    score      => action
    >= 0.9     => "decline"
    [0.5..0.9) => "review"
    -          => "approve"
"""
FEES = """
    amount => fee
    > 0    => 1
    > 10   => 5
    > 20   => 3
"""
PRIORITIES = entry("outputValues", "3, 5, 1")


def decide(logic, **scope):
    return read_decisions("a.dmn", definitions(decision("d", logic)))[0].evaluate(scope)


@pytest.mark.parametrize(
    ("score", "action", "rule"), [("0.9", "decline", "r1"), ("0.5", "review", "r2"), ("0", "approve", "r3")]
)
def test_the_first_matching_rule_decides(score, action, rule):
    outcome = decide(table(FRAUD), score=Decimal(score))

    assert (outcome.result, outcome.rules, outcome.rows) == (action, (rule,), [{"action": action}])


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({}, "score is not defined"),
        ({"score": None}, "score is null"),
        ({"score": "0.95"}, 'score is the string "0.95"'),
    ],
)
def test_a_score_that_is_missing_null_or_no_number_never_approves(scope, message):
    with pytest.raises(ExpressionError, match=f"decision d: .*{message}"):
        decide(table(FRAUD), **scope)


@pytest.mark.parametrize(
    "cell", ["> 1", "not(< 1)", "]1..2]", "[[1..2]]", "? > 1", "cellInput > 1", "${cellInput gt 1}", "0, > 1"]
)
def test_no_way_of_ordering_lets_null_through(cell):
    with pytest.raises(ExpressionError, match="score is null"):
        decide(table(f'score => action \n {cell} => "decline" \n not(7) => "approve"'), score=None)


@pytest.mark.parametrize(
    ("scope", "message"), [({}, "limit is not defined"), ({"limit": None}, "neither true nor false")]
)
def test_a_missing_threshold_never_approves(scope, message):
    with pytest.raises(ExpressionError, match=message):
        decide(table('score => action \n > limit => "decline" \n >= 0 => "approve"'), score=1, **scope)


def test_a_table_may_have_a_rule_for_null():
    assert (
        decide(table('score => action \n > 1 => "decline" \n null => "review"', "UNIQUE"), score=None).result
        == "review"
    )


def test_null_is_no_error_where_it_cannot_change_the_result():
    text = 'kind | score => action \n "card", "web" | > 1 => "decline" \n - | - => "approve"'

    assert decide(table(text), kind=None, score=None).result == "approve"


def test_a_columns_type_says_how_to_read_text():
    typed = table(FRAUD).replace("<inputExpression>", '<inputExpression typeRef="double">')

    assert decide(typed, score="0.95").result == "decline"


@pytest.mark.parametrize(
    ("cell", "matches"),
    [
        ("1, 5", True),
        ("not(1, 5)", False),
        ("allowed", True),
        ("limit", False),
        ("limit > 3", True),
        ("odd(?)", True),
        ("n < limit", True),
        ("${n == 5 && limit > 9}", False),
        ("", True),
    ],
)
def test_a_cell_matches(cell, matches):
    logic = table(f"x => y \n {cell} => 1").replace("<input>", '<input c:inputVariable="n">')

    assert bool(decide(logic, x=5, allowed=[4, 5], limit=9).rules) is matches


@pytest.mark.parametrize(
    ("policy", "aggregation", "result", "nothing"),
    [
        ("FIRST", "", 1, None),
        ("PRIORITY", "", 3, None),
        ("RULE ORDER", "", [1, 5, 3], []),
        ("OUTPUT ORDER", "", [3, 5, 1], []),
        ("COLLECT", "", [1, 5, 3], []),
        ("COLLECT", "SUM", 9, None),
        ("COLLECT", "MIN", 1, None),
        ("COLLECT", "MAX", 5, None),
        ("COLLECT", "COUNT", 3, 0),
    ],
)
def test_hit_policy(policy, aggregation, result, nothing):
    logic = table(FEES, policy, f'aggregation="{aggregation}"', PRIORITIES)

    assert (decide(logic, amount=30).result, decide(logic, amount=0).result) == (result, nothing)


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY"])
def test_rules_that_conflict_are_named(policy):
    with pytest.raises(ExpressionError, match=f"rules r1, r2 all match, but the hit policy {policy}"):
        decide(table(FEES, policy), amount=15)


def test_several_outputs_give_a_context_and_defaults_fill_a_gap():
    logic = table("x => a | b \n 1 => x + 1 | ", output=entry("defaultOutputEntry", "0"))

    assert (decide(logic, x=1).result, decide(logic, x=2).result) == ({"a": 2, "b": None}, {"a": 0, "b": 0})


@pytest.mark.parametrize("name", ["fee", "fees", "fees name"])
def test_a_required_result_is_known_by_its_output_its_id_and_its_name(name):
    total = decision("total", entry("literalExpression", f"amount + {name}"), requires=["fees"])

    decisions = read_decisions("a.dmn", definitions(total, decision("fees", table(FEES))))

    assert decisions[0].evaluate({"amount": 10}).result == 11


def test_a_lattice_of_requirements_is_not_walked_path_by_path():
    logic = entry("literalExpression", "1")
    lattice = [decision(f"d{n}", logic, [f"d{m}" for m in (n - 1, n - 2) if m >= 0]) for n in range(90)]

    assert read_decisions("a.dmn", definitions(*lattice))[-1].evaluate({}).result == 1


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        ([decision("d", table("x => y \n 1 => 1 \n >> 2 => 2"))], r"a.dmn:3: r2: expected"),
        ([decision("d", table("x => y \n 1 | 2 => 1"))], "r1: the rule needs 1 input"),
        ([decision("d", table(FEES, "BEST"))], "d: the hit policy BEST"),
        ([decision("d", table(FEES, "PRIORITY"))], "lists its values"),
        ([decision("d", table("x => y | y"))], "a name of their own"),
        ([decision("d", "<conditional/>")], "d: a <conditional> needs its <if>"),
        ([decision("d", "")], "no logic"),
        (['<businessKnowledgeModel id="k"/>'], "k: it has no logic"),
        ([decision("d", table(FEES), ["gone"])], "gone, which is not in this file"),
        ([decision("a", table(FEES), ["b"]), decision("b", table(FEES), ["a"])], "require one another"),
        (
            [decision("d", '<literalExpression expressionLanguage="ruby"><text>1</text></literalExpression>')],
            "ruby",
        ),
    ],
)
def test_what_cannot_run_is_refused_by_element(elements, message):
    with pytest.raises(InvalidFiles, match=message):
        read_decisions("a.dmn", definitions(*elements))


@pytest.mark.parametrize("seed", range(10))
def test_a_long_table_answers_as_if_every_cell_were_run(seed, monkeypatch):
    chance, cells = random.Random(seed), ["-", "-", "1", "< 2", "[1..3)", "not(2)", "null", "> 2.5, 0", "odd(?)"]
    texts = ["-", '"a"', 'not("a", "b")', "true", *(['< "b"'] * (seed % 2))]
    rows = (f"\n {chance.choice(cells)} | {chance.choice(texts)} => {n}" for n in range(9))
    [long] = read_decisions("a.dmn", definitions(decision("d", table("a | b => y" + "".join(rows), "COLLECT"))))

    def answers():
        for a, b in itertools.product([*(Decimal(n) / 4 for n in range(14)), 1, None, "1", True], [*"abc!", True, 1]):
            try:
                yield long.evaluate({"a": a, "b": b}).result
            except ExpressionError as error:
                yield str(error)

    sieved = list(answers())
    monkeypatch.setattr("bpmn.dmn.table.SIEVED_RULES_MIN", 100)
    assert sieved == list(answers())
