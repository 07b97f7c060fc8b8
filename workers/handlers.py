"""Job handlers: plain functions, registered by topic."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings

from bpmn.errors import Rejection

F = TypeVar("F", bound=Callable[..., Any])


class BpmnError(Exception):
    """Raise it to take the diagram's error path instead of trying again."""

    def __init__(self, code: str, message: str = "", variables: dict[str, object] | None = None) -> None:
        super().__init__(message or code)
        self.code, self.message, self.variables = code, message, variables or {}


@dataclass(frozen=True)
class Handler:
    topic: str
    function: Callable[..., Any]
    batch: int | None
    keep: Callable[[list[Any], list[Any], list[Any]], None] | None = None
    """For built-in topics: gets the jobs, their results and `apply`'s answers, in the transaction that ends them."""


registry: dict[str, Handler] = {}

ENDED = object()
"""A built-in handler's result for every job of a batch that it has itself ended and counted."""


def handler(topic: str, *, batch: int | None = None) -> Callable[[F], F]:
    """The function takes a `Job` and returns variables; with `batch`, a list of up to that many and one of results."""

    def register(function: F) -> F:
        if topic in registry:
            raise Rejection(f"{function.__qualname__} and {registry[topic].function.__qualname__} both serve {topic}")
        registry[topic] = Handler(topic, function, batch)
        return function

    return register


def load_handlers() -> dict[str, Handler]:
    """Ours, and those in the modules that `CASEWRIGHT_HANDLERS` names, which may lie in the current folder."""
    if settings.HANDLERS and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    for module in ["workers.builtin", *settings.HANDLERS]:
        try:
            import_module(module.strip())
        except ImportError as error:
            raise Rejection(f"cannot import {module}, which CASEWRIGHT_HANDLERS names: {error}") from None
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            place = "" if isinstance(error, SyntaxError) else f" ({last.filename}, line {last.lineno})"
            cause = f"{type(error).__name__}: {error}{place}"
            raise Rejection(f"cannot import {module}, which CASEWRIGHT_HANDLERS names: {cause}") from None
    return registry
