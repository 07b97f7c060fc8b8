import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bpmn.errors import InvalidFiles
from bpmn.feel import NOW
from bpmn.forms import InvalidAnswers, read_form

OPTIONS = [{"label": "Fraud", "value": "fraud"}, {"label": "One", "value": 1}]


def form(*components):
    return read_form("a.form", json.dumps({"id": "review", "components": components}).encode())


def field(kind, key="x", **settings):
    return {"type": kind, "key": key, "id": f"Field_{key}", **settings}


def errors(checked, answers, variables=None):
    with pytest.raises(InvalidAnswers) as caught:
        checked.validate(answers, variables or {})
    return caught.value.errors


@pytest.mark.parametrize(
    ("component", "good", "bad", "message"),
    [
        (field("textfield", validate={"required": True}), "a", "", "required"),
        (field("checkbox", validate={"required": True}), True, False, "required"),
        (field("checkbox"), False, "true", "true or false"),
        (field("textarea"), "a", {"a": 1}, "Enter text"),
        (field("textarea", validate={"minLength": 2}), "ab", "a ", "at least 2"),
        (field("textarea", validate={"maxLength": 2}), "ab", "abc", "at most 2"),
        (field("textfield", validate={"pattern": r"^\u00e5\d$"}), "å1", "å1\n", "pattern"),
        (field("textfield", validate={"validationType": "email"}), "a@b.example", "a@", "email"),
        (field("textfield", validate={"validationType": "phone"}), "+47 22 33 44 55", "call me", "phone"),
        (field("number"), Decimal("0.1"), True, "Enter a number"),
        (field("number", validate={"min": 0}), 0, -1, "0 or more"),
        (field("number", validate={"max": "=limit"}), 5, 6, "5 or less"),
        (field("number", decimalDigits=0), 2, Decimal("1.5"), "whole number"),
        (field("number", increment="0.05", serializeToString=True), "0.15", "0.16", "multiple of 0.05"),
        (field("datetime", subtype="date"), "2030-02-28", "2030-02-30", "valid date"),
        (field("datetime", subtype="datetime"), "2030-02-28T10:00+01:00", "10:00", "date and time"),
        (field("radio", values=OPTIONS), 1, True, "one of the options"),
        (field("select", valuesKey="reasons"), "lost", "other", "one of the options"),
        (field("taglist", valuesExpression='=append(reasons, "new")'), ["new", "lost"], ["other"], "among the options"),
        (field("checklist", values=OPTIONS), ["fraud"], "fraud", "among the options"),
    ],
)
def test_an_answer_is_checked_as_in_the_browser(component, good, bad, message):
    variables = {"limit": 5, "reasons": ["lost"]}

    assert form(component).validate({"x": good}, variables) == {"x": good}
    assert message in errors(form(component), {"x": bad}, variables)["x"]


def test_an_earlier_value_does_not_stand_in_for_a_required_answer():
    verdict = form(field("radio", "verdict", values=OPTIONS, validate={"required": True}))

    assert list(errors(verdict, {}, {"verdict": "fraud"})) == ["verdict"]


def test_only_declared_visible_writable_fields_are_taken():
    checked = form(
        field("textfield", "note"),
        field("textfield", "unanswered"),
        field("number", "score", readonly=True),
        field("number", "amount", disabled=True),
        field("textfield", "reason", conditional={"hide": "=score < 1"}, validate={"required": True}),
        {"type": "group", "readonly": "=score < 1", "components": [field("checkbox", "waive")]},
    )
    answers = {"note": "ok", "score": 9, "amount": 0, "reason": "x", "waive": True, "admin": True}

    assert checked.validate(answers, {"score": 0}) == {"note": "ok"}


def test_a_forged_answer_cannot_unlock_a_field_or_widen_its_options():
    checked = form(
        field("checkbox", "senior", conditional={"hide": "=senior != true"}),
        field("number", "refund", conditional={"hide": "=senior != true"}),
        field("select", valuesKey="reasons"),
    )

    assert checked.validate({"senior": True, "refund": 100}, {}) == {}
    assert list(errors(checked, {"x": "mine", "reasons": ["mine"]}, {"reasons": ["lost"]})) == ["x"]


def test_an_answer_reveals_the_fields_that_depend_on_it():
    checked = form(
        field("textfield", "why", conditional={"hide": '=verdict != "fraud"'}, validate={"required": True}),
        field("radio", "verdict", values=OPTIONS),
    )

    assert list(errors(checked, {"verdict": "fraud"})) == ["why"]
    assert checked.validate({"verdict": "", "why": "stale"}, {"verdict": "fraud"}) == {"verdict": None}


def test_a_computed_field_is_computed_again():
    checked = form(field("expression", "total", expression="=price * 2"), field("number", "price"))

    assert checked.validate({"price": 4, "total": 1}, {}) == {"price": 4, "total": 8}


