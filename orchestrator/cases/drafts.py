"""Answers on their way: kept by task, so that they outlast a closed window, a new assignee and a migration."""

from dataclasses import dataclass

from django.conf import settings

from bpmn.errors import Conflict
from bpmn.feel import Value, Variables, dumps, from_json, loads, to_json
from bpmn.forms.form import dig, with_member
from orchestrator import clock
from orchestrator.cases.answers import EMPTY, as_offered, label_of, questions_in
from orchestrator.cases.case import Case, lock_case, open_case, sees_cases
from orchestrator.cases.models import Draft
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import tasks


@dataclass(frozen=True)
class Saving:
    answers: Variables
    window: str
    revision: int
    replaces: str = ""
    """The version of another window's draft that this one has been shown."""


@dataclass(frozen=True)
class Difference:
    label: str
    theirs: Value


class DraftConflict(Conflict):
    def __init__(self, draft: Draft, differences: list[Difference]) -> None:
        super().__init__(f"{draft.actor} has saved other answers")
        self.draft, self.differences = draft, differences


@transactional
def save_draft(task: int, actor: Actor, saving: Saving) -> None:
    root = lock_case(task, actor)
    tasks.workable(task, actor)
    case = open_case(task, actor)
    typed = typed_into(case, saving.answers)
    settings.LIMITS.check("variables_bytes", len((answers := dumps(typed)).encode()), "this draft")
    if draft := draft_of(task, actor):
        if draft.window == saving.window:
            if draft.revision >= saving.revision:
                return  # overtaken on its way by a later save
        elif draft.version != saving.replaces and (found := differences(case, loads(draft.answers), typed)):
            raise DraftConflict(draft, found)
    values = {"root_id": root, "actor": actor.name, "at": clock.now(), "answers": answers}
    Draft.objects.update_or_create(values | {"window": saving.window, "revision": saving.revision}, task_id=task)


def draft_of(task: int, actor: Actor) -> Draft | None:
    """What a handler had in mind is not for a party who gets the task after them."""
    drafts = Draft.objects.filter(task=task)
    return (drafts if sees_cases(actor) else drafts.filter(actor=actor.name)).first()


def with_draft(case: Case, draft: Draft | None) -> Variables:
    """What the form starts with. A migration may have changed the form, so only its present fields are filled."""
    filled, typed = case.form_variables, loads(draft.answers) if draft else {}
    for path, _ in questions_in(case.form.fields if case.form else ()):
        if (key := ".".join(path)) in typed:
            filled = with_member(filled, path, typed[key])
    return filled


def typed_into(case: Case, answers: Variables) -> Variables:
    """By dotted path, the answers that differ from the variables. The others go on following their variable."""
    known = from_json(to_json(case.form_variables))
    paths = (path for path, _ in questions_in(case.form.fields if case.form else ()))
    return {".".join(path): dig(answers, path) for path in paths if differ(dig(answers, path), dig(known, path))}


def differences(case: Case, theirs: Variables, ours: Variables) -> list[Difference]:
    """Where saving ours would lose something of theirs."""
    fields = {".".join(path): field for path, field in questions_in(case.form.fields if case.form else ())}
    return [
        Difference(label_of(field), as_offered(field, theirs[key]))
        for key, field in fields.items()
        if key in theirs and differ(theirs[key], ours.get(key))
    ]


def differ(one: Value, other: Value) -> bool:
    return one != other and not (one in EMPTY and other in EMPTY)
