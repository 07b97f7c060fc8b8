"""A JSON Schema and its uiSchema, as SpiffArena shows them with react-jsonschema-form, turned into form-js."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from bpmn.errors import Rejection
from bpmn.feel import Value, Variables, to_json, to_text
from bpmn.forms.converting import PLAIN_PATH, choices, form_js, moment, without_nulls, wording
from bpmn.forms.form import as_dict, as_list, dig
from bpmn.forms.reader import PATH, check_settings

# References can make a small file describe an endless form.
FIELDS_MAX, DEPTH_MAX = 1000, 10
OPTIONS_FROM = "options_from_task_data_var:"
MOMENT_FORMATS = {"date": "date", "time": "time", "date-time": "datetime"}
LIMITS = {"minimum": "min", "maximum": "max", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}
LIMITS |= {name: name for name in ("minLength", "maxLength", "minItems", "maxItems")}
UNCHECKED = ("not", "contains", "patternProperties", "minimumDate", "maximumDate")


@dataclass(frozen=True)
class Place:
    """Where a part of the schema lies, and when it applies."""

    path: tuple[str, ...] = ()
    in_list: bool = False
    shown_if: tuple[str, ...] = ()
    depth: int = 0

    def member(self, name: str) -> "Place":
        return replace(self, path=(*self.path, name), depth=self.depth + 1)

    def only_if(self, condition: str) -> "Place":
        return replace(self, shown_if=(*self.shown_if, condition), depth=self.depth + 1)

    @property
    def key(self) -> str:
        return ".".join(self.path)

    @property
    def in_feel(self) -> str:
        if re.fullmatch(PLAIN_PATH, self.key):
            return f"this.{self.key}" if self.in_list else self.key
        return f"get value(this, {to_json(list(self.path))})"

    @property
    def condition(self) -> str:
        return " and ".join(self.shown_if) or "true"


def from_json_schema(key: str, schema: Value, ui: Value, warn: Callable[[str], None]) -> Variables:
    """What form-js cannot ask for is left out, and `warn` is told."""
    converter = Converter(as_dict(schema), warn)
    root = converter.resolved(schema)
    if type(schema) is not dict or root.get("type", "object") != "object":
        raise Rejection('expected a JSON Schema of the type "object", whose properties name the variables to set')
    title, description = to_text(root.get("title")), root.get("description")
    texts = [wording(title and f"### {title.strip()}"), wording(description)]
    heading: list[Variables] = [{"type": "text", "text": text} for text in texts if text]
    return form_js(key, heading + list(converter.members(root, as_dict(ui), Place())))


class Converter:
    def __init__(self, root: Variables, warn: Callable[[str], None]) -> None:
        self.root, self.warn, self.count = root, warn, 0

    def resolved(self, schema: Value) -> Variables:
        found = as_dict(schema)
        for _ in range(DEPTH_MAX):
            if "$ref" not in found:
                return found
            start, *steps = to_text(found["$ref"]).split("/")
            target = dig(self.root, tuple(step.replace("~1", "/").replace("~0", "~") for step in steps))
            if start != "#" or type(target) is not dict:
                raise Rejection(f"the reference {found['$ref']} leads to no schema in this file")
            found = target | {name: value for name, value in found.items() if name != "$ref"}
        raise Rejection("its references go round in a circle")

    def spend(self, place: Place) -> None:
        self.count += 1
        if self.count > FIELDS_MAX or place.depth > DEPTH_MAX:
            raise Rejection(f"a form may have {FIELDS_MAX:,} fields and conditions, nested {DEPTH_MAX} deep at most")

    def members(self, schema: Variables, ui: Variables, place: Place) -> Iterator[Variables]:
        parts = list(self.parts(schema, place))
        variants: dict[str, list[tuple[Variables, Place]]] = {}
        for part, where in parts:
            for name, member in as_dict(part.get("properties")).items():
                variants.setdefault(name, []).append((self.resolved(member), where.member(name)))
        for name in in_order(list(variants), as_list(ui.get("ui:order"))):
            required_if = [where.condition for part, where in parts if name in as_list(part.get("required"))]
            if component := self.component(variants[name], as_dict(ui.get(name)), required_if):
                yield component

    def parts(self, schema: Variables, place: Place) -> Iterator[tuple[Variables, Place]]:
        """An object's schema, and each that adds to it."""
        self.spend(place)
        yield schema, place
        further = [(each, replace(place, depth=place.depth + 1)) for each in as_list(schema.get("allOf"))]
        if "if" in schema:
            tests = self.resolved(schema["if"])
            conditions = [
                self.test(member, place.member(name)) for name, member in as_dict(tests.get("properties")).items()
            ]
            conditions += [is_given(place.member(to_text(name))) for name in as_list(tests.get("required"))]
            holds = " and ".join(conditions) or "true"
            further += [
                (schema.get("then"), place.only_if(holds)),
                (schema.get("else"), place.only_if(f"not({holds})")),
            ]
        for name, dependent in as_dict(schema.get("dependencies")).items():
            given = place.only_if(is_given(place.member(name)))
            for branch in map(self.resolved, as_list(as_dict(dependent).get("oneOf"))):
                others = dict(as_dict(branch.get("properties")))
                condition = self.test(others.pop(name, None), place.member(name))
                further.append((branch | {"properties": others}, place.only_if(condition)))
            rest = {"required": dependent} if type(dependent) is list else as_dict(dependent) | {"oneOf": None}
            further.append((rest, given))
        if schema.get("oneOf") or schema.get("anyOf"):
            self.warn(f"{place.key or 'the form'}: a choice between whole schemas (oneOf, anyOf) is left out")
        for part, where in further:
            if part:
                yield from self.parts(self.resolved(part), where)

    def test(self, schema: Value, place: Place) -> str:
        found = self.resolved(schema)
        values = [found["const"]] if "const" in found else as_list(found.get("enum"))
        if not values:
            raise Rejection(f"{place.key}: a condition can only test `const` or `enum`")
        return f"list contains({to_json(values)}, {place.in_feel})"

    def component(
        self, variants: list[tuple[Variables, Place]], ui: Variables, required_if: list[str]
    ) -> Variables | None:
        """form-js takes one field for each key, so a property that several branches describe gets all their options."""
        schema, place = variants[0]
        self.spend(place)
        ui = {f"ui:{name}": value for name, value in as_dict(ui.get("ui:options")).items()} | ui
        if ui.get("ui:widget") == "hidden":
            fixed = schema.get("const", schema.get("default"))
            expression = f"=if {place.in_feel} = null then {to_json(fixed)} else {place.in_feel}"
            field = {"type": "expression", "key": place.key, "expression": expression, "computeOn": "presubmit"}
            return None if fixed is None else field
        label = wording(ui.get("ui:title") or schema.get("title") or place.path[-1])
        try:
            if "." in place.path[-1] or not PATH.fullmatch(place.key):
                raise Unconvertible("its name cannot be a variable's")
            settings = self.settings(schema, ui, place, label)
        except Unconvertible as why:
            self.warn(f"{place.key} is left out of the form: {why}")
            return None
        shown = [where.condition for _, where in variants]
        if len(variants) > 1 and "values" in settings:
            branches = [(where.condition, listed) for each, where in variants if (listed := self.options(each))]
            offered = "".join(f"if {condition} then {to_json(listed)} else " for condition, listed in branches[::-1])
            settings |= {"values": None, "valuesExpression": f"={offered}[]"}
        required = "true" in required_if or set(shown) <= set(required_if)
        validate = {name: schema[limit] for limit, name in LIMITS.items() if limit in schema}
        # An unticked box is an answer, and an object is as required as its members.
        if settings["type"] not in ("checkbox", "group", "dynamiclist") and required_if:
            validate |= {"required": True} if required else {"requiredIf": "=" + " or ".join(required_if)}
        for keyword in UNCHECKED:
            if keyword in schema:
                self.warn(f"{place.key}: {keyword} is not checked")
        notes = [ui.get("ui:description") or schema.get("description"), ui.get("ui:help")]
        common = {
            "key": place.key,
            "label": label,
            "description": wording(" ".join(to_text(note) for note in notes if note)),
            "defaultValue": schema.get("default", schema.get("const")),
            "readonly": any((schema.get("readOnly"), ui.get("ui:readonly"), ui.get("ui:disabled"))) or None,
            "conditional": None if "true" in shown else {"hide": f"=not({' or '.join(shown)})"},
        }
        return without_nulls(common | settings | {"validate": validate | settings.get("validate", {})})

    def settings(self, schema: Variables, ui: Variables, place: Place, label: str | None) -> Variables:
        """Those that depend on the property's type."""
        kinds = as_list(schema.get("type")) or [schema.get("type", "object" if "properties" in schema else "string")]
        kind, widget = next((kind for kind in kinds if kind != "null"), None), ui.get("ui:widget")
        if offered := self.offered(schema):
            return {"type": "radio" if widget == "radio" else "select", **offered}
        match kind:
            case "boolean" if widget in ("radio", "select"):
                return {"type": widget, "values": choices([(True, "Yes"), (False, "No")])}
            case "boolean":
                return {"type": "checkbox", "validate": {"required": True} if schema.get("const") is True else {}}
            case "number" | "integer":
                step = to_text(schema.get("multipleOf")) or None
                return {"type": "number", "decimalDigits": 0 if kind == "integer" else None, "increment": step}
            case "string":
                return self.text(schema, widget, place, label)
            case "object":
                inside = list(self.members(schema, ui, replace(place, shown_if=())))
                return {"type": "group", "key": None, "defaultValue": None, "showOutline": True, "components": inside}
            case "array":
                return self.list_of(self.resolved(schema.get("items")), ui, place, schema.get("minItems", 0))
        raise Unconvertible(f"there is no field for the type {to_text(kind) or 'null'}")

    def text(self, schema: Variables, widget: Value, place: Place, label: str | None) -> Variables:
        written_as = to_text(schema.get("format"))
        if written_as == "data-url" or widget == "file":
            raise Unconvertible("a form takes no files, but the case does")
        if written_as in MOMENT_FORMATS:
            return moment(MOMENT_FORMATS[written_as], label)
        validate = {"validationType": "email" if "email" in (written_as, widget) else None}
        try:
            check_settings("textfield", {"validate.pattern": schema.get("pattern")})
            validate |= {"pattern": schema.get("pattern"), "patternErrorMessage": schema.get("validationErrorMessage")}
        except Rejection as rejection:
            self.warn(f"{place.key}: its pattern is not checked: {rejection}")
        if widget == "password":
            self.warn(f"{place.key}: a password is shown as it is typed, and kept like any other variable")
        return {"type": "textarea" if widget == "textarea" else "textfield", "validate": without_nulls(validate)}

    def list_of(self, item: Variables, ui: Variables, place: Place, least: Value) -> Variables:
        if offered := self.offered(item):
            return {"type": "checklist" if ui.get("ui:widget") == "checkboxes" else "taglist", **offered}
        if "properties" not in item:
            raise Unconvertible("a list must hold objects, or choices among given values")
        inside = list(self.members(item, as_dict(ui.get("items")), Place(in_list=True, depth=place.depth)))
        growing = {"isRepeating": True, "allowAddRemove": ui.get("ui:addable") is not False, "disableCollapse": True}
        settings = {"type": "dynamiclist", "key": None, "path": place.key, "defaultValue": None, "showOutline": True}
        rows = min(least, FIELDS_MAX) if type(least) is int and least > 0 else 0
        return settings | growing | {"defaultRepetitions": rows, "components": inside}

    def offered(self, schema: Variables) -> Variables | None:
        for entry in as_list(schema.get("anyOf") or schema.get("oneOf")):
            if type(entry) is str and entry.startswith(OPTIONS_FROM):
                return {"valuesKey": entry.removeprefix(OPTIONS_FROM)}
        return {"values": listed} if (listed := self.options(schema)) else None

    def options(self, schema: Variables) -> list[Value]:
        values, labels = as_list(schema.get("enum")), as_list(schema.get("enumNames"))
        pairs = list(zip(values, labels if len(labels) == len(values) else values, strict=True))
        for entry in map(self.resolved, as_list(schema.get("anyOf") or schema.get("oneOf"))):
            listed = [entry["const"]] if "const" in entry else as_list(entry.get("enum"))
            pairs += [(value, entry.get("title")) for value in listed]
        return choices(pair for pair in pairs if pair[0] is not None)


class Unconvertible(Exception):
    """Why a property has no field."""


def is_given(place: Place) -> str:
    return f'not(list contains([null, ""], {place.in_feel}))'


def in_order(names: list[str], order: list[Value]) -> list[str]:
    """`*` stands for those that the order does not name, which otherwise come last."""
    places = {to_text(name): at for at, name in enumerate(order)}
    return sorted(names, key=lambda name: places.get(name, places.get("*", len(order))))
