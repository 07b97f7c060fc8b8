"""`casewright.http`: call a URL on a host that the settings allow."""

import os
from http import HTTPStatus
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import urllib3
from django.conf import settings
from msgspec import Meta, Struct
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from bpmn.errors import Rejection
from bpmn.feel import Variables, from_json, to_json, to_text
from orchestrator.processes.leases import Job
from workers.builtin.inputs import input_of
from workers.handlers import BpmnError

PORTS = {"http": 80, "https": 443}
PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

connections = urllib3.PoolManager(retries=False, maxsize=16)


class Request(Struct, forbid_unknown_fields=True):
    url: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    query: dict[str, Any] = {}
    headers: dict[Annotated[str, Meta(pattern=r"^[\w-]+\Z")], Annotated[str, Meta(pattern=r"^[ -~]*\Z")]] = {}
    body: Any = None
    credential: str | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 30


def call_url(job: Job) -> Variables:
    reply, content, summary = send(input_of(job, "request", Request), job.key)
    is_json = content and "json" in reply.headers.get("Content-Type", "")
    response = {"status": reply.status, "body": from_json(content) if is_json else content.decode(errors="replace")}
    if reply.status >= 300:
        raise BpmnError(f"HTTP_{reply.status}", summary, {"response": response})
    return {"response": response}


def send(request: Request, key: str) -> tuple[urllib3.BaseHTTPResponse, bytes, str]:
    """The reply, its content and its status in words. Raises if another attempt may be answered better."""
    url = allowed(request.url)
    query = "&".join(filter(None, [url.query, urlencode({k: to_text(v) for k, v in request.query.items()})]))
    body = None if request.body is None else to_json(request.body).encode()
    reply = connections.request(
        request.method,
        url._replace(query=query or None).url,
        body=body,
        headers=headers_for(key, request),
        timeout=request.timeout_s,
        redirect=False,
        preload_content=False,
    )
    with reply:
        content = reply.read(settings.LIMITS.variables_bytes + 1)
    settings.LIMITS.check("variables_bytes", len(content), "the size of the reply")
    summary = f"{request.method} to {url.host} was answered with {reply.status}"
    if reply.status >= 500 or reply.status in PASSING:
        raise ConnectionError(summary)
    return reply, content, summary


def allowed(text: str) -> Url:
    try:
        url = parse_url(text)
    except LocationParseError:
        raise Rejection(f"{text!r} is not a URL") from None
    if url.scheme not in PORTS or url.auth:
        raise Rejection("a URL must begin with http:// or https://, and hold no password; name a `credential`")
    place = url.host if url.port in (None, PORTS[url.scheme]) else f"{url.host}:{url.port}"
    if place not in settings.HTTP_HOSTS:
        raise Rejection(f"{place} is not among the hosts that CASEWRIGHT_HTTP_HOSTS allows")
    return url


def headers_for(key: str, request: Request) -> urllib3.HTTPHeaderDict:
    headers = urllib3.HTTPHeaderDict({"Idempotency-Key": key})
    if request.body is not None:
        headers["Content-Type"] = "application/json"
    headers.update(request.headers)
    if "Host" in headers:
        raise Rejection("the header Host follows from the URL")
    if request.credential:
        variable = f"CASEWRIGHT_CREDENTIAL_{request.credential.upper()}"
        # Stripped, or the library would refuse a trailing newline with an error that quotes the secret.
        headers["Authorization"] = " ".join(os.environ.get(variable, "").split())
        if not headers["Authorization"]:
            raise Rejection(f"the credential {request.credential} is not set; put it in {variable}")
    return headers
