import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer

from bpmn.errors import Rejection
from bpmn.feel import from_json, to_json
from orchestrator.database.transactions import is_outage
from orchestrator.documents.rights import READERS, WRITERS
from orchestrator.people.actors import Actor, Role
from orchestrator.streams.backlog import RETRY_AFTER_S, Overloaded
from webapp.api import documents, events, measures, processes, receipts, rules, scoring, training
from webapp.statuses import status_of
from webapp.tokens import caller

logger = logging.getLogger(__name__)


class Token(HttpBearer):
    def __init__(self, *roles: Role) -> None:
        super().__init__()
        self.roles = roles

    def __call__(self, request: HttpRequest) -> Actor | None:
        """The role is checked here, before a body is parsed or anything is read or locked."""
        if actor := caller(request):
            actor.require(*self.roles)
        return actor

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return self(request)


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return from_json(request.body)


class ExactRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return to_json(data)


api = NinjaAPI(
    title="Casewright",
    auth=Token(Role.SERVICE),
    parser=ExactParser(),
    renderer=ExactRenderer(),
    openapi_url=None,
    urls_namespace="api",
)
api.add_router("", events.router)
api.add_router("", processes.router)
analysts = Token(Role.SERVICE, Role.DESIGNER)
api.add_router("", rules.router, auth=analysts)
api.add_router("", scoring.router, auth=analysts)
api.add_router("", training.router, auth=analysts)
api.add_router("", receipts.router, auth=analysts)
api.add_router("", measures.router, auth=analysts)
api.add_router("", documents.reading, auth=Token(*READERS))
api.add_router("", documents.writing, auth=Token(*WRITERS))


@api.get("/openapi.json", include_in_schema=False, auth=analysts)
def openapi(request: HttpRequest) -> JsonResponse:
    return JsonResponse(api.get_openapi_schema())


def refusal(request: HttpRequest, status: int, error: object) -> HttpResponse:
    return api.create_response(request, {"error": str(error)}, status=status)


@api.exception_handler(Rejection)
def rejected(request: HttpRequest, error: Any) -> HttpResponse:
    return refusal(request, status_of(error), error)


@api.exception_handler(Overloaded)
def overloaded(request: HttpRequest, error: Any) -> HttpResponse:
    response = refusal(request, 429, error)
    response["Retry-After"] = RETRY_AFTER_S
    return response


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: Any) -> HttpResponse:
    response = refusal(request, 401, "send `Authorization: Bearer TOKEN`; `casewright token` makes one")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: Any) -> HttpResponse:
    return refusal(request, 400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors[:10]))


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: Any) -> HttpResponse:
    return refusal(request, 413, "the request's size is past the limit (CASEWRIGHT_LIMIT_UPLOAD_BYTES)")


@api.exception_handler(SuspiciousOperation)
def malformed(request: HttpRequest, error: Any) -> HttpResponse:
    return refusal(request, 400, error)


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    return refusal(request, error.status_code, error.__cause__ or error)


@api.exception_handler(Exception)
def crashed(request: HttpRequest, error: Any) -> HttpResponse:
    if is_outage(error):
        raise error
    logger.error("a request crashed", exc_info=error, extra={"request": request})
    return refusal(request, 500, "something failed on the server, and its log says where")


@csrf_exempt
def elsewhere(request: HttpRequest, rest: str = "") -> HttpResponse:
    return refusal(request, 404, "there is nothing at this address; /api/openapi.json lists the calls")


def naming_methods(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja refuses a wrong method in plain text, and has no hook for it."""

    @wraps(view)
    def answering(request: HttpRequest, **parts: str) -> HttpResponse:
        response = view(request, **parts)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = refusal(request, 405, f"only {allowed} is supported here")
            response["Allow"] = allowed
        return response

    return answering


calls: Any = api.urls
for call in calls[0]:
    call.callback = naming_methods(call.callback)
urlpatterns = [path("", elsewhere), path("", calls), path("<path:rest>", elsewhere)]
