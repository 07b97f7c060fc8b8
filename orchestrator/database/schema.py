"""Making sure that the database can be used."""

from pathlib import Path

from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from bpmn.errors import Rejection
from orchestrator.database.home import setting_up


def prepare() -> None:
    """Migrate an embedded database. A shared one is only checked: its operator chooses when it changes."""
    try:
        if connection.vendor == "sqlite":
            migrate_embedded()
        elif is_behind():
            raise Rejection("the database is not migrated; run `casewright migrate`")
    except (DatabaseError, OSError) as error:
        raise Rejection(f"cannot use the database {connection.settings_dict['NAME']}: {error}") from error


def migrate_embedded() -> None:
    with setting_up(Path(connection.settings_dict["NAME"]).parent):
        if is_behind():
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode=WAL")
            call_command("migrate", verbosity=0, skip_checks=True)


def is_behind() -> bool:
    check_not_newer(connection)
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_not_newer(database: BaseDatabaseWrapper) -> None:
    loader = MigrationLoader(database)
    if unknown := [
        name for app, name in loader.applied_migrations.keys() - loader.graph.nodes if app == "orchestrator"
    ]:
        raise Rejection(f"this data is from a later release of Casewright (it has the migration {unknown[0]}); upgrade")
