"""The `with` rows of a step, as variables, an event's fields, a decision's inputs or a form's answers."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from difflib import get_close_matches
from typing import NamedTuple

from bpmn.dmn import Decision
from bpmn.feel import Value, Variables, to_text
from bpmn.forms import Form
from bpmn.forms.fields import Field
from bpmn.forms.form import with_member
from orchestrator.catalog import models as catalog
from orchestrator.rules import EventType
from orchestrator.rules.event_types import ENVELOPE
from orchestrator.tables import Kind, name_key
from workers.scenarios.cells import Cell, Mismatch, unquoted
from workers.scenarios.names import Names, suggestion

Path = tuple[str, ...]
WORD = re.compile(r"[^\W\d]\w{0,99}")
DECLARED: dict[str, Kind] = {
    **dict.fromkeys(("string", "textfield", "textarea"), "string"),
    **dict.fromkeys(("number", "integer", "long", "double"), "number"),
    **dict.fromkeys(("boolean", "checkbox"), "boolean"),
    **dict.fromkeys(("date and time", "dateTime"), "date and time"),
}


class Slot(NamedTuple):
    path: Path
    type: str = ""


def path_of(name: str) -> Path:
    """A name in quotes is taken whole."""
    return (unquoted(name),) if name.startswith('"') else tuple(part.strip() for part in name.split("."))


def gathered(values: Iterable[tuple[Path, Value]]) -> Variables:
    variables: Variables = {}
    for path, value in values:
        variables = with_member(variables, path, value)
    return variables


def variables_in(cells: Mapping[str, Cell]) -> Variables:
    return gathered((path_of(name), cell.value()) for name, cell in cells.items())


def filled(cells: Mapping[str, Cell], slots: Names[Slot], is_closed: bool) -> Variables:
    """A name that finds a slot takes its spelling and type. With `is_closed`, each must find one."""

    def slot_for(name: str, cell: Cell) -> Slot:
        if found := slots.get(unquoted(name)):
            return found[0]
        first, *rest = path_of(name)
        found = slots.find(cell, first) if is_closed else slots.get(first)
        return Slot((*(found[0].path if found else [first]), *rest))

    chosen = [(slot_for(name, cell), cell) for name, cell in cells.items()]
    return gathered((slot.path, cell.value(DECLARED.get(slot.type))) for slot, cell in chosen)


def fields_in(cells: Mapping[str, Cell], event_type: EventType) -> Variables:
    declared = ENVELOPE | event_type.fields
    slots = Names("field", ((Slot((name,), field.kind), [name]) for name, field in declared.items()))
    return filled(cells, slots, is_closed=False)


def inputs_of(decision: Decision) -> dict[str, tuple[str, str]]:
    """By name: its label and type, where it is a column of a table."""
    inputs = dict.fromkeys(sorted(decision.names), ("", ""))
    for node in (*decision.plan, decision):
        if node.kind == "input" and node.variable in inputs:
            inputs[node.variable] = node.name, node.type.name if node.type else ""
        for column in node.table.inputs if node.table else ():
            name = column.expression.text.strip()
            if path_of(name)[0] in inputs and re.fullmatch(r"[\w. ]+", name):
                inputs[name] = column.label, column.type.name if column.type else inputs.get(name, ("", ""))[1]
    return inputs


def inputs_in(cells: Mapping[str, Cell], decision: Decision) -> Variables:
    slots = ((Slot(path_of(name), type), [name, label]) for name, (label, type) in inputs_of(decision).items())
    return filled(cells, Names("input", slots), is_closed=True)


def answers_in(cells: Mapping[str, Cell], form: Form | None) -> Variables:
    if form is None:
        if cells:
            raise Mismatch(next(iter(cells.values())), "this task has no form, so it takes no answers; give it one")
        return {}
    fields = dict(fields_of(form.fields))
    names = Names("field", ((path, [".".join(path), to_text(f.settings.get("label"))]) for path, f in fields.items()))
    # Fields with keys such as `customer.name` may also be given together, as one context.
    wholes = {path[0] for path in fields if len(path) > 1}

    def answer(name: str, cell: Cell) -> tuple[Path, Value]:
        if name in wholes:
            return (name,), cell.value()
        path = names.find(cell, name)[0]
        return path, answer_in(cell, fields[path])

    return gathered(answer(unquoted(name), cell) for name, cell in cells.items())


def fields_of(fields: Iterable[Field], above: Path = ()) -> Iterator[tuple[Path, Field]]:
    for field in fields:
        if field.path:
            yield above + field.path, field
        if field.type != "dynamiclist":
            yield from fields_of(field.children, above + field.path)


def answer_in(cell: Cell, field: Field) -> Value:
    """As the browser would send it."""
    listed = field.settings.get("values")
    options = [each for each in listed if type(each) is dict] if type(listed) is list else []
    names = Names("option", ((o.get("value"), [to_text(o.get("value")), to_text(o.get("label"))]) for o in options))
    if field.type in ("checklist", "taglist") and not str(cell.raw).startswith(("[", "null")):
        return [found[0] for found in names.several(cell)] if options else [t.strip() for t in cell.text.split(";")]
    if found := names.get(cell.text):
        return found[0]
    value = cell.value(DECLARED.get(field.type))
    if type(value) is datetime and field.settings.get("subtype", "date") == "date" and value.time() == time():
        value = value.date()
    return to_text(value) if isinstance(value, date | time) else value


def member(value: Value, name: str, cell: Cell) -> Value:
    """`alerts.1.score` is the score of the first alert. What is absent is an error, unless null is expected."""
    for step in path_of(name):
        if type(value) is list and step.isdecimal() and 0 < int(step[:9]) <= len(value):
            value = value[int(step) - 1]
        elif type(value) is dict and (found := Names.of("member", value).get(step)):
            value = value[found[0]]
        elif cell.equals(None):
            if not name.startswith('"'):
                check_spelling(step, cell)
            return None
        else:
            advice = f"; {suggestion(step, value)}" if type(value) is dict and value else ""
            raise Mismatch(cell, f"{name} is not set{advice}")
    return value


def check_spelling(name: str, cell: Cell) -> None:
    """A misspelt variable is never set, so expecting null of it could never fail."""
    contents = catalog.Version.objects.exclude(kind=catalog.Kind.MODEL).values_list("blob__content", flat=True)
    words = {name_key(word): word for each in contents for word in WORD.findall(bytes(each).decode(errors="ignore"))}
    if name_key(name) not in words and (close := get_close_matches(name_key(name), words, 1, 0.8)):
        advice = f'did you mean "{words[close[0]]}"? If not, put the name in quotes'
        raise Mismatch(cell, f'no file of the solution has the name "{name}"; {advice}')
