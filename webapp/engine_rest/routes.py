"""From a request to a view, and from its result or its rejection to an answer."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeVar

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.multipartparser import MultiPartParserError
from django.urls import URLPattern, URLResolver, include, path, resolve
from django.views.decorators.csrf import csrf_exempt

from bpmn.errors import Conflict, Forbidden, InvalidFiles, NotFound, Rejection, TooLarge
from bpmn.feel.exchange import encode_json
from orchestrator.database.transactions import is_outage
from orchestrator.people.actors import Actor, Role
from orchestrator.streams.backlog import RETRY_AFTER_S, Overloaded
from webapp.engine_rest import ids
from webapp.engine_rest.reading import Given, Invalid, fields_of, read, with_length
from webapp.tokens import caller

logger = logging.getLogger(__name__)

View = TypeVar("View", bound=Callable[..., Any])
Json = dict[str, Any]

SERVICES = (Role.SERVICE,)
DESIGNERS = (Role.DESIGNER, Role.SERVICE)
TASK_WORKERS = (Role.HANDLER, Role.LEAD, Role.PARTY, Role.SERVICE)
BUSIEST = ("external-task/<id>/complete", "process-definition/key/<key>/start")

# Exactly this: with a charset, the JavaScript client leaves the body unparsed.
JSON = "application/json"
PARSE_ERROR = "ENGINE-09005 Could not parse BPMN process."


class AlreadyClaimed(Conflict):
    pass


REFUSALS = {
    Invalid: (400, "InvalidRequestException"),
    Forbidden: (403, "AuthorizationException"),
    NotFound: (404, "RestException"),
    AlreadyClaimed: (409, "TaskAlreadyClaimedException"),
    TooLarge: (413, "InvalidRequestException"),
    Rejection: (400, "RestException"),
}


@dataclass(frozen=True)
class Endpoint:
    view: Callable[..., Any]
    roles: tuple[Role, ...]
    wants: dict[str, Any]
    """The view's parameters, with their types."""

    def call(self, request: HttpRequest, actor: Actor, parts: dict[str, str]) -> object:
        actor.require(*self.roles)
        if "\0" in request.path:
            raise NotFound("no id or name holds a NUL")
        request = with_length(request)
        fields, shape = fields_of(request), self.wants.get("given", Given)
        if request.content_type == "multipart/form-data" and request.FILES and "files" not in self.wants:
            raise Invalid("this takes JSON, not files")
        offered = {"request": request, "actor": actor, "given": fields if shape == Json else read(fields, shape)}
        offered |= {name: ids.existing(part) if self.wants[name] is int else part for name, part in parts.items()}
        if "files" in self.wants:
            offered["files"] = [file for _, files in request.FILES.lists() for file in files]
        return self.view(**{name: value for name, value in offered.items() if name in self.wants})


ENDPOINTS: dict[str, dict[str, Endpoint]] = defaultdict(dict)


def route(*addresses: str, roles: tuple[Role, ...] = SERVICES) -> Callable[[View], View]:
    """Serve a view at addresses such as "GET task/<id>".

    It gets what its parameters name: the path's parts, `actor`, `request`, uploaded `files`, and `given`, which is
    the query and the body, read as its type. It returns JSON, a response, or None for a 204.
    """

    def register(view: View) -> View:
        wants = {name: parameter.annotation for name, parameter in signature(view).parameters.items()}
        for address in addresses:
            method, pattern = address.split()
            ENDPOINTS[pattern][method] = Endpoint(view, roles, wants)
        return view

    return register


def patterns() -> list[URLPattern | URLResolver]:
    """Grouped by their first part, so that few are tried; `task/count` comes before `task/<id>`."""
    groups: dict[str, list[URLPattern]] = defaultdict(list)
    for pattern in sorted(ENDPOINTS, key=lambda pattern: (pattern not in BUSIEST, pattern.replace("<", "~"))):
        first = "".join(pattern.partition("/")[:2])
        groups[first].append(path(pattern.removeprefix(first), serve, {"pattern": pattern}))
    return [*(path(first, include(group)) for first, group in groups.items()), path("<path:rest>", elsewhere)]


@csrf_exempt
def serve(request: HttpRequest, pattern: str, **parts: str) -> HttpResponseBase:
    actor, methods = caller(request), ENDPOINTS.get(pattern, {})
    if actor is None:
        message = "send `Authorization: Bearer TOKEN`, or Basic with the token as password"
        return refusal(401, "AuthenticationException", message, {"WWW-Authenticate": "Bearer"})
    if not methods:
        return refusal(404, "NotFoundException", "this part of Camunda's API is not supported")
    if request.method not in methods:
        allowed = ", ".join(methods)
        return refusal(405, "NotAllowedException", f"only {allowed} is supported here", {"Allow": allowed})
    try:
        result = methods[request.method].call(request, actor, parts)
    except Exception as error:
        return answer_to(error, request)
    if isinstance(result, HttpResponseBase):
        return result
    return no_content() if result is None else json_response(result)


@csrf_exempt
def elsewhere(request: HttpRequest, rest: str) -> HttpResponseBase:
    if rest.endswith("/") and rest.strip("/"):
        match = resolve(request.path_info.rstrip("/"))
        response: HttpResponseBase = match.func(request, **match.kwargs)
        return response
    return serve(request, "")


def answer_to(error: Exception, request: HttpRequest) -> HttpResponse:
    match error:
        case InvalidFiles():
            return json_response(parse_exception(error), 400)
        case NotFound() if request.method == "GET":
            return refusal(404, "InvalidRequestException", error)
        case Overloaded():
            return refusal(429, "RestException", error, {"Retry-After": str(RETRY_AFTER_S)})
        case Rejection():
            return refusal(*next(answer for kind, answer in REFUSALS.items() if isinstance(error, kind)), error)
        case RequestDataTooBig():
            return refusal(*REFUSALS[TooLarge], "the request's size is past the limit (CASEWRIGHT_LIMIT_UPLOAD_BYTES)")
        case SuspiciousOperation() | MultiPartParserError():
            return refusal(*REFUSALS[Invalid], error)
    if is_outage(error):
        raise error
    logger.error("a request crashed", exc_info=error, extra={"request": request})
    return refusal(500, "ProcessEngineException", "something failed on the server, and its log says what")


def parse_exception(invalid: InvalidFiles) -> Json:
    details: Json = defaultdict(lambda: {"errors": [], "warnings": []})
    for finding in invalid.findings:
        place = {"line": finding.line or 0, "column": 0, "mainElementId": finding.element}
        elements = [finding.element] if finding.element else []
        details[finding.file]["errors"].append({"message": finding.message, **place, "elementIds": elements})
    # Camunda's Modeler knows a fault in a diagram by this prefix.
    return {"type": "ParseException", "message": f"{PARSE_ERROR}\n{invalid}", "code": 0, "details": dict(details)}


def refusal(status: int, kind: str, message: object, headers: dict[str, str] | None = None) -> HttpResponse:
    return json_response({"type": kind, "message": str(message), "code": 0}, status, headers)


def no_content() -> HttpResponse:
    """With no Content-Type, or the JavaScript client would try to parse the body."""
    response = HttpResponse(status=204)
    del response["Content-Type"]
    return response


def json_response(result: object, status: int = 200, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(encode_json(result), status=status, content_type=JSON, headers=headers)
