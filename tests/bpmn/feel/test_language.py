from collections import ChainMap
from datetime import UTC, datetime
from decimal import Context, Decimal, localcontext

import pytest

from bpmn.feel import NOW, Call, ExpressionError, Function, Name, compile_expression, compile_tree, parse, rewrite
from bpmn.feel.text import to_literal

SCOPE = {
    "score": Decimal("0.7"),
    "first name": "Ada",
    "orders": [{"total": 5, "paid": True}, {"total": 20, "paid": False}, {"total": 30, "paid": True}],
    "limit": 10,
    "now": datetime(2030, 1, 5, 3, tzinfo=UTC),
    NOW: datetime(2031, 2, 3, tzinfo=UTC),
}

EXAMPLES = r"""
1 + 2 * 3 - 4 / 8                                   => 6.5
0.1 + 0.2 = 0.3                                     => true
score >= 0.7                                        => true
1 / 3                                               => 0.3333333333333333333333333333333333
-2 ** 2                                             => 4
1 / 0                                               => null
"a" + 1                                             => null
true = 1                                            => null
[true] = [1]                                        => null
{a: 1} = {a: 1.0}                                   => true
missing > 1                                         => null
missing = null                                      => true
missing > 1 and false                               => false
missing > 1 or true                                 => true
missing > 1 or false                                => null
if missing then 1 else 2                            => 2
"Hello " + first name                               => "Hello Ada"
`first name`                                        => "Ada"
"\u00e5\n\"\d"                                      => "å\n\"\\d"
1 /* one */ + 1 // two                              => 2
limit between 1 and 10 and true                     => true
"SE" in ("NO", "SE")                                => true
limit in (< 5, [7..10))                             => false
limit in ]9..11[                                    => true
limit in (? > 5 and ? < 20)                         => true
missing in [[1..2], [4..5]]                         => null
orders[paid and total > limit].total                => [30]
orders[item.total < 10][1].paid                     => true
orders[-1].total                                    => 30
orders[limit]                                       => null
[][1]                                               => null
[][item > 1]                                        => []
for a in 1..2, b in [a, 10] return a * b            => [1, 10, 4, 20]
for n in 1..4 return if n = 1 then 1 else n * partial[-1] => [1, 2, 6, 24]
for n in missing return n                           => null
some o in orders satisfies o.total > 25             => true
every o in orders satisfies o.paid                  => false
{net amount: 8, vat: net amount / 4}.vat            => 2
{a-b: 1, c: a-b + 1}.c                              => 2
{limit: limit + 1}.limit                            => 11
{count: count(orders), next: count([1]) + count}.next => 4
{f: function(n) if n = 0 then 1 else n * f(n - 1), r: f(5)}.r => 120
(for n in 1..2 return function() n)[1]()            => 1
(function(a, b) a - b)(b: 1, a: 3)                  => 2
(function(a: number) a)("x")                        => null
orders instance of list<context<total: number>>     => true
now.weekday                                         => 6
now - @"P7D"                                        => 2029-12-29T03:00:00Z
today()                                             => 2031-02-03
@"2030-01-31" + @"P1M"                              => 2030-02-28
@"2027-03-27T09:00:00@Europe/Berlin" + @"P1D"       => 2027-03-28T10:00:00@Europe/Berlin
@"2027-03-28T09:00:00@Europe/Berlin" - @"2027-03-27T09:00:00@Europe/Berlin" => PT23H
@"2027-10-31T02:30:00@Europe/Berlin" + @"PT1H" > @"2027-10-31T02:45:00@Europe/Berlin" => true
@"2030-01-01T01:00:00+01:00" = @"2030-01-01T00:00:00Z" => true
@"2030-01-01T00:00:00" < now                        => null
@"9999-12-31" + @"P1D"                              => null
@"PT90M" / @"PT1H"                                  => 1.5
(-@"P1DT2H").hours                                  => -2
date and time("2030-01-01T23:30:00Z", "x")          => null
date and time(@"2030-01-01T23:30:00Z", "Asia/Tokyo").day => 2
years and months duration(@"2000-05-20", @"2030-05-19") => P29Y11M
day of week(@"2030-01-05")                          => "Saturday"
sum(orders.total)                                   => 55
mean(1, 2)                                          => 1.5
median([3, 1, 2, 10])                               => 2.5
max([1, count([])])                                 => 1
max([1, null])                                      => null
sum([1, true])                                      => null
stddev(2, 4, 6)                                     => 2
decimal(2.5, 0) + round half up(2.5, 0)             => 5
modulo(-7.5, 2)                                     => 0.5
number("1.000,5", ".", ",")                         => 1000.5
append([1], [2])                                    => [1, [2]]
concatenate([1], [2, 3])                            => [1, 2, 3]
distinct values([1, 1.0, true, [1], [1]])           => [1, true, [1]]
flatten([1, [2, [3]]])                              => [1, 2, 3]
sort(orders.total, function(a, b) a > b)            => [30, 20, 5]
sublist([1, 2, 3], -2)                              => [2, 3]
substring(start position: 2, string: "abc")         => "bc"
replace("a-b", "(\w)-(\w)", "$2$1")                 => "ba"
split("a; b", ";\s")                                => ["a", "b"]
matches("Ab", "^a", "i")                            => true
matches("a", "(")                                   => null
string join(["a", null, "b"], "+")                  => "a+b"
context put({a: {b: 1}}, ["a", "c"], 2)             => {a: {b: 1, c: 2}}
get or else(missing, 0)                             => 0
is defined(missing)                                 => false
overlaps([1..5), [5..8])                            => false
includes([1..5], 5)                                 => true
"""


