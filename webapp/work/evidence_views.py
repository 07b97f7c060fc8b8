"""Notes, files and the export of a case."""

from django import forms
from django.http import FileResponse, HttpResponse
from django.template.loader import render_to_string

from bpmn.errors import Rejection
from orchestrator.cases import facts, files, notes
from orchestrator.cases.export import export_case, path_of
from orchestrator.cases.timeline import Timeline
from webapp.pages import downloads
from webapp.pages.entry import POST, Request, checked, page
from webapp.work.case_views import progress
from webapp.work.parts import STAFF, Seen

# Without HEAD, which would be recorded as a download.
GET = ("GET",)


class Written(Seen):
    text = forms.CharField(required=False)
    supersedes = forms.IntegerField(required=False)


class Upload(Seen):
    name = forms.CharField()


@page(STAFF, POST)
def add_note(request: Request, id: int) -> HttpResponse:
    sent = checked(Written(request.POST))
    notes.add_note(id, request.user.actor, sent["text"], sent["supersedes"])
    return progress(request, id, sent["seen"])


@page(STAFF, POST)
def upload(request: Request, id: int) -> HttpResponse:
    """The body is the file itself. Django would store all of a form's before its size could be refused."""
    sent, length = checked(Upload(request.GET)), request.headers.get("Content-Length", "")
    if request.content_type != downloads.UNKNOWN or not length.isdecimal():
        raise Rejection(f"send the file as {downloads.UNKNOWN}, with its Content-Length")
    files.check_size(sent["name"], int(length))
    if len(content := request.read()) != int(length):
        raise Rejection("the upload was cut off; try again")
    files.attach(id, request.user.actor, sent["name"], content)
    return progress(request, id, sent["seen"])


@page(STAFF, GET)
def download(request: Request, id: int, file: int, to_preview: bool = False) -> HttpResponse:
    found = files.hand_out(id, request.user.actor, file, to_preview)
    if to_preview and found.media_type:
        return downloads.preview(files.content_of(found), found.name, found.media_type)
    return downloads.download(files.content_of(found), found.name)


@page(STAFF, GET)
def export(request: Request, id: int) -> FileResponse:
    name, packed = export_case(id, request.user.actor, summary_of)
    return downloads.download_file(packed, name)


def summary_of(timeline: Timeline) -> str:
    context = {
        "case": timeline.case,
        "alerts": timeline.case.alerts.all if timeline.case.alerts else list(filter(None, [timeline.case.main_alert])),
        "facts": facts.facts_of(timeline.case),
        "moments": timeline.moments[::-1],
        "files": [(file, path_of(file)) for file in timeline.files],
    }
    return render_to_string("work/case/summary.html", context)
