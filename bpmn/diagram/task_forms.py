"""Which form a task or a start event shows. One that is written in the diagram is turned into form-js."""

import re

from bpmn.diagram import formulas
from bpmn.diagram.model import Constant, Formula
from bpmn.diagram.tags import Refusal, Tag
from bpmn.errors import Rejection
from bpmn.feel import Value, Variables, from_json
from bpmn.forms import FormSource
from bpmn.forms.converting import (
    ONE_VARIABLE,
    PLAIN_PLACEHOLDER,
    choices,
    form_js,
    juel_wording,
    moment,
    without_nulls,
    wording,
)
from bpmn.forms.fields import as_number
from bpmn.forms.reader import PATH

EMBEDDED = "camunda-forms:bpmn:"
BY_FILE = re.compile(r"camunda-forms:(?:deployment|app):(.+)")
JINJA = re.compile(r"\{[{%]")
LIMITS = {"min": "min", "max": "max", "minlength": "minLength", "maxlength": "maxLength"}


def read_form(tag: Tag) -> Formula | None:
    zeebe = tag.one("zeebe:formDefinition")
    if (source := _source(tag, zeebe)) is None:
        named = formulas.attribute(zeebe, "formId", "formKey", "externalReference")
        return named or formulas.attribute(tag, "camunda:formRef", "camunda:formKey")
    if tag.kind != "startEvent":
        tag.file.forms.append(source)
    return Constant(source.key)


def _source(tag: Tag, zeebe: Tag | None) -> FormSource | None:
    # Names of forms are global, and every modeler gives its first task the same id.
    key = f"{tag.file.process}.{tag.id}"
    about = key, tag.get("name") or "", tag.id, tag.line
    form_key = (zeebe.get("formKey") if zeebe else tag.get("camunda:formKey")) or ""
    fields = tag.all("camunda:formData", "camunda:formField") + tag.all("camunda:formProperty")
    components = [_component(field) for field in fields]
    spiff = {p.get("name"): p.get("value") for p in tag.all("spiffworkflow:properties", "spiffworkflow:property")}
    if form_key.startswith(EMBEDDED):
        return FormSource(*about, schema=_embedded(tag, form_key.removeprefix(EMBEDDED)) | {"id": key})
    if by_file := BY_FILE.fullmatch(form_key):
        return FormSource(*about, file=by_file[1])
    if file := spiff.get("formJsonSchemaFilename"):
        return FormSource(*about, file=file, ui_file=spiff.get("formUiSchemaFilename"), above=_instructions(tag))
    # Beside inline fields, any other form key names a page that only the other engine's application has.
    if fields and not tag.get("camunda:formRef"):
        by_key = {component["key"]: component for component in components if component}
        return FormSource(*about, schema=form_js(key, [*_instructions(tag), *by_key.values()]))
    if not (zeebe or form_key or tag.get("camunda:formRef")) and (instructions := _instructions(tag)):
        return FormSource(*about, schema=form_js(key, list(instructions)))
    return None


def _instructions(tag: Tag) -> tuple[Variables, ...]:
    """SpiffArena's Markdown, which is often all that a manual task shows."""
    written = None if tag.kind == "startEvent" else tag.one("spiffworkflow:instructionsForEndUser")
    if written is None or not written.text:
        return ()
    if JINJA.search(PLAIN_PLACEHOLDER.sub("", written.text)):
        written.warn("these instructions are shown as written: they have more of Jinja than {{ variable }}")
    return ({"id": "instructions", "type": "text", "text": wording(written.text)},)


def _embedded(tag: Tag, id: str) -> Variables:
    """Camunda 8 once kept a form-js form as text among the process's extensions."""
    held = [form for form in tag.lookup(tag.file.process).all("zeebe:userTaskForm") if form.id == id]
    if not held:
        raise Refusal(tag, f"this process has no zeebe:userTaskForm with the id {id}")
    try:
        schema = from_json(held[0].text)
    except Rejection as rejection:
        raise Refusal(held[0], f"the form {id} cannot be read: {rejection}") from None
    if type(schema) is not dict:
        raise Refusal(held[0], f"the form {id} is not a form-js form")
    return schema


def _component(field: Tag) -> Variables | None:
    """From Camunda 7's formField, or the formProperty of Activiti and Flowable."""
    constraints = {c.get("name"): c.get("config") for c in field.all("camunda:validation", "camunda:constraint")}
    expression = field.get("expression")
    bound = ONE_VARIABLE.fullmatch(expression or "")
    key = field.get("variable") or (bound[1] if bound else field.get("id")) or ""
    label = juel_wording(field.get("label", "name") or field.id)
    component = {"key": key, "label": label, **_kind(field, label)}
    if not PATH.fullmatch(key):
        field.warn(f"the field {key!r} is left out of the form: its id cannot be a variable's name")
        return None
    if not field.flag("readable", True) and not field.flag("writable", True):
        return None

    validate: Variables = {}
    # An unticked box is an answer in those engines, but not in form-js.
    if ("required" in constraints or field.flag("required")) and component["type"] != "checkbox":
        validate["required"] = True
    for name, config in constraints.items():
        if name in LIMITS and (limit := _limit(config or "")) is not None:
            validate[LIMITS[name]] = limit
        elif name not in ("required", "readonly"):
            field.warn(f"the constraint {name} of the field {key} is not checked")
    is_computed = expression is not None and not bound
    if is_computed or "readonly" in constraints or not field.flag("writable", True):
        component["readonly"] = True
        validate.clear()

    default = expression if is_computed else field.get("defaultValue", "default")
    if default and formulas.JUEL.search(default):
        component["properties"] = {"casewright:default": default}
    elif default:
        typed = {"checkbox": default.lower() == "true", "number": as_number(default)}
        component["defaultValue"] = typed.get(component["type"], default)
    return without_nulls(component | {"validate": validate})


def _kind(field: Tag, label: str | None) -> Variables:
    values = choices((value.id, value.get("name")) for value in field.all("camunda:value"))
    match kind := field.get("type") or "string":
        case "boolean":
            return {"type": "checkbox"}
        case "long" | "double":
            return {"type": "number", "decimalDigits": 0 if kind == "long" else None}
        case "date":
            return moment("datetime" if "h" in (field.get("datePattern") or "").lower() else "date", label)
        case "enum" if values:
            return {"type": "select", "values": values}
    if kind != "string":
        lack = "lists no values" if kind == "enum" else f"has the unknown type {kind}"
        field.warn(f"the field {field.id} {lack}, so it takes any text")
    return {"type": "textfield"}


def _limit(config: str) -> Value:
    return f"={variable[1]}" if (variable := ONE_VARIABLE.fullmatch(config)) else as_number(config)
