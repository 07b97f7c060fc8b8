"""The waits of suspended instances. Their times are moved aside, so no query for what is due needs to know."""

from collections.abc import Collection

from orchestrator.database import execute

TIMES = {"job": "available_at", "timer": "due"}
TIMELESS = {"task": "ended_at IS NULL", "subscription": "true"}


def freeze(roots: Collection[int]) -> None:
    """Can be done again, for waits that have begun or been retried since."""
    for table, column in TIMES.items():
        change = f"suspended = true, on_resume = coalesce({column}, on_resume), {column} = NULL"
        _update(table, change, f"(NOT suspended OR {column} IS NOT NULL)", roots)
    for table, is_open in TIMELESS.items():
        _update(table, "suspended = true", f"NOT suspended AND {is_open}", roots)


def thaw(roots: Collection[int]) -> None:
    for table, column in TIMES.items():
        _update(
            table, f"suspended = false, {column} = coalesce({column}, on_resume), on_resume = NULL", "suspended", roots
        )
    for table in TIMELESS:
        _update(table, "suspended = false", "suspended", roots)


def _update(table: str, change: str, where: str, roots: Collection[int]) -> None:
    if roots:
        execute(f"UPDATE orchestrator_{table} SET {change} WHERE root_id = ANY(%s) AND {where}", list(roots))
