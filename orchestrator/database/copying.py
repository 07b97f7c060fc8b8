"""Backups. One is an SQLite file, whichever database made it, so restoring is also the way to move."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, models, transaction
from django.db.migrations.recorder import MigrationRecorder

from bpmn.errors import Rejection
from orchestrator.database.schema import check_not_newer

FILE = "backup"
# Each installation makes its own of the first two, and a backup should sign nobody in.
LEFT_OUT = ("contenttypes.ContentType", "auth.Permission", "sessions.Session")
ROWS_AT_ONCE = 1000


def back_up(file: Path) -> int:
    """As of one moment, while work goes on. Returns the number of rows."""
    if file.exists():
        raise Rejection(f"{file} exists; name a new file")
    try:
        # Under its own name only once it is whole.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            (draft := Path(folder, file.name)).touch(mode=0o600)
            with attached(draft), snapshot():
                call_command("migrate", database=FILE, verbosity=0, skip_checks=True)
                rows = copy_rows(DEFAULT_DB_ALIAS, FILE)
            draft.rename(file)
    except OSError as error:
        raise Rejection(f"cannot write {file}: {error.strerror}") from None
    return rows


def restore(file: Path) -> int:
    """Into an empty database, all or nothing. A backup from an earlier release is migrated on the way."""
    if used := [model for model in tables() if model._base_manager.exists()]:
        raise Rejection(f"this database is in use (it has rows in {used[0]._meta.db_table}); restore into a new one")
    with tempfile.TemporaryDirectory() as folder, attached(Path(shutil.copyfile(file, Path(folder, "copy")))):
        try:
            applied = MigrationRecorder(connections[FILE]).applied_migrations()
            if not any(app == "orchestrator" for app, _ in applied):
                raise Rejection(f"{file} is not a backup of Casewright")
            check_not_newer(connections[FILE])
            call_command("migrate", database=FILE, verbosity=0, skip_checks=True)
            return copy_rows(FILE, DEFAULT_DB_ALIAS)
        except DatabaseError as error:
            raise Rejection(f"cannot restore {file}, and nothing was changed: {error}") from None


def tables() -> list[type[models.Model]]:
    return [model for model in apps.get_models(include_auto_created=True) if model._meta.label not in LEFT_OUT]


def copy_rows(source: str, target: str) -> int:
    count = 0
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    with transaction.atomic(using=target):
        for model in tables():
            holds_files = any(isinstance(field, models.BinaryField) for field in model._meta.fields)
            size = 1 if holds_files else ROWS_AT_ONCE
            rows = model._base_manager.using(source).iterator(size)
            while batch := list(islice(rows, size)):
                count += len(model._base_manager.using(target).bulk_create(batch))
        with connections[target].cursor() as cursor:
            for statement in connections[target].ops.sequence_reset_sql(no_style(), tables()):
                cursor.execute(statement)
    return count


@contextmanager
def attached(file: Path) -> Iterator[None]:
    settings = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": str(file)}}
    connections.settings[FILE] = connections.configure_settings(settings)[DEFAULT_DB_ALIAS]
    try:
        yield
    finally:
        connections[FILE].close()
        del connections[FILE], connections.settings[FILE]


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that only reads. Django's would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