def test_dotted_keys_and_groups_keep_the_members_that_they_do_not_set():
    address = {"type": "group", "path": "customer.address", "components": [field("textfield", "city")]}
    checked = form(field("textfield", "customer.name"), address)
    stored = {"customer": {"risk": 9, "address": {"zip": "1"}}}

    taken = checked.validate({"customer": {"name": "Ada", "risk": 0, "address": {"city": "Oslo", "zip": "2"}}}, stored)

    assert taken == {"customer": {"name": "Ada", "risk": 9, "address": {"zip": "1", "city": "Oslo"}}}
    assert stored == {"customer": {"risk": 9, "address": {"zip": "1"}}}


def lines(**settings):
    paid = field("number", "paid", validate={"max": "=this.due"})
    return form(
        {
            "type": "dynamiclist",
            "path": "lines",
            "components": [field("textfield", "id", readonly=True), paid],
            **settings,
        }
    )


STORED_LINES = {"lines": [{"id": "a", "due": 1}, {"id": "b", "due": 5}]}


def test_each_item_of_a_list_is_checked_with_its_own_values():
    assert list(errors(lines(), {"lines": [{"paid": 3, "due": 9}, {"paid": 3}]}, STORED_LINES)) == ["lines.0.paid"]
    assert "cannot be added" in errors(lines(), {"lines": [{"paid": 1}]}, STORED_LINES)["lines"]


def test_an_item_keeps_its_own_members_when_another_is_removed():
    answers = {"lines": [{"id": "b", "paid": 3}, {"id": "forged", "paid": 1}]}

    taken = lines(allowAddRemove=True).validate(answers, STORED_LINES)

    assert taken == {"lines": [{"id": "b", "due": 5, "paid": 3}, {"paid": 1}]}


def test_reads_names_what_the_browser_needs():
    checked = form(
        {"type": "text", "text": "Card {{card}} {{#if score > 1}}!{{/if}}"},
        {"type": "table", "dataSource": "=alerts"},
        {
            "type": "group",
            "components": [field("select", "case.reason", valuesKey="reasons", readonly="=this.x or done")],
        },
    )

    assert (checked.key, checked.reads) == ("review", {"card", "score", "alerts", "case", "reasons", "done"})


@pytest.mark.parametrize(
    ("component", "message"),
    [
        (field("slider"), "a.form: Field_x: components of type slider"),
        (field("filepicker", validate={"required": True}), "cannot be required"),
        (field("textfield", conditional={"hide": "=a =="}), "Field_x: conditional.hide: expected"),
        (field("textfield", validate={"pattern": "(?=a)"}), "look-around"),
        (field("textfield", ""), "its key must be"),
        ({"type": "group", "components": 3}, "list of objects"),
    ],
)
def test_what_cannot_be_honoured_is_refused(component, message):
    with pytest.raises(InvalidFiles, match=message):
        form(component)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"fields": []}'])
def test_a_file_that_is_no_form_is_refused(content):
    with pytest.raises(InvalidFiles, match=r"^a\.form: "):
        read_form("a.form", content)


def test_a_note_stands_in_for_a_file_picker_and_its_answer_is_not_taken():
    checked = form(field("filepicker", label="Receipt"), {"type": "iframe", "id": "map", "url": "https://example.com"})

    assert [part["type"] for part in checked.schema["components"]] == ["text", "text"]
    assert [warning.element for warning in checked.warnings] == ["Field_x", "map"]
    assert checked.validate({"x": "files::1"}, {}) == {}


def test_a_date_may_not_have_passed_everywhere_on_earth():
    checked, now = form(field("datetime", disallowPassedDates=True)), {NOW: datetime(2030, 1, 7, 9, tzinfo=UTC)}

    assert checked.validate({"x": "2030-01-06"}, now) == {"x": "2030-01-06"}
    assert "not passed" in errors(checked, {"x": "2030-01-05"}, now)["x"]


def test_a_flowable_form_is_converted_and_its_outcomes_become_a_choice():
    homes = [{"id": None, "name": "Please choose"}, {"id": None, "name": "Rented"}]
    fields = [
        {"id": "name", "type": "text", "readOnly": True, "required": True},
        {"id": "age", "type": "integer", "required": True},
        {"id": "home", "type": "dropdown", "hasEmptyValue": True, "value": "Please choose", "options": homes},
        {"id": "hello", "type": "expression", "expression": "Hello ${user}"},
        {"id": "scan", "type": "upload"},
    ]
    written = {"key": "loan", "fields": fields, "outcomes": [{"id": None, "name": "Accept"}]}
    checked = read_form("a.form", json.dumps(written).encode())
    good = {"age": 40, "home": "Rented", "form_loan_outcome": "Accept"}

    assert checked.validate(good | {"name": "forged"}, {}) == good
    assert set(errors(checked, {"age": 1.5, "home": "Please choose"})) == set(good)
    assert (checked.key, "user" in checked.reads, len(checked.warnings)) == ("loan", True, 1)