@pytest.mark.parametrize("example", EXAMPLES.strip().splitlines())
def test_expression_gives(example):
    text, expected = example.split(" => ")

    assert to_literal(compile_expression(text)(ChainMap({}, SCOPE))) == expected


def test_arithmetic_ignores_the_threads_decimal_context():
    with localcontext(Context(prec=2)):
        assert compile_expression("-(1.001 * 1.001) + sum(0.001, 1) + abs(-1.001)")({}) == Decimal("0.999999")


def test_a_known_name_may_hold_keywords_and_symbols():
    scope = {"profit and loss": 3, "pre-tax": 4, "some value": 5}

    assert compile_expression("profit and loss + pre-tax + some value", scope)(scope) == 12


def test_names_are_the_free_variables():
    expression = compile_expression("{a: b, c: for d in e return a + d + sum(f.g), h: x in (? > 1)}")

    assert expression.names == {"b", "e", "f", "x"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("score > 1 or event.amount > event.id", ["score", "event.amount"]),
        ("is defined(a) or get or else(b.c, 1) > 0 or d = null", []),
        ("is defined(a) and a > b", ["b"]),
        ("if a != null then a.b else 0", []),
        ("get or else(a, b)", ["b"]),
        ("rows[amount > 1]", ["rows"]),
        ("nothing", []),
    ],
)
def test_undefined_names_what_is_missing_and_unchecked(text, expected):
    assert compile_expression(text).undefined({"event": {"id": 1}, "nothing": None}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 +", "expected a value at column 4, but found the end"),
        ("a => 5", "the comparisons are"),
        ("a <> 5", "the comparisons are"),
        ("a == b", "column 3, but found '== b'"),
        ("if a\nthen b", "expected 'else' at line 2, column 7"),
        ('"open', "a string in double quotes"),
        ('@"soon"', "a date, time or duration"),
        ("cuont([1])", "no function cuont.*did you mean count"),
        ("count(1, 2)", r"expected count\(list\), but found 2 arguments"),
        ("{a: 1, a: 2}", "same key twice"),
    ],
)
def test_a_mistake_is_explained_when_compiling(text, message):
    with pytest.raises(ExpressionError, match=message):
        compile_expression(text)


def test_there_is_no_clock_but_the_scopes():
    with pytest.raises(ExpressionError, match="no clock"):
        compile_expression("now()")({})


def test_a_function_in_scope_can_be_called_if_it_is_named():
    scope = {"double": Function(("n",), lambda arguments: 2 * arguments[0])}

    assert compile_expression("double(4)", scope)(scope) == 8


def test_a_tree_can_be_rewritten_before_it_is_compiled():
    counted = Call(Name("count"), (Name("window"),))

    tree = rewrite(parse("1 + count(window)"), lambda node: Name("size") if node == counted else None)

    assert compile_tree(tree)({"size": 4}) == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('to json({a: [1.50, null], on: @"2030-01-01"})', '{"a":[1.50,null],"on":"2030-01-01"}'),
        ('from json("{\\"a\\": [1]}").a[1]', 1),
        ('from json("{")', None),
        ('from base64(to base64("\\u00e5"))', "\u00e5"),
        ('from base64("?")', None),
        ("and([true, false]) or or([false, true])", True),
        ('put all(put({}, "a", 1), {b: 2})', {"a": 1, "b": 2}),
        ('string(decimal(2.5, 0, "HALF_UP"))', "3"),
        ("assert(4, true)", 4),
        ('fromAi(4, "a count", "number")', 4),
        ("string length(uuid()) = 36 and uuid() != uuid()", True),
        ("random number() in [0..1)", True),
        ("[1..10[.end", 10),
        ("(function(n: number) n)([1])", 1),
    ],
)
def test_camundas_own_functions_and_spellings(text, expected):
    assert compile_expression(text)({}) == expected


def test_a_failed_assertion_gives_its_cause():
    with pytest.raises(ExpressionError, match="must be set"):
        compile_expression('assert(x, x != null, "x must be set")')({})
