"""The case page. Its parts are replaced one by one, and never the form, so nothing that was typed can be lost."""

import json

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables, from_json
from bpmn.forms import InvalidAnswers
from orchestrator import catalog
from orchestrator.cases import evidence, past, working
from orchestrator.cases.case import Case, open_case, sees_cases
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, ClaimTask, apply_one, narration, tasks
from orchestrator.processes.alerts import Alert
from webapp.pages import htmx, viewers
from webapp.pages.areas import WORK
from webapp.pages.entry import POST, Request, checked, page
from webapp.statuses import status_of

HANDLERS = (Role.HANDLER, Role.LEAD)
Context = dict[str, object]


class Seen(forms.Form):
    mark = forms.IntegerField(required=False)
    alerts_known = forms.IntegerField(min_value=0)


class Submission(forms.Form):
    answers = forms.CharField(required=False)
    alerts_shown = forms.IntegerField(required=False)
    then = forms.CharField(required=False)

    def clean_answers(self) -> Variables:
        answers = from_json(self.cleaned_data["answers"] or "{}")
        if not isinstance(answers, dict):
            raise Rejection("the answers must be a JSON object")
        return answers


@page(WORK.roles)
def task(request: Request, id: int) -> HttpResponse:
    actor = request.user.actor
    case = open_case(id, actor)
    if not sees_cases(actor):
        return render(request, "work/request.html", about_form(case))
    context = about_form(case) | about_evidence(case) | about_progress(case)
    return render(request, "work/case.html", context | {"earlier": past.earlier_cases(case, actor)})


@page(HANDLERS)
def latest_evidence(request: Request, id: int) -> HttpResponse:
    case = open_case(id, request.user.actor)
    return render(request, "work/latest_evidence.html", about_evidence(case) | about_progress(case))


@page(HANDLERS)
def features(request: Request, id: int, number: int) -> HttpResponse:
    case = open_case(id, request.user.actor)
    alert = case.alerts.numbered(number) if case.alerts else None
    if alert is None:
        raise NotFound(f"this case has no alert {number}")
    return render(request, "work/features.html", about_features(alert))


@page(HANDLERS)
def news(request: Request, id: int) -> HttpResponse:
    seen = checked(Seen(request.GET))
    try:
        root = tasks.workable(id, request.user.actor).root_id
    except Rejection as rejection:
        return render(request, "work/gone.html", {"rejection": rejection})
    if narration.mark_of(root) == seen["mark"]:
        return htmx.unchanged()
    return progress(request, id, seen["alerts_known"])


@page(HANDLERS, POST)
def claim(request: Request, id: int) -> HttpResponse:
    seen = checked(Seen(request.POST))
    apply_one(ClaimTask(id, actor=request.user.actor))
    return progress(request, id, seen["alerts_known"])


@page(HANDLERS, POST)
def release(request: Request, id: int) -> HttpResponse:
    apply_one(AssignTask(id, None, actor=request.user.actor))
    messages.success(request, "The task is released.")
    return htmx.go_to(reverse("work:start"))


@page(WORK.roles, POST)
def submit(request: Request, id: int) -> HttpResponse:
    actor, sent = request.user.actor, checked(Submission(request.POST))
    try:
        is_first = working.submit(id, actor, sent["answers"], sent["alerts_shown"] or 0)
    except InvalidAnswers as invalid:
        context = {"errors": invalid.errors.items(), "marks": json.dumps(invalid.errors)}
        return render(request, "work/refusal.html", context, status=422)
    except Rejection as rejection:
        return render(request, "work/refusal.html", {"rejection": rejection}, status=status_of(rejection))
    if not is_first:
        messages.warning(request, "You had submitted this task already. Your first answers stand.")
        return htmx.go_to(reverse("work:start"))
    following = working.next_for(actor) if sent["then"] == "next" else None
    messages.success(request, "Submitted. This is your next task." if following else "Submitted.")
    return htmx.go_to(reverse("work:task", args=[following]) if following else reverse("work:start"))


def progress(request: Request, id: int, alerts_known: int) -> HttpResponse:
    """All but the evidence, which changes only when the handler asks for it."""
    case = open_case(id, request.user.actor)
    arrived = len(case.alerts.items) - alerts_known if case.alerts else 0
    context = about_progress(case) | {"alerts_known": alerts_known, "arrived": max(arrived, 0)}
    return render(request, "work/progress.html", context)


def about_form(case: Case) -> Context:
    try:
        form = case.form if case.is_open else None
    except Rejection as rejection:
        return {"case": case, "form_problem": rejection}
    return {"case": case, "form": form and viewers.filled_form(form, case.form_variables)}


def about_evidence(case: Case) -> Context:
    shown, field = case.alerts.shown if case.alerts else [], evidence.subject_field(case)
    strongest = case.alerts.strongest if case.alerts else None
    return {
        "subject_field": field,
        "alerts_known": len(case.alerts.items) if case.alerts else 0,
        "alert_columns": evidence.columns_of([alert.event for alert in shown], field),
        "activity": evidence.activity_of(case),
        "variables": {name: value for name, value in case.other_variables.items() if name != field},
    } | (about_features(strongest) if strongest else {})


def about_features(alert: Alert) -> Context:
    return {"chosen": alert, "screening": evidence.screening_of(alert)}


def about_progress(case: Case) -> Context:
    story = narration.story_of(case.task.instance)
    return {
        "case": case,
        "version": catalog.current().version(case.task.instance.version_id),
        "mark": story.mark,
        "diagram": viewers.instance_diagram(story),
        "timeline": past.timeline_of(story),
    }
