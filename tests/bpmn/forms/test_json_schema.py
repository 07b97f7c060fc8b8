import json

import pytest

from bpmn.errors import Rejection
from bpmn.feel import from_python, to_json
from bpmn.forms import InvalidAnswers, read_form
from bpmn.forms.json_schema import from_json_schema


def converted(schema, ui=None, warn=pytest.fail):
    return read_form("a.form", to_json(from_json_schema("a", from_python(schema), ui, warn)).encode())


def outcome(form, answers, **variables):
    """The variables that are set, or else the names of the fields at fault."""
    try:
        return json.loads(to_json(form.validate(from_python(answers), variables)))
    except InvalidAnswers as invalid:
        return set(invalid.errors)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "minLength": 2}, "ab", "a"),
        ({"type": "string", "pattern": "^[0-9]+$"}, "12", "1a"),
        ({"type": ["string", "null"], "format": "email"}, "a@example.com", "a"),
        ({"type": "string", "format": "date"}, "2030-02-28", "2030-02-30"),
        ({"type": "integer", "maximum": 5}, 5, 4.5),
        ({"type": "number", "exclusiveMinimum": 0}, 0.1, 0),
        ({"type": "number", "multipleOf": 0.05}, 0.15, 0.16),
        ({"type": "boolean"}, False, "no"),
        ({"type": "boolean", "const": True}, True, False),
        ({"type": "boolean", "oneOf": [{"const": True, "title": "Y"}, {"const": False}]}, False, None),
        ({"enum": [1, 2], "enumNames": ["One", "Two"]}, 2, "Two"),
        ({"type": "string", "anyOf": ["options_from_task_data_var:fruits"]}, "fig", "yam"),
        ({"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2}, ["a", "b"], ["a", "a"]),
        ({"type": "array", "items": {"properties": {"n": {"type": "integer"}}}, "maxItems": 1}, [{"n": 1}], [{}, {}]),
        ({"$ref": "#/definitions/small"}, 1, 2),
    ],
    ids=str,
)
def test_a_property_takes_what_its_schema_allows_and_nothing_undeclared(schema, good, bad):
    small = {"type": "integer", "maximum": 1}
    form = converted({"properties": {"x": schema}, "required": ["x"], "definitions": {"small": small}})
    fruits = [{"label": "Fig", "value": "fig"}]

    assert outcome(form, {"x": good, "admin": True}, fruits=fruits) == {"x": good}
    assert outcome(form, {"x": bad}, fruits=fruits) == {"x"}


def test_the_ui_schema_orders_words_and_locks_the_fields():
    schema = {"properties": {name: {"type": "string"} for name in ("a", "b", "c", "first name")}}
    ui = {"ui:order": ["c", "*", "a"], "a": {"ui:widget": "textarea", "ui:title": "Story"}, "b": {"ui:readonly": True}}

    form = converted(schema, ui)

    shown = [(part["label"], part["type"]) for part in form.schema["components"]]
    assert shown == [("c", "textfield"), ("b", "textfield"), ("first name", "textfield"), ("Story", "textarea")]
    assert outcome(form, {"b": "forged", "first name": "Ada"}) == {"first name": "Ada"}


def test_a_hidden_property_is_set_by_the_schema_and_not_by_the_browser():
    form = converted({"properties": {"kind": {"default": "claim"}}}, {"kind": {"ui:widget": "hidden"}})

    assert outcome(form, {"kind": "forged"}) == {"kind": "claim"}


def test_an_object_keeps_the_members_that_the_form_does_not_ask_for():
    form = converted({"properties": {"order": {"properties": {"table": {"type": "integer"}}, "required": ["table"]}}})

    assert outcome(form, {"order": {"table": 4, "paid": True}}, order={"paid": False}) == {
        "order": {"paid": False, "table": 4}
    }
    assert outcome(form, {}) == {"order.table"}


def test_branches_show_require_and_offer_by_the_other_answers():
    def branch(kind, breeds):
        then = {"properties": {"breed": {"enum": breeds}}, "required": ["breed"]}
        return {"if": {"properties": {"pet": {"const": kind}}}, "then": then}

    pet = {"properties": {"pet": {"enum": ["cat", "dog", "none"]}}}
    pet["allOf"] = [branch("cat", ["Manx"]), branch("dog", ["Pug"])]
    form, in_list = converted(pet), converted({"properties": {"pets": {"type": "array", "items": pet}}})

    assert outcome(form, {"pet": "dog", "breed": "Pug"}) == {"pet": "dog", "breed": "Pug"}
    assert outcome(form, {"pet": "none", "breed": "Pug"}) == {"pet": "none"}
    assert outcome(form, {"pet": "cat", "breed": "Pug"}) == outcome(form, {"pet": "cat"}) == {"breed"}
    assert outcome(in_list, {"pets": [{"pet": "none"}, {"pet": "cat"}]}) == {"pets.1.breed"}


def test_dependencies_apply_once_their_property_is_given():
    paper = {"properties": {"by": {"enum": ["post"]}, "address": {"type": "string"}}, "required": ["address"]}
    properties = {"by": {"enum": ["post", "mail"]}, "card": {"type": "string"}, "expiry": {"type": "string"}}
    form = converted({"properties": properties, "dependencies": {"card": ["expiry"], "by": {"oneOf": [paper]}}})

    assert outcome(form, {"by": "mail", "card": ""}) == {"by": "mail", "card": ""}
    assert outcome(form, {"by": "post", "card": "1"}) == {"address", "expiry"}


def test_a_title_is_never_taken_for_an_expression():
    titles = ["=1+1", "{{ name | upper }}", 'Hello {{ name }} "x"']
    form = converted({"properties": {f"p{at}": {"title": title} for at, title in enumerate(titles)}})

    assert [field.setting("label", {}) for field in form.fields] == titles
    assert form.reads == {"p0", "p1", "p2", "name"}


def test_what_has_no_field_is_left_out_by_name():
    warnings = []
    properties = {"scan": {"format": "data-url"}, "tags": {"type": "array"}, "pin": {"pattern": "(?=1)"}}

    form = converted({"properties": properties}, warn=warnings.append)

    assert form.reads == {"pin"}
    assert [warning.split()[0] for warning in warnings] == ["scan", "tags", "pin:"]


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}}, "deep at most"),
        ({"allOf": [{"$ref": "#"}] * 9}, "deep at most"),
        ({"$ref": "#"}, "circle"),
        ({"properties": {"a": {"$ref": "other.json#/a"}}}, "no schema in this file"),
        ({"type": "array"}, 'type "object"'),
    ],
)
def test_a_schema_that_cannot_be_a_form_is_refused(schema, why):
    with pytest.raises(Rejection, match=why):
        converted(schema)
