"""Python for rule files: functions for their FEEL, data providers and feed readers. They are found like handlers."""

from collections.abc import Callable
from typing import Any, TypeVar

from bpmn.errors import Rejection
from orchestrator.examples.stock_simulator import read_quote
from workers.builtin.geocoder import geocode
from workers.handlers import load_handlers

F = TypeVar("F", bound=Callable[..., Any])
Registry = dict[str, Callable[..., Any]]

BUILT_IN_PROVIDERS: Registry = {"geocoder": geocode}
BUILT_IN_READERS: Registry = {"stock_ticks": read_quote}

_functions: Registry = {}
_providers: Registry = {}
_readers: Registry = {}


def function(name: str) -> Callable[[F], F]:
    """It takes and returns FEEL values, and must give the same result each time."""
    return registering(_functions, name)


def provider(name: str) -> Callable[[F], F]:
    """It takes an event's fields and returns those of the reply, or None. It may replace a built-in one."""
    return registering(_providers, name)


def feed_reader(name: str) -> Callable[[F], F]:
    """It takes a raw record, and returns an event, several, or None. It may replace a built-in one."""
    return registering(_readers, name)


def registering(registry: Registry, name: str) -> Callable[[F], F]:
    if not isinstance(name, str):
        raise Rejection('give it the name that rule files know it by, as in @function("risk_of")')

    def register(python: F) -> F:
        if name in registry:
            raise Rejection(f"{python.__qualname__} and {registry[name].__qualname__} are both registered as {name}")
        registry[name] = python
        return python

    return register


def load_functions() -> Registry:
    load_handlers()
    return _functions


def load_providers() -> Registry:
    load_handlers()
    return BUILT_IN_PROVIDERS | _providers


def load_readers() -> Registry:
    load_handlers()
    return BUILT_IN_READERS | _readers


def unregistered(kind: str, name: str) -> str:
    how = f'add @{kind}("{name}") to a module that CASEWRIGHT_HANDLERS names'
    return f"the {kind} `{name}` is not registered; {how}"
