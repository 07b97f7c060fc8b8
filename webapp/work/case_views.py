"""Looking at a case, and following it while its page is open."""

from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import NotFound, Rejection
from orchestrator.cases import evidence, working
from orchestrator.cases.case import Case, Mark, mark_of, open_case, sees_cases
from orchestrator.cases.timeline import Timeline
from orchestrator.processes.alerts import Alert
from webapp.pages import htmx
from webapp.pages.areas import WORK
from webapp.pages.entry import Request, checked, page
from webapp.work import parts
from webapp.work.parts import STAFF, MarkField, Seen


class Polled(Seen):
    mark = MarkField()


@page(WORK.roles)
def task(request: Request, id: int) -> HttpResponse:
    actor = request.user.actor
    case = open_case(id, actor)
    if not sees_cases(actor):
        return render(request, "work/request.html", parts.about_form(case, actor))
    context = parts.about_form(case, actor) | parts.about_dialogs(case)
    return render(request, "work/case.html", context | everything(request, Timeline(case), case.mark))


@page(STAFF)
def latest_evidence(request: Request, id: int) -> HttpResponse:
    timeline, seen = Timeline(open_case(id, request.user.actor)), checked(Seen(request.GET))["seen"]
    return render(request, "work/case/latest.html", everything(request, timeline, seen))


@page(STAFF)
def history(request: Request, id: int) -> HttpResponse:
    return render(request, "work/case/history.html", parts.about_history(Timeline(open_case(id, request.user.actor))))


@page(STAFF)
def reasons(request: Request, id: int, number: int) -> HttpResponse:
    case = open_case(id, request.user.actor)
    context = parts.about_reasons(case, alert_of(case, number)) | {"subject_field": evidence.subject_field(case)}
    return render(request, "work/case/reasons.html", context)


@page(STAFF)
def features(request: Request, id: int, number: int) -> HttpResponse:
    alert = alert_of(open_case(id, request.user.actor), number)
    return render(request, "work/case/features.html", {"screening": evidence.screening_of(alert)})


@page(STAFF)
def news(request: Request, id: int) -> HttpResponse:
    polled = checked(Polled(request.GET))
    if (mark_of(id, request.user.actor) or Mark()) == polled["mark"]:
        return htmx.unchanged()
    try:
        return progress(request, id, polled["seen"])
    except Rejection as rejection:
        return render(request, "work/case/gone.html", {"rejection": rejection, "task": id, "seen": polled["seen"]})


def progress(request: Request, id: int, seen: Mark) -> HttpResponse:
    """The evidence stays as it is if others have added to it: their news waits until the handler asks for it."""
    actor = request.user.actor
    timeline = Timeline(open_case(id, actor))
    if request.method == "POST" and not timeline.news(seen, actor.name):
        return render(request, "work/case/latest.html", everything(request, timeline, seen))
    return render(request, "work/case/progress.html", parts.about_progress(timeline, actor, seen))


def everything(request: Request, timeline: Timeline, seen: Mark) -> parts.Context:
    actor, case = request.user.actor, timeline.case
    working.note_as_seen(case, actor)
    context = parts.about_evidence(timeline, actor) | parts.about_progress(timeline, actor, case.mark)
    return context | {"fresh": timeline.news(seen, actor.name)}


def alert_of(case: Case, number: int) -> Alert:
    alert = case.alerts.numbered(number) if case.alerts else None
    if alert is None:
        raise NotFound(f"this case has no alert {number}")
    return alert
