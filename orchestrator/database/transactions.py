"""Transactions that a caller never sees fail for a lock."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from itertools import count
from threading import RLock
from typing import ParamSpec, TypeVar

from django.db import DataError, InterfaceError, OperationalError, transaction

from orchestrator.database.statements import database

P = ParamSpec("P")
T = TypeVar("T")

DEADLOCK = "40P01"
PROGRAM_LIMIT_EXCEEDED = "54000"
DEADLOCK_RETRIES_MAX = 20
# PostgreSQL's classes for a lost connection, a lack of resources, a shutdown and a failing disk; then SQLite's like.
OUTAGES = ("08", "53", "57", "58", "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")

commit_listeners: list[Callable[[], None]] = []

# SQLite makes a second writer sleep and poll. Threads of one process can queue instead.
_writer_turns: dict[str, RLock] = defaultdict(RLock)


def database_name() -> str:
    """Part of the key of whatever is cached about the database: one process may use several."""
    return str(database().settings_dict["NAME"])


def is_deadlock(error: Exception) -> bool:
    return getattr(error.__cause__, "sqlstate", None) == DEADLOCK


def is_outage(error: Exception) -> bool:
    """The database cannot be reached or cannot work now, whatever it is asked. A failure to connect has no code."""
    code = getattr(error.__cause__, "sqlstate", None) or getattr(error.__cause__, "sqlite_errorname", None)
    return isinstance(error, OperationalError | InterfaceError) and (code is None or code.startswith(OUTAGES))


def is_fault_of_data(error: Exception) -> bool:
    """The database refused a value, and would take the transaction without it."""
    too_large = getattr(error.__cause__, "sqlstate", None) == PROGRAM_LIMIT_EXCEEDED
    return too_large or isinstance(error, DataError | UnicodeError | OverflowError)


def transactional(function: Callable[P, T]) -> Callable[P, T]:
    """All or nothing. The outermost such function runs again after a deadlock, so it must touch only the database."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        connection = database()
        outermost = not connection.in_atomic_block
        turn = _writer_turns[database_name()] if connection.vendor == "sqlite" else nullcontext()
        retries = count(1)
        while True:
            try:
                with turn, transaction.atomic():
                    result = function(*args, **kwargs)
                for listener in commit_listeners if outermost else ():
                    listener()
                return result
            except OperationalError as error:
                if not (outermost and is_deadlock(error)) or next(retries) > DEADLOCK_RETRIES_MAX:
                    raise

    return run
