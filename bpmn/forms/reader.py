"""A form-js `.form` file, read into fields. What the server could not check again is refused."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.expressions import compile_text
from bpmn.feel import Expression, Value, Variables, compile_expression, from_json, to_text
from bpmn.feel.library.strings import regex
from bpmn.forms.converting import wording
from bpmn.forms.fields import CHECKS, MOMENTS, Field
from bpmn.forms.flowable import from_flowable, is_flowable
from bpmn.forms.form import DEFAULT, Form

CONTAINERS = ("group", "dynamiclist")
KEYED = (*CHECKS, "expression")
DISPLAYS = ("text", "html", "image", "table", "separator", "spacer", "button")
# A page loads nothing from another host, and a case keeps its files itself. So a note stands in for each of these.
STAND_INS = {
    "filepicker": "add files to the case instead",
    "documentPreview": "see the case's files",
    "iframe": "other sites cannot be shown here",
}
NESTED_SETTINGS = ("validate", "conditional", "appearance", "properties")
NEVER_COMPUTED = ("id", "key", "defaultValue", "validate.pattern")
LOCAL_NAMES = frozenset({"this", "parent", "i", "_this_", "_parent_", "_i_"})
NAME = r"[^.\s]+(?: [^.\s]+)*"
PATH = re.compile(rf"{NAME}(?:\.(?!\d+(?:\.|$)){NAME}){{0,20}}")
TEMPLATE_PART = re.compile(r"\{\{(?!\s*/)(?:\s*#(?:if|loop)\b|=)?((?:[^{}]|\{[^{}]*\})+)\}\}")


def read_form(file: str, content: bytes) -> Form:
    try:
        schema = from_json(content.decode("utf-8-sig"))
    except UnicodeError:
        raise InvalidFiles([Finding(file, "this is not UTF-8 text; save it as UTF-8")]) from None
    except Rejection as error:
        raise InvalidFiles([Finding(file, str(error))]) from None
    reader = Reader(file)
    if is_flowable(schema):
        schema = from_flowable(schema, lambda message: reader.warnings.append(Finding(file, message)))
    if type(schema) is not dict or type(schema.get("components")) is not list:
        raise InvalidFiles([Finding(file, 'expected a form-js form: an object with "components"')])
    fields = reader.fields(schema["components"])
    if reader.findings:
        raise InvalidFiles(reader.findings)
    # Forms from before form-js gave them ids are known by their file's name.
    key = to_text(schema.get("id")) or PurePosixPath(file).stem
    return Form(key, schema, frozenset(reader.reads | set(variables_of(fields))), fields, tuple(reader.warnings))


def variables_of(fields: tuple[Field, ...]) -> Iterator[str]:
    for field in fields:
        yield from field.path[:1] or variables_of(field.children)


class Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.findings: list[Finding] = []
        self.warnings: list[Finding] = []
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
        if to_text(component.get("type")) in STAND_INS:
            self.put_stand_in(component)
        kind, settings = component.get("type"), flattened(component)
        if kind not in KEYED + CONTAINERS + DISPLAYS:
            raise Rejection(f"components of type {to_text(kind) or 'null'} are not supported; remove this one")
        check_settings(kind, settings)
        children = self.fields(component.get("components", [])) if kind in CONTAINERS else ()
        return Field(kind, path_of(kind, component), settings, self.expressions(settings), children)

    def put_stand_in(self, component: Variables) -> None:
        kind, label = component["type"], to_text(component.get("label"))
        if flattened(component).get("validate.required"):
            raise Rejection(f"a {kind} sets no variable here, so it cannot be required; {STAND_INS[kind]}")
        self.warnings.append(Finding(self.file, f"a {kind} is not shown: {STAND_INS[kind]}", component.get("id")))
        kept: Variables = {name: component[name] for name in ("id", "layout", "conditional") if name in component}
        component.clear()
        component.update(kept, type="text", text=wording(f"{label or 'Left out'}: {STAND_INS[kind]}."))

    def expressions(self, settings: Variables) -> dict[str, Expression]:
        expressions = {}
        for name, setting in settings.items():
            if type(setting) is not str or name in NEVER_COMPUTED:
                continue
            if name == DEFAULT:
                expressions[name] = self.compiled(name, setting, compile_text)
            elif name.startswith("properties."):
                continue
            elif setting.startswith("=") and setting[1:].strip():
                expressions[name] = self.compiled(name, setting[1:])
            elif name == "valuesKey":
                self.reads.add(setting)
            else:
                for text in TEMPLATE_PART.findall(setting):
                    self.compiled(name, text)
        return expressions

    def compiled(
        self, setting: str, text: str, compiler: Callable[[str], Expression] = compile_expression
    ) -> Expression:
        try:
            expression = compiler(text)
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
