"""The `.form` files of Flowable and Activiti, turned into form-js."""

from collections.abc import Callable

from bpmn.feel import Value, Variables, to_text
from bpmn.forms.converting import choices, form_js, juel_wording, moment, without_nulls
from bpmn.forms.fields import as_number
from bpmn.forms.form import as_dict, as_list

FIELDS: dict[str, Variables] = {
    "text": {"type": "textfield"},
    "multi-line-text": {"type": "textarea"},
    "integer": {"type": "number", "decimalDigits": 0},
    "decimal": {"type": "number"},
    "amount": {"type": "number"},
    "boolean": {"type": "checkbox"},
    "dropdown": {"type": "select"},
    "radio-buttons": {"type": "radio"},
}
RULES = {"spacer": "spacer", "horizontal-line": "separator"}


def is_flowable(schema: Value) -> bool:
    return type(schema) is dict and type(schema.get("key")) is str and type(schema.get("fields")) is list


def from_flowable(schema: Variables, warn: Callable[[str], None]) -> Variables:
    components = [component for field in schema["fields"] if (component := _component(as_dict(field), warn))]
    if outcomes := _options(schema.get("outcomes")):
        key = schema.get("outcomeVariableName") or f"form_{schema['key']}_outcome"
        outcome = {"type": "radio", "key": key, "label": "Outcome", "values": outcomes}
        components.append(outcome | {"validate": {"required": True}})
    return form_js(schema["key"], components)


def _component(field: Variables, warn: Callable[[str], None]) -> Variables | None:
    kind, label = to_text(field.get("type")), juel_wording(field.get("name"))
    if kind in RULES:
        return {"type": RULES[kind]}
    if kind in ("headline", "headline-with-line"):
        return {"type": "text", "text": juel_wording(f"### {to_text(field.get('name'))}")}
    if kind == "expression":
        return {"type": "text", "text": juel_wording(field.get("expression")) or ""}
    settings = moment("date", label) if kind == "date" else FIELDS.get(kind)
    if settings is None or field.get("optionsExpression"):
        warn(f"{to_text(field.get('id'))} is left out of the form: its type, {kind}, or its options cannot be shown")
        return None
    # The first option of such a list only asks for a choice.
    options = _options(field.get("options"))[1 if field.get("hasEmptyValue") else 0 :]
    parameters, is_locked = as_dict(field.get("params")), field.get("readOnly") is True
    validate = {name: as_number(parameters.get(name)) for name in ("minLength", "maxLength")}
    validate["required"] = (field.get("required") is True and kind != "boolean" and not is_locked) or None
    is_offered = any(option["value"] == field.get("value") for option in options)
    common = {"key": field.get("id"), "label": label, "readonly": is_locked or None, "values": options or None}
    rest = {"defaultValue": field.get("value") if is_offered else None, "validate": without_nulls(validate)}
    return without_nulls(common | settings | rest)


def _options(listed: Value) -> list[Value]:
    """The variable gets an option's id, or its name if it has none."""
    return choices((each.get("id") or each.get("name"), each.get("name")) for each in map(as_dict, as_list(listed)))
