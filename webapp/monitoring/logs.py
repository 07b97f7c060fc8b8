"""Log records as JSON or as lines. An exception's message can quote a value, so only its type and stack are kept."""

import json
import logging
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

# What a call may pass in `extra`. Anything else is left out, as libraries put requests and task arguments there.
FIELDS = ("instance", "process_key", "element", "job", "topic", "attempt", "attempts_left", "source")


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(entry_of(record), default=str)


class Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = entry_of(record)
        head = "{} {} {}: {}".format(*(entry.pop(name) for name in ("time", "level", "logger", "message")))
        stack = entry.pop("stack", [])
        fields = "".join(f" {name}={json.dumps(value, default=str)}" for name, value in entry.items())
        return "\n  ".join([head + fields, *stack])


def entry_of(record: logging.LogRecord) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": message_of(record),
    }
    entry |= {name: value for name in FIELDS if (value := getattr(record, name, None)) is not None}
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        entry["route"] = f"/{match.route}"
        entry["ids"] = {name: value for name, value in match.kwargs.items() if isinstance(value, int)}
    if record.exc_info and (error := record.exc_info[1]):
        entry |= {"error": kind_of(error), "stack": list(stack_of(error))}
    return entry


def message_of(record: logging.LogRecord) -> str:
    if record.name.startswith("django.") and hasattr(record, "request"):
        # Django names the path, which can hold a sign-in code or a business key.
        return f"a request was answered with {getattr(record, 'status_code', 'an error')}"
    if record.name.startswith("celery.") and record.exc_info:
        # Celery fills the exception's text, or the whole body of a task, into its templates.
        return str(record.msg).strip().partition("\n")[0]
    message = str(withheld(record.msg))
    if not record.args:
        return message
    return message % (tuple(map(withheld, record.args)) if isinstance(record.args, tuple) else record.args)


def withheld(argument: object) -> object:
    return kind_of(argument) if isinstance(argument, BaseException) else argument


def kind_of(error: BaseException) -> str:
    """Its type, with the code that the database or the system gave it."""
    if type(error).__name__ == "OperationalError" and str(error).startswith("connection failed"):
        # Django's or psycopg's. It has no code, but nothing has been sent yet that it could quote.
        return f"OperationalError ({str(error).splitlines()[0]})"
    origin = error.__cause__ or error
    code = next(filter(None, (getattr(origin, name, None) for name in ("sqlstate", "sqlite_errorname", "errno"))), None)
    return type(error).__name__ + (f" ({code})" if code else "")


def stack_of(error: BaseException | None) -> Iterator[str]:
    """The innermost call first, then likewise for each exception that led to this one."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        if seen:
            yield f"caused by {kind_of(error)}"
        seen.add(id(error))
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            yield f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_qualname}"
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
