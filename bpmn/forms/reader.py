"""A form-js `.form` file, read into fields. What the server could not check again is refused."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.feel import Expression, Value, Variables, compile_expression, from_json, to_text
from bpmn.feel.library.strings import regex
from bpmn.forms.fields import CHECKS, MOMENTS, Field
from bpmn.forms.form import Form

CONTAINERS = ("group", "dynamiclist")
KEYED = (*CHECKS, "expression")
DISPLAYS = ("text", "html", "image", "table", "separator", "spacer", "button")
NESTED_SETTINGS = ("validate", "conditional", "appearance")
NEVER_COMPUTED = ("id", "key", "defaultValue", "validate.pattern")
LOCAL_NAMES = frozenset({"this", "parent", "i", "_this_", "_parent_", "_i_"})
PATH = re.compile(r"[^.\s]+(?:\.(?!\d+(?:\.|$))[^.\s]+){0,20}")
TEMPLATE_PART = re.compile(r"\{\{(?!\s*/)(?:\s*#(?:if|loop)\b|=)?((?:[^{}]|\{[^{}]*\})+)\}\}")


def read_form(file: str, content: bytes) -> Form:
    try:
        schema = from_json(content.decode("utf-8-sig"))
    except (Rejection, UnicodeError) as error:
        raise InvalidFiles([Finding(file, str(error))]) from None
    if type(schema) is not dict or type(schema.get("components")) is not list:
        raise InvalidFiles([Finding(file, 'expected a form-js form: an object with "components"')])
    reader = Reader(file)
    fields = reader.fields(schema["components"])
    if reader.findings:
        raise InvalidFiles(reader.findings)
    # Forms from before form-js gave them ids are known by their file's name.
    key = to_text(schema.get("id")) or PurePosixPath(file).stem
    return Form(key, schema, frozenset(reader.reads | set(variables_of(fields))), fields)


def variables_of(fields: tuple[Field, ...]) -> Iterator[str]:
    for field in fields:
        yield from field.path[:1] or variables_of(field.children)


class Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.findings: list[Finding] = []
        self.reads: set[str] = set()

    def fields(self, components: Value) -> tuple[Field, ...]:
        if type(components) is not list or any(type(component) is not dict for component in components):
            self.findings.append(Finding(self.file, '"components" must be a list of objects'))
            return ()
        fields = []
        for component in components:
            try:
                fields.append(self.field(component))
            except Rejection as rejection:
                element = to_text(component.get("id") or component.get("key"))
                self.findings.append(Finding(self.file, str(rejection), element or None))
        return tuple(fields)

    def field(self, component: Variables) -> Field:
        kind, settings = component.get("type"), flattened(component)
        if kind not in KEYED + CONTAINERS + DISPLAYS:
            raise Rejection(f"components of type {to_text(kind) or 'null'} are not supported; remove this one")
        check_settings(kind, settings)
        children = self.fields(component.get("components", [])) if kind in CONTAINERS else ()
        return Field(kind, path_of(kind, component), settings, self.expressions(settings), children)

    def expressions(self, settings: Variables) -> dict[str, Expression]:
        expressions = {}
        for name, setting in settings.items():
            if type(setting) is not str or name in NEVER_COMPUTED:
                continue
            if setting.startswith("=") and setting[1:].strip():
                expressions[name] = self.compiled(name, setting[1:])
            elif name == "valuesKey":
                self.reads.add(setting)
            else:
                for text in TEMPLATE_PART.findall(setting):
                    self.compiled(name, text)
        return expressions

    def compiled(self, setting: str, text: str) -> Expression:
        try:
            expression = compile_expression(text)
        except Rejection as rejection:
            raise Rejection(f"{setting}: {rejection}") from None
        self.reads |= expression.names - LOCAL_NAMES
        return expression


def flattened(component: Variables) -> Variables:
    settings = dict(component)
    for group in NESTED_SETTINGS:
        if type(component.get(group)) is dict:
            settings |= {f"{group}.{name}": setting for name, setting in component[group].items()}
    return settings


def path_of(kind: str, component: Variables) -> tuple[str, ...]:
    setting = "key" if kind in KEYED else "path"
    text = component.get(setting)
    if kind in DISPLAYS or (kind == "group" and not text):
        return ()
    if type(text) is not str or not PATH.fullmatch(text):
        raise Rejection(f"its {setting} must be a variable's name, or a dotted path such as customer.name")
    return tuple(text.split("."))


def check_settings(kind: str, settings: Variables) -> None:
    for name in ("validate.pattern", "valuesKey", "subtype"):
        if settings.get(name) is not None and type(settings[name]) is not str:
            raise Rejection(f"{name} must be text")
    if kind == "datetime" and settings.get("subtype", "date") not in MOMENTS:
        raise Rejection(f"subtype must be one of {', '.join(MOMENTS)}")
    try:
        regex(settings.get("validate.pattern") or "")
    except ValueError as error:
        raise Rejection(f"{error}; look-around and back-references are not supported") from None
