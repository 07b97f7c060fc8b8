from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bpmn.expressions import compile_condition, compile_text
from bpmn.feel import NOW, ExpressionError, to_text
from bpmn.feel.text import to_literal
from tests.support.engine import MONDAY

SCOPE = {
    "amount": Decimal("10.50"),
    "name": "Ada",
    "nothing": None,
    "tags": ["a", "b"],
    "order": {"total": 3, "lines": [{"sku": "x"}]},
    NOW: datetime(2030, 1, 1, tzinfo=UTC),
}

EXAMPLES = r"""
plain text                                          => "plain text"
=amount * 2                                         => 21
${amount}                                           => 10.5
#{1 + 2 * 3 - 7 mod 4}                              => 4
${7 div 2}                                          => 3.5
${-7 % 2}                                           => -1
${'1' + 2 + nothing}                                => 3
Dear ${name}, pay ${amount}${nothing} \${x}         => "Dear Ada, pay 10.50 ${x}"
${amount gt 10 and not (name eq "Bob")}             => true
${amount == '10.5' && 'TRUE' == true}               => true
${nothing > 1 || nothing < 1 || nothing == 0}       => false
${false && unknown}                                 => false
${empty nothing && empty '' && !empty tags}         => true
${amount > 100 ? 'high' : amount > 5 ? '}' : 'low'} => "}"
${tags[0]}${tags[5]}${order['lines'][0].sku}        => "ax"
${nothing.member}                                   => null
${name.toLowerCase().startsWith('a')}               => true
${name.substring(1).equals('da')}                   => true
${name.matches('A.')}                               => false
${'a,b,,'.split(',').size()}                        => 2
${tags.contains('b') ? tags.indexOf('b') : -1}      => 1
${order.containsKey('total') ? order.getTotal() : 0} => 3
${execution.getVariable('unknown')}                 => null
${execution.hasVariable('nothing')}                 => true
${dateTime().plusWeeks(1).toDate()}                 => 2030-01-08T00:00:00Z
"""


@pytest.mark.parametrize("example", EXAMPLES.strip().splitlines())
def test_attribute_gives(example):
    text, expected = example.split(" => ")

    assert to_literal(compile_text(text.rstrip())(SCOPE)) == expected


@pytest.mark.parametrize("text", ["amount > 10", " = amount > 10", "\n  ${amount > 10}\n", 'name != "${x}"'])
def test_a_condition_is_feel_unless_it_is_juel(text):
    assert compile_condition(text)(SCOPE) is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("${score > 1}", "variable score is not defined"),
        ("${name + 1}", 'expected a number, but found the string "Ada"'),
        ("${1 / 0}", "has no result"),
        ("${amount && true}", "expected true or false"),
        ("${tags.get(2)}", "out of range"),
        ("${amount.trim()}", "has no method trim"),
        ("${order.getScore()}", "score, which is not defined"),
    ],
)
def test_a_failure_says_what_went_wrong(text, message):
    with pytest.raises(ExpressionError, match=message):
        compile_text(text)(SCOPE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("${mailer.send(name)}", "mailer.send is Java"),
        ("${execution.setVariable('a', 1)}", "only in a service task"),
        ("${XML(order)}", "XML is Java"),
        ("${a = 1}", "column 5"),
        ("${a", "expected '}'"),
        ("${" + "!" * 200 + "a}", "nested"),
        ("= 1 + * 2", "column 7"),
    ],
)
def test_what_cannot_run_is_refused_when_compiling(text, message):
    with pytest.raises(ExpressionError, match=message):
        compile_text(text)


def test_names_and_undefined_work_as_in_feel():
    expression = compile_text("${execution.hasVariable('a') && a > b.c}")

    assert (expression.names, expression.undefined({})) == ({"a", "b"}, ["b"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${dateTime().plusDays(1).withTimeAtStartOfDay().plusHours(8).toDate()}", "2027-01-05T08:00:00Z"),
        ("${now().withHourOfDay(17).withMinuteOfHour(5).getHourOfDay()}", "17"),
        ("${now().getDayOfWeek()} ${now().toLocalDate().plusMonths(1)}", "1 2027-02-04"),
        ("${now().isBefore(now().plusMillis(1))} ${now().getTime()}", "true 1799053200000"),
        ("${S(json).prop('items').elements().size()}", "2"),
        ("${json.jsonPath('$.items[1].id').stringValue()} ${JSON(json).prop('none').isNull()}", "b true"),
        ("${S(json).prop('items').subList(1, 2).toString()}", '[{"id":"b"}]'),
        ("${variables:getOrDefault(absent, 3)} ${vars:gt(absent, 1)} ${var:isNotEmpty('json')}", "3 false true"),
        ("${empty json ? json:now().getYear()}", "2027"),
    ],
)
def test_dates_spin_and_flowables_functions(text, expected):
    scope = {NOW: MONDAY, "json": '{"items": [{"id": "a"}, {"id": "b"}], "none": null}'}
    assert to_text(compile_text(text)(scope)) == expected
