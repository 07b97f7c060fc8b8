import contextlib
import random

import pytest

from bpmn.feel import NOW, ExpressionError, compile_expression, dumps, from_python, loads, to_json, to_text
from bpmn.feel.library import BUILTINS


def doubling(first, step, times, last):
    entries = ", ".join(f"v{n + 1}: {step.replace('X', f'v{n}')}" for n in range(times))
    return f"{{v0: {first}, {entries}, r: {last.replace('X', f'v{times}')}}}.r"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("for n in 1..1000000000000 return n", "operations"),
        ("for a in 1..100000, b in 1..1000000 return 1", "operations"),
        ("{l: for n in 1..100000 return n, r: for n in l return reverse(l)}", "operations"),
        ("for n in 1..100000 return string(1e6000)", "operations"),
        (doubling("for n in 1..20000 return n", "[X, X]", 40, "X"), "operations"),
        (doubling("for n in 1..20000 return n", "[X, X]", 40, "flatten(X)"), "operations"),
        (doubling("[1]", "concatenate(X, X)", 40, "count(X)"), "operations"),
        (doubling('"ab"', "X + X", 40, "X"), "characters"),
        (doubling('"aaaa"', 'replace(X, "a", X)', 6, "X"), "operations|characters"),
        (doubling("1", "[X]", 101, "X"), "nested"),
        ("{f: function(n) f(n + 1), r: f(0)}.r", "nested"),
        ("(" * 101 + "1" + ")" * 101, "nested"),
        ("1" + " + 1" * 2000, "nested"),
        ("[" + "1, " * 5000 + "1]", "parts"),
        ("9 ** 999999999", "largest"),
    ],
    ids=lambda text: text[:30],
)
def test_runaway_work_is_refused(text, message):
    with pytest.raises(ExpressionError, match=message):
        compile_expression(text)({})


def test_nesting_up_to_the_limit_works():
    assert compile_expression("abs(" * 100 + "1" + ")" * 100)({}) == 1


def test_each_evaluation_has_its_own_allowance():
    expression = compile_expression("count(reverse(items))")

    assert [expression({"items": [0] * 4_000_000}) for _ in range(3)] == [4_000_000] * 3


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert compile_expression('matches(text, "(a+)+$")')({"text": "a" * 5000 + "!"}) is False


ATOMS = [
    *("null", "true", "0", "-1", "2.5", "1e6000", "1e-6000", '""', '"a"', '"("', '"P1D"', '"2030-01-01"', "raw"),
    *("[]", "[1, 2]", '["a", null]', "[[1], {a: 1}]", "{}", "{a: 1}", "[1..3]", "(< 2)", "(function(a, b) a < b)"),
    *('@"0001-01-01"', '@"9999-12-31T23:59:59@Asia/Tokyo"', '@"0001-01-01T00:00:00+05:00"', '@"2030-01-01T00:00:00"'),
    *('@"10:00:00"', '@"10:00:00Z"', '@"10:00:00@Europe/Oslo"', '@"-P999999999D"', '@"PT1S"', '@"P1Y"'),
]
FORMS = [f"X {operator} X" for operator in ("+", "-", "*", "/", "**", "=", "<", "in", "and")] + [
    *("-X", "X[X]", "X.a", "X.time offset", "[X..X]", "[X, X]", "X between X and X", "X(X)", "some a in X satisfies X")
]


def random_expression(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(ATOMS)
    name = chance.choice(sorted(BUILTINS))
    call = f"{name}({', '.join('X' * len(chance.choice(BUILTINS[name]).names))})"
    first, *rest = chance.choice([call, call, chance.choice(FORMS)]).split("X")
    return first + "".join(f"({random_expression(chance, depth - 1)}){text}" for text in rest)


def check_random_expressions(seed, count):
    chance, scope = random.Random(seed), {"raw": b"x", NOW: compile_expression('@"2030-01-01T00:00:00Z"')({})}
    for _ in range(count):
        text = random_expression(chance, chance.choice([1, 1, 2]))
        with contextlib.suppress(ExpressionError):
            value = compile_expression(text)(scope)
            if "function" not in to_json(value):
                assert to_text(loads(dumps(from_python(value)))) == to_text(value), text
        with contextlib.suppress(ExpressionError):
            cut = chance.randrange(len(text))
            compile_expression(text[:cut] + text[cut + 1 :])(scope)


def test_any_expression_gives_a_storable_value_or_an_expression_error():
    check_random_expressions(seed=1, count=4000)
