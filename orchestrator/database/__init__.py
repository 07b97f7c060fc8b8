"""Transactions, and the few statements that must be cheaper than the ORM, alike on SQLite and PostgreSQL."""

from orchestrator.database.schema import prepare
from orchestrator.database.statements import (
    delete_rows,
    execute,
    insert_rows,
    lock_names,
    query,
    reserve_ids,
    update_rows,
)
from orchestrator.database.transactions import database_name, transactional

__all__ = [
    "database_name",
    "delete_rows",
    "execute",
    "insert_rows",
    "lock_names",
    "prepare",
    "query",
    "reserve_ids",
    "transactional",
    "update_rows",
]
