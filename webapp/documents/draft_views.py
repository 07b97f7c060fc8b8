"""Writing a document, or a correction, in a private draft."""

from contextlib import suppress
from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from bpmn.errors import Rejection
from bpmn.feel import Value, Variables, from_json, loads, to_json, to_text
from orchestrator.documents import drafts, publishing, rights
from orchestrator.documents.differences import changes
from orchestrator.documents.models import DocumentDraft
from orchestrator.events.corrections import Overtaken
from orchestrator.people.actors import Actor, Role
from orchestrator.rules import EventType, Field
from webapp.pages.entry import GET, POST, Request, checked, page
from webapp.statuses import status_of

NESTED = ("list", "context", "point")
HINTS = {"date": "2024-05-31", "date and time": "2024-05-31T14:30", "boolean": "yes or no", "number": "1250.50"}


class Started(forms.Form):
    type = forms.CharField()
    corrects = forms.CharField(required=False, strip=False, empty_value=None)


class Saved(forms.Form):
    revision = forms.IntegerField()


@dataclass(frozen=True)
class Input:
    name: str
    field: Field
    value: Value
    is_fixed: bool

    @property
    def is_nested(self) -> bool:
        return self.field.kind in NESTED or type(self.value) in (list, dict)

    @property
    def text(self) -> str:
        if self.value is None:
            return ""
        return to_json(self.value) if type(self.value) in (list, dict) else to_text(self.value)

    @property
    def has_lines(self) -> bool:
        return "\n" in self.text

    @property
    def hint(self) -> str:
        return "JSON" if self.is_nested else HINTS.get(self.field.kind, "")

    def read(self, text: str) -> Value:
        """What is not JSON yet is kept as typed, and refused on publishing."""
        with suppress(Rejection):
            return from_json(text) if self.is_nested else text.strip() or None
        return text.strip() or None


def inputs_for(known: EventType, fields: Variables, party: str | None) -> list[Input]:
    assert known.heading
    fixed = {*(known.identity if fields.get("corrects") else ()), party and known.heading.reporter_field}
    body = known.heading.body(dict.fromkeys(known.fields) | fields)
    return [
        Input(name, known.fields.get(name, Field("any", False)), value, name in fixed and value is not None)
        for name, value in body.items()
    ]


@page((Role.PARTY,), POST)
def start(request: Request) -> HttpResponse:
    return redirect("documents:draft", drafts.start(checked(Started(request.POST)), request.user.actor).id)


@page((Role.PARTY,), (*GET, *POST))
def draft(request: Request, draft_id: str) -> HttpResponse:
    actor = request.user.actor
    found = drafts.find(draft_id, actor)
    if "discard" in request.POST:
        drafts.discard(draft_id, actor)
        messages.success(request, "The draft is discarded.")
        return redirect("documents:latest")
    if found.type not in rights.writer(actor).document_types:
        refusal = Rejection(f"a {found.type} can no longer be published, so this draft can only be discarded")
        return render(request, "documents/draft.html", {"draft": found, "refusal": refusal})
    if request.method != "POST":
        return show(request, found)
    typed = typed_into(request, found, actor)
    try:
        found = drafts.change(draft_id, typed, actor, checked(Saved(request.POST))["revision"])
        if "publish" not in request.POST:
            messages.success(request, "The draft is saved.")
            return redirect("documents:draft", draft_id)
        receipt = drafts.publish(draft_id, actor, found.revision)
    except Rejection as refusal:
        return show(request, found, typed, refusal)
    messages.success(request, f"Version {receipt.version} is published.")
    return redirect("documents:version", receipt.cursor)


def typed_into(request: Request, found: DocumentDraft, actor: Actor) -> Variables:
    """Only what was changed, so that the rest keeps its exact value and its source."""
    writer = rights.writer(actor)
    inputs = inputs_for(publishing.document_type({"type": found.type}, writer), loads(found.fields), writer.party)
    texts = ((each, request.POST.get(f"field.{each.name}", each.text).replace("\r\n", "\n")) for each in inputs)
    typed = {each.name: each.read(text) for each, text in texts if text != each.text.replace("\r\n", "\n")}
    return typed | ({"corrects": request.POST["follow"]} if request.POST.get("follow") else {})


def show(
    request: Request, found: DocumentDraft, typed: Variables | None = None, refusal: Rejection | None = None
) -> HttpResponse:
    actor = request.user.actor
    writer, fields = rights.writer(actor), loads(found.fields) | (typed or {})
    context = {
        "draft": found,
        "inputs": inputs_for(publishing.document_type({"type": found.type}, writer), fields, writer.party),
        "is_correction": bool(fields.get("corrects")),
        "refusal": refusal,
    }
    if rival := drafts.overtaken_by(found, actor):
        context |= {"rival": rival[0].about, "changes": changes(rival[0].body, rival[1])}
        context["refusal"] = None if isinstance(refusal, Overtaken) else refusal
    return render(request, "documents/draft.html", context, status=status_of(refusal) if refusal else 200)
