"""A task's form, cut down to what can be answered for several cases at once. Each is still validated in full."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.http import QueryDict

from bpmn.feel import Value, Variables, to_text
from bpmn.forms import Form
from bpmn.forms.fields import Field
from bpmn.forms.form import as_list, with_member

TYPED = ("textfield", "textarea", "number", "checkbox")


@dataclass(frozen=True)
class Question:
    """A field that is the same for every case, and so can be answered once for many."""

    field: Field

    @property
    def name(self) -> str:
        return "answer:" + ".".join(self.field.path)

    @property
    def label(self) -> str:
        label = to_text(self.field.settings.get("label"))
        return label if label and not label.startswith("=") else self.field.path[-1]

    @property
    def is_required(self) -> bool:
        return self.field.settings.get("validate.required") is True and not self.field.expressions

    @property
    def options(self) -> list[Variables]:
        listed = self.field.settings.get("values") if self.field.type in ("radio", "select") else None
        return [option for option in as_list(listed) if isinstance(option, dict)]

    def answer(self, written: str) -> Value:
        if self.field.type == "checkbox":
            return bool(written)
        chosen = (option.get("value") for number, option in enumerate(self.options) if str(number) == written)
        return next(chosen, written)


def questions_of(form: Form | None) -> list[Question]:
    def within(fields: Iterable[Field]) -> Iterator[Question]:
        for field in fields:
            if not field.path:
                yield from within(field.children)
            elif True not in (field.settings.get("readonly"), field.settings.get("disabled")):
                yield Question(field)

    return [each for each in within(form.fields if form else ()) if each.field.type in TYPED or each.options]


def answers_to(questions: list[Question], given: QueryDict) -> Variables:
    """What is left empty is not answered, so it overwrites nothing."""
    answers: Variables = {}
    for question in questions:
        if (written := given.get(question.name, "")) or question.field.type == "checkbox":
            answers = with_member(answers, question.field.path, question.answer(written))
    return answers
