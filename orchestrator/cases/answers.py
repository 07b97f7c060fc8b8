"""A form's answers in the form's own words."""

from collections.abc import Iterator
from dataclasses import dataclass

from bpmn.feel import Value, Variables, to_text
from bpmn.forms import Form
from bpmn.forms.fields import CHECKS, Field
from bpmn.forms.form import as_list, dig

OUTCOMES_MAX = 4
EMPTY: tuple[Value, ...] = (None, "", [])
Path = tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    label: str
    value: Value


def questions_in(fields: tuple[Field, ...], within: Path = ()) -> Iterator[tuple[Path, Field]]:
    """The fields that can be filled in, each with the whole path of its value. A list counts as one."""
    for field in fields:
        if field.settings.get("readonly") is True or field.settings.get("disabled") is True:
            continue
        if field.type == "group":
            yield from questions_in(field.children, within + field.path)
        elif field.type in CHECKS or field.type == "dynamiclist":
            yield within + field.path, field


def answers_to(form: Form, given: Variables) -> list[Answer]:
    found = ((field, dig(given, path)) for path, field in questions_in(form.fields))
    return [Answer(label_of(field), as_offered(field, value)) for field, value in found if value not in EMPTY]


def outcome_question(form: Form) -> tuple[Path, Field] | None:
    """The choice that a task is there for: its first radio group, or short and required drop-down list."""
    for path, field in questions_in(form.fields):
        is_short = 0 < len(as_list(field.settings.get("values"))) <= OUTCOMES_MAX
        if field.type == "radio" or (field.type == "select" and is_short and field.settings.get("validate.required")):
            return path, field
    return None


def label_of(field: Field) -> str:
    label = field.settings.get("label") or field.settings.get("dateLabel")
    is_plain = isinstance(label, str) and "label" not in field.expressions and "{{" not in label
    return str(label) if is_plain else ".".join(field.path)


def as_offered(field: Field, value: Value) -> Value:
    if field.type == "dynamiclist":
        return "; ".join(in_a_line(field.children, row) for row in as_list(value))
    if isinstance(value, list):
        return ", ".join(to_text(as_offered(field, item)) for item in value)
    for option in as_list(field.settings.get("values")):
        if isinstance(option, dict) and option.get("value") == value:
            return option.get("label", value)
    return value


def in_a_line(fields: tuple[Field, ...], row: Value) -> str:
    """One item of a list, with its read-only fields, which say what it is."""
    if any(field.type == "group" for field in fields):
        return to_text(row)
    given = ((field, dig(row, field.path)) for field in fields if field.path)
    return ", ".join(f"{label_of(f)} {to_text(as_offered(f, value))}" for f, value in given if value not in EMPTY)
