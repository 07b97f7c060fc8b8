"""Transactions, and the few statements that must be cheaper than the ORM, alike on SQLite and PostgreSQL."""

from orchestrator.database.rows import delete_rows, insert_rows, reserve_ids, update_rows
from orchestrator.database.schema import prepare
from orchestrator.database.statements import change, execute, lock_names, look_up, query, together
from orchestrator.database.transactions import database_name, transactional

__all__ = [
    "change",
    "database_name",
    "delete_rows",
    "execute",
    "insert_rows",
    "lock_names",
    "look_up",
    "prepare",
    "query",
    "reserve_ids",
    "together",
    "transactional",
    "update_rows",
]
