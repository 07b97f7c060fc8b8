"""Taking a task, passing it on, and answering it."""

import json
from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from bpmn.errors import Rejection
from bpmn.feel import Variables, from_json
from bpmn.forms import InvalidAnswers
from orchestrator import clock
from orchestrator.cases import drafts, working
from orchestrator.cases.answers import label_of, questions_in
from orchestrator.cases.case import open_case
from orchestrator.cases.timeline import Timeline
from orchestrator.processes import AssignTask, ClaimTask, apply_one
from orchestrator.processes.task_commands import SnoozeTask
from orchestrator.processes.tasks import NewEvidence
from orchestrator.queues.taking import next_for
from webapp.pages import htmx
from webapp.pages.areas import WORK
from webapp.pages.entry import POST, Request, checked, page, read
from webapp.statuses import status_of
from webapp.work import parts
from webapp.work.case_views import progress
from webapp.work.parts import STAFF, Seen


class Answers(Seen):
    answers = forms.CharField(required=False)

    def clean_answers(self) -> Variables:
        answers = from_json(self.cleaned_data["answers"] or "{}")
        if not isinstance(answers, dict):
            raise Rejection("the answers must be a JSON object")
        return answers


class Submission(Answers):
    alerts_shown = forms.IntegerField(required=False)
    then = forms.CharField(required=False)


class Typed(Answers):
    window = forms.SlugField(max_length=32)
    revision = forms.IntegerField(min_value=0, max_value=2**53)
    replaces = forms.CharField(required=False)


class Snooze(forms.Form):
    hours = forms.IntegerField(required=False, min_value=1, max_value=10_000)
    until = forms.DateTimeField(required=False)
    reason = forms.CharField(required=False)


@page(STAFF, POST)
def claim(request: Request, id: int) -> HttpResponse:
    seen = checked(Seen(request.POST))["seen"]
    apply_one(ClaimTask(id, actor=request.user.actor))
    if "formless" in request.POST:  # The page was opened while someone else had the task.
        return htmx.reload()
    return progress(request, id, seen)


@page(STAFF, POST)
def assign(request: Request, id: int) -> HttpResponse:
    actor, user = request.user.actor, read(request.POST, user=forms.CharField(required=False))["user"]
    apply_one(AssignTask(id, user or None, actor=actor))
    messages.success(request, f"The task is with {user} now." if user else "The task is released.")
    return htmx.reload() if user == actor.name else htmx.go_to(reverse("work:start"))


@page(STAFF, POST)
def snooze(request: Request, id: int) -> HttpResponse:
    sent = checked(Snooze(request.POST))
    until = sent["until"] or (clock.now() + timedelta(hours=sent["hours"]) if sent["hours"] else None)
    apply_one(SnoozeTask(id, until, sent["reason"], actor=request.user.actor))
    messages.success(request, "Snoozed. New evidence wakes it early." if until else "The task is awake.")
    return htmx.go_to(reverse("work:start")) if until else htmx.reload()


@page(WORK.roles, POST)
def save_draft(request: Request, id: int) -> HttpResponse:
    sent = checked(Typed(request.POST))
    saving = drafts.Saving(sent["answers"], sent["window"], sent["revision"], sent["replaces"])
    try:
        drafts.save_draft(id, request.user.actor, saving)
    except Rejection as rejection:
        return render(request, "work/case/draft.html", {"rejection": rejection}, status=status_of(rejection))
    return render(request, "work/case/draft.html")


@page(WORK.roles, POST)
def submit(request: Request, id: int) -> HttpResponse:
    actor, sent = request.user.actor, checked(Submission(request.POST))
    try:
        is_first = working.submit(id, actor, sent["answers"], sent["seen"], sent["alerts_shown"] or 0)
    except InvalidAnswers as invalid:
        return refuse_answers(request, id, invalid)
    except NewEvidence:
        context = parts.about_progress(Timeline(open_case(id, actor)), actor, sent["seen"])
        return render(request, "work/case/unseen.html", context, status=409)
    except Rejection as rejection:
        return render(request, "work/case/refusal.html", {"rejection": rejection}, status=status_of(rejection))
    if not is_first:
        messages.warning(request, "You had submitted this task already. Your first answers stand.")
        return htmx.go_to(reverse("work:start"))
    following = next_for(actor) if sent["then"] == "next" else None
    messages.success(request, "Submitted. This is your next task." if following else "Submitted.")
    return htmx.go_to(reverse("work:task", args=[following]) if following else reverse("work:start"))


def refuse_answers(request: Request, id: int, invalid: InvalidAnswers) -> HttpResponse:
    form = open_case(id, request.user.actor).form
    labels = {".".join(path): label_of(field) for path, field in questions_in(form.fields if form else ())}
    errors = [(labels.get(key, key), message) for key, message in invalid.errors.items()]
    context = {"errors": errors, "marks": json.dumps(invalid.errors)}
    return render(request, "work/case/refusal.html", context, status=422)
