"""What a browser is shown when its request fails."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from bpmn.errors import Rejection
from webapp.pages import htmx
from webapp.pages.formats import sentence
from webapp.statuses import status_of

TITLES = {403: "Not allowed", 404: "Not found", 409: "Someone got there first", 413: "Too large", 500: "Our mistake"}


def answer(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """A page of its own, or for htmx a notice on the page that asked."""
    if htmx.is_asking(request):
        notice = render_to_string("pages/notice.html", {"message": message, "tone": "error"})
        return HttpResponse(notice, status=status, headers={"HX-Retarget": "#notices", "HX-Reswap": "innerHTML"})
    context = {"status": status, "title": TITLES.get(status, "That did not work"), "message": message}
    # The navigation needs the database, which may be what has failed.
    html = render_to_string("pages/error.html", context, None if status == 500 else request)
    return HttpResponse(html, status=status)


def rejected(request: HttpRequest, rejection: Rejection) -> HttpResponse:
    return answer(request, status_of(rejection), sentence(str(rejection)))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request was too large or malformed, or was sent to another host than CASEWRIGHT_PUBLIC_URL names."
    return answer(request, 400, message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer(request, 403, "You may not open this page.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return answer(request, 403, "This form has expired, or came from another site. Load the page again, then resend.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return answer(request, 500, "Something failed on the server, and its log says what. Try again in a moment.")
