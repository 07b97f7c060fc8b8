from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from bpmn.errors import TooLarge
from orchestrator.limits import Limits
from webapp.pages import errors

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = "; ".join(
    [
        "default-src 'self'",
        "img-src 'self' data:",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)


def content_policy(respond: Handler) -> Handler:
    """No inline script or style, and nothing from another host."""

    def handle(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return handle


def upload_limit(respond: Handler) -> Handler:
    """Django limits every body but uploaded files, which it would spool to disk before any view is asked."""

    def handle(request: HttpRequest) -> HttpResponse:
        limits: Limits = settings.LIMITS
        length = request.META.get("CONTENT_LENGTH") or ""
        if request.content_type == "multipart/form-data" and length.isdecimal():
            try:
                limits.check("model_bytes", int(length) - limits.upload_bytes, "this upload")
            except TooLarge as rejection:
                return errors.rejected(request, rejection)
        return respond(request)

    return handle
