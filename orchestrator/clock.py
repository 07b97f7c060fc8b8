"""The one place that knows the time, so that a test or a scenario can move it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_source: ContextVar[Callable[[], datetime]] = ContextVar("clock", default=lambda: datetime.now(UTC))


def source() -> Callable[[], datetime]:
    return _source.get()


def now() -> datetime:
    return _source.get()()


@contextmanager
def following(source: Callable[[], datetime]) -> Iterator[None]:
    """Take the time from `source`, in this thread."""
    previous = _source.set(source)
    try:
        yield
    finally:
        _source.reset(previous)
