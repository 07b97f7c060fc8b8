"""What a caller sent, checked. An option that we do not know is refused, unless it asks for nothing."""

from functools import cache
from io import BytesIO
from typing import Annotated, Any, TypeVar

import msgspec
from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, QueryDict

from bpmn.errors import Rejection
from bpmn.feel import from_json

G = TypeVar("G", bound="Given")

Text = Annotated[str, msgspec.Meta(max_length=4000, pattern=r"^[^\x00]*$")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=255, pattern=r"^[^\x00]*$")]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
# Up to a thousand years, which keeps the sum with any present time a date.
Milliseconds = Annotated[int, msgspec.Meta(ge=0, le=32 * 10**12)]
ITEMS_MAX = 1000


class Invalid(Rejection):
    """The request is malformed, or asks for what is not supported."""


class Given(msgspec.Struct, rename="camel", frozen=True):
    """The options of one request. By itself, none."""


def with_length(request: HttpRequest) -> HttpRequest:
    """Django takes a body that comes in chunks for an empty one, which would lose its variables unseen."""
    if "HTTP_TRANSFER_ENCODING" not in request.META:
        return request
    body = request.META["wsgi.input"].read(settings.LIMITS.upload_bytes + 1)
    settings.LIMITS.check("upload_bytes", len(body), "the request's size")
    return WSGIRequest(request.META | {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body))})


def fields_of(request: HttpRequest) -> dict[str, Any]:
    """Those of the query and of the body, together."""
    fields = single_values(request.GET) if request.META.get("QUERY_STRING") else {}
    if request.content_type == "multipart/form-data":
        return fields | single_values(request.POST)
    if not request.body:
        return fields
    try:
        body = from_json(request.body)
    except Rejection as fault:
        raise Invalid(str(fault)) from None
    return {**fields, **(body if type(body) is dict else converted(body, dict[str, Any], "the body"))}


def single_values(query: QueryDict) -> dict[str, Any]:
    if repeated := [name for name, values in query.lists() if len(values) > 1]:
        raise Invalid(f"{repeated[0][:80]!r} is given twice; a list is written with commas")
    return query.dict()


def read(fields: dict[str, Any], shape: type[G]) -> G:
    known = names_in(shape)
    for name in fields.keys() - known:
        refuse_unless_empty(name, fields[name])
    # Clients send keys and ids as numbers too.
    kept = {
        name: str(value) if type(value) is int and name.endswith(("Id", "Key")) else value
        for name, value in fields.items()
        if value is not None
    }
    given: G = converted(kept, shape, "the request")
    return given


@cache
def names_in(shape: type[Given]) -> frozenset[str]:
    return frozenset(field.encode_name for field in msgspec.structs.fields(shape))


def is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


def refuse_unless_empty(name: str, value: object) -> None:
    if not (is_empty(value) or value is False or value in ("false", "False")):
        raise Invalid(f"{name[:80]!r} is not supported here; leave it out")


def converted(value: object, kind: Any, what: str) -> Any:
    """As in a query, numbers and truth values may be written as text."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, OverflowError) as fault:
        raise Invalid(f"{what} is not valid: {fault}") from None


def listed(value: object, what: str) -> list[Any]:
    """From a list, or from a text with commas."""
    items = value.split(",") if isinstance(value, str) else value
    return list(converted(items, Annotated[list[Any], msgspec.Meta(max_length=ITEMS_MAX)], what))
