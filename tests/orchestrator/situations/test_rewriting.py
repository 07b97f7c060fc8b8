from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest

from bpmn.errors import Rejection
from orchestrator.rules import read_rules
from orchestrator.situations.rewriting import as_typed, with_value

FILE = """\
# Größen 🙂
parameters:
  limit: {value: 100, label: Limit}   # agreed with audit
  span:   P10D  # or so
  city: Oslo
  strict: true
  since: '@"2020-01-01"'
  countries:
  - NO
  - SE   # neighbours

  # The shop.
  area: {value: {lat: 1, lon: 2, km: 3}}
  greeting: >
    Good
    day

events:
  Paid: {fields: {amount: number}}
"""


def values(content):
    return {name: parameter.value for name, parameter in read_rules("f", content).parameters.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_value_changes_however_the_file_was_saved(encoding, newline):
    text = FILE.replace("\n", newline)

    changed = with_value(with_value(text.encode(encoding), "limit", " 2500.50 "), "span", "2 weeks")

    assert changed == text.replace("100", "2500.5").replace("P10D", "P14D").encode(encoding)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("limit", "-0.5", Decimal("-0.5")),
        ("span", "PT36H", timedelta(hours=36)),
        ("city", "12", "12"),
        ("city", "P0D", "P0D"),
        ("strict", "False", False),
        ("since", "2024-05-31", date(2024, 5, 31)),
        ("countries", '["DK", "it\'s"]', ["DK", "it's"]),
        ("area", "{lat: 59.9, lon: 10, km: 5}", {"lat": Decimal("59.9"), "lon": 10, "km": 5}),
        ("greeting", "Hello: you", "Hello: you"),
    ],
)
def test_each_kind_can_be_changed_and_comments_stay(name, typed, value):
    changed = with_value(FILE.encode(), name, typed)

    assert values(changed) == values(FILE.encode()) | {name: value}
    assert changed.count(b"#") == FILE.count("#")
    assert with_value(changed, name, as_typed(value)) == changed


def test_typed_text_stays_text():
    random, pieces = Random(1), [*"'\"{}[],:#&*!|>%@`\\-? ", ": ", " #", "null", "true", "P1D", "1", "a", "é", "---"]
    for _ in range(60):
        typed = "".join(random.choices(pieces, k=random.randint(1, 6))).strip() or "x"

        assert values(with_value(FILE.encode(), "city", typed)) == values(FILE.encode()) | {"city": typed}


@pytest.mark.parametrize(
    ("name", "typed", "reason"),
    [
        ("limit", "1,000", "must be a number"),
        ("limit", "1, label: x", "must be a number"),
        ("limit", "1\nevents: {}", "on one line"),
        ("limit", "", "needs a value"),
        ("span", "10", "a length of time"),
        ("span", "P1M", "a length of time"),
        ("span", "999999999 weeks", "a length of time"),
        ("countries", "[1]", "same kind"),
        ("area", "{lat: 1}", "same members"),
        ("limt", "1", "did you mean `limit`"),
    ],
)
def test_a_value_of_another_kind_is_refused(name, typed, reason):
    with pytest.raises(Rejection, match=reason):
        with_value(FILE.encode(), name, typed)


@pytest.mark.parametrize("name", ["low", "high"])
def test_a_value_that_an_alias_shares_is_refused(name):
    with pytest.raises(Rejection, match="cannot be changed alone"):
        with_value(b"parameters: {low: &n 1, high: *n}\nevents: {}", name, "2")
