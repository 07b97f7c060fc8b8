from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from bpmn.errors import Rejection
from orchestrator.rules import InvalidEvent, label_event, read_rules

EVENTS = """
timezone: Europe/Oslo
events:
  Pay:
    fields: {card: string, amount: number, online: optional boolean, due: optional date, items: optional list}
  Verdict:
    fields: {pay: string, card: string, paid_at: date and time, fraud: boolean}
    identity: [pay]
"""
PAY = {"id": "1", "type": "Pay", "time": "2024-07-01T12:00:00", "card": "a", "amount": 5}


def types(text=EVENTS):
    return read_rules("a.rules.yaml", text.encode()).event_types


def checked(**changes):
    pay = types()["Pay"]
    return pay.check(PAY | changes).as_variables(pay.zone)


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("field", "sent", "kept"),
    [
        ("id", 17, "17"),
        ("card", 596.0, "596"),
        ("card", "007", "007"),
        ("amount", " 12.50", Decimal("12.5")),
        ("amount", 0.7, Decimal("0.7")),
        ("online", "Yes", True),
        ("online", 0, False),
        ("online", "", None),
        ("due", "2024-02-29", date(2024, 2, 29)),
        ("time", "2024-07-01 12:00:00", datetime(2024, 7, 1, 10, tzinfo=UTC)),
        ("time", "2024-07-01T12:00:00Z", datetime(2024, 7, 1, 12, tzinfo=UTC)),
        ("time", date(2024, 1, 1), datetime(2023, 12, 31, 23, tzinfo=UTC)),
        ("anything", {"more": [1.5]}, {"more": [Decimal("1.5")]}),
        ("position", "is the log's to give", 0),
    ],
)
def test_what_json_cannot_say_is_understood(field, sent, kept):
    value = checked(**{field: sent})[field]

    assert value == kept
    assert type(value) is type(kept)


@pytest.mark.parametrize(
    ("field", "sent", "says"),
    [
        ("id", None, "is missing"),
        ("id", "x" * 201, "at most 200 characters"),
        ("card", "", "is missing"),
        ("card", True, "must be text"),
        ("card", "a\0", "NUL"),
        ("amount", "12,50", "must be a number, such as 12.50; found '12,50'"),
        ("amount", True, "must be a number"),
        ("amount", "NaN", "must be a number"),
        ("amount", float("inf"), "is missing"),
        ("amount", "1e999", "between 1e-100 and 1e100"),
        ("amount", Decimal("0e-5000"), "between 1e-100 and 1e100"),
        ("amount", Decimal("1e999999"), "outside the range"),
        ("online", 2, "true or false"),
        ("due", "2023-02-29", "must be a date"),
        ("items", "pen", "must be a list"),
        ("items", nested(60), "nested at most 50"),
        ("time", 1719835200, "must be a date and time"),
        ("time", "0001-01-01T00:00:00+14:00", "in the years 1900 to 2199"),
        ("time", "9999-12-31", "in the years 1900 to 2199"),
        ("extra", {"a": [{"\0": 1}]}, "NUL"),
        ("extra", object(), "found object"),
    ],
)
def test_a_wrong_field_is_refused_by_name(field, sent, says):
    with pytest.raises(InvalidEvent) as refusal:
        checked(**{field: sent})

    assert refusal.value.field == field
    assert str(refusal.value).startswith(f"{field}: ")
    assert says in str(refusal.value)


def test_a_label_is_recognised_by_its_shape_and_built_from_its_event():
    verdict, known_at = types()["Verdict"], datetime(2024, 7, 8, tzinfo=UTC)

    assert (verdict.labels, types()["Pay"].labels) == ("Pay", None)
    assert verdict == types(EVENTS + "    labels: Pay")["Verdict"]
    assert label_event(verdict, PAY, True, known_at) == {
        "id": "label-1",
        "type": "Verdict",
        "time": known_at,
        "pay": "1",
        "card": "a",
        "paid_at": PAY["time"],
        "fraud": True,
    }


def test_a_label_that_fits_two_types_must_say_which():
    refund = "  Refund: {fields: {card: string}}"

    assert types(EVENTS + "    labels: Refund\n" + refund)["Verdict"].labels == "Refund"
    with pytest.raises(Rejection, match="declare it with `labels:`"):
        label_event(types(EVENTS + refund)["Verdict"], PAY, True, datetime(2024, 7, 8, tzinfo=UTC))
