"""The WSGI application. The APIs know no cookies or files, so their calls go past the middleware for those."""

import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.db import reset_queries

from webapp.connections import kept_connection

APIS = ("/api/", "/engine-rest/")
FOR_BROWSERS = ("whitenoise.", "django.contrib.", "django.middleware.csrf.")


def handler_for_calls() -> WSGIHandler:
    """Django reads a handler's middleware from the settings, once."""
    every = settings.MIDDLEWARE
    settings.MIDDLEWARE = [name for name in every if not name.startswith(FOR_BROWSERS)]
    try:
        return WSGIHandler()
    finally:
        settings.MIDDLEWARE = every


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    response: Any
    if environ["PATH_INFO"].startswith(APIS):
        with kept_connection():
            response = calls(environ, start_response)
    else:
        response = pages(environ, start_response)
    if getattr(response, "streaming", True):
        return response  # type: ignore[no-any-return]
    # Granian sends a list at once, and anything else piece by piece.
    content = response.content
    response.close()
    return [content]


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
pages, calls = get_wsgi_application(), handler_for_calls()
# Only DEBUG logs queries, and to clear that log costs each request a look at every connection.
request_started.disconnect(reset_queries)
