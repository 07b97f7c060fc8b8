import time

from django.http import HttpRequest, HttpResponse
from prometheus_client import Counter, Histogram

from webapp.pages.middleware import Handler
from workers.metrics import SECONDS

# Callers choose the method and the path, so neither is a label as it came.
METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})

REQUESTS = Counter("casewright_http_requests", "Requests that this process answered.", ["route", "method", "status"])
REQUEST_SECONDS = Histogram(
    "casewright_http_request_seconds", "Time to answer, with any wait that was asked for.", ["route"], buckets=SECONDS
)


def count_requests(respond: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = respond(request)
        route = f"/{request.resolver_match.route}" if request.resolver_match else "other"
        REQUESTS.labels(route, request.method if request.method in METHODS else "other", response.status_code).inc()
        REQUEST_SECONDS.labels(route).observe(time.perf_counter() - started)
        return response

    return handle
