"""Filling a PostgreSQL database by SQL, with copies of instances that really ran."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import django
from django.core.management import call_command
from django.db import connection, models

from orchestrator.database import execute, query
from tests.support import servers
from tests.support.databases import using_url

INDEXES = """SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
             WHERE indrelid = %s::regclass AND NOT indisunique"""
TALLIES = "INSERT INTO orchestrator_tally (measure, version_id, span_min, slot, key, count, total_ms, longest_ms)"


@contextmanager
def scratch_postgresql() -> Iterator[None]:
    """Sets Django up, so a process can do this once."""
    with TemporaryDirectory() as home, servers.postgresql_server() as server:
        os.environ.update(CASEWRIGHT_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="webapp.settings")
        django.setup()
        with using_url(f"{server}/postgres"):
            call_command("migrate", verbosity=0)
            yield


def multiply(times: int, hours_apart: int = 0, only: str | None = None, with_log: bool = False) -> None:
    """Leaves `times` as many instances, with all their rows and counts. Each set of copies is later than the last.

    With `only`, just the root instances of that process are copied, which must call no others. `with_log` copies
    the events too, and needs whole days between the sets.
    """
    from orchestrator.events.models import Event, Key
    from orchestrator.processes.models import Instance
    from orchestrator.reports.following import catch_up
    from orchestrator.retention.deleting import dependants

    catch_up()
    originals = Instance.objects.filter(process=only) if only else Instance.objects.all()
    ids = list(originals.values_list("id", flat=True))
    sources = {Instance: "id = ANY(%s)"} | {each.model: each.where() for each in reversed(dependants())}
    sources |= dict.fromkeys([Event, Key] if with_log else [], "%s::bigint[] IS NOT NULL")
    strides = {
        model: query(f"SELECT coalesce(max({model._meta.pk.column}), 0) FROM {table(model)}")[0][0]
        for model in sources
        if has_id(model)
    }
    execute("SET maintenance_work_mem = '256MB'")
    for model, where in sources.items():
        execute(f"CREATE TEMP TABLE original_{table(model)} AS SELECT * FROM {table(model)} WHERE {where}", ids)
    for model in sources:
        copy_rows(model, times, hours_apart, strides)
    if with_log:
        for follower in ("log", "counting"):
            execute(f"UPDATE orchestrator_{follower} SET position = %s", strides[Event] * times)
    copy_tallies(times, hours_apart, list(set(originals.values_list("version", flat=True))))
    execute("RESET maintenance_work_mem")
    execute("VACUUM ANALYZE")


def table(model: type[models.Model]) -> str:
    return model._meta.db_table


def has_id(model: type[models.Model]) -> bool:
    return isinstance(model._meta.pk, models.AutoField) or model.__name__ == "Score"


def copy_rows(model: type[models.Model], times: int, hours_apart: int, strides: dict[Any, int]) -> None:
    columns = model._meta.concrete_fields
    values = ", ".join(copied(model, column, hours_apart, strides) for column in columns)
    # Building an index afterwards is quicker than growing it.
    indexes = query(INDEXES, table(model))
    for name, _ in indexes:
        execute(f"DROP INDEX {name}")
    execute(
        f"""INSERT INTO {table(model)} ({", ".join(connection.ops.quote_name(str(c.column)) for c in columns)})
            SELECT copy.* FROM generate_series(1::bigint, {times - 1}) n,
            LATERAL (SELECT {values} FROM original_{table(model)} OFFSET 0) copy"""
    )
    for _, definition in indexes:
        execute(definition)
    execute(f"DROP TABLE original_{table(model)}")
    if strides.get(model):
        # A score has the id of its job.
        numbered = "orchestrator_job" if model.__name__ == "Score" else table(model)
        sql = "SELECT setval(s, greatest(nextval(s), %s)) FROM pg_get_serial_sequence(%s, %s) s"
        query(sql, strides[model] * times, numbered, model._meta.pk.column)


def copied(model: type[models.Model], column: Any, hours_apart: int, strides: dict[Any, int]) -> str:
    """The SQL for a column of the nth copy."""
    name = connection.ops.quote_name(column.column)
    of = {"last_step": "Step", "event": "Event", "position": "Event"}.get(column.name)
    if stride := next((stride for each, stride in strides.items() if each.__name__ == of), None):
        return f"{name} + n * {stride}"
    if stride := strides.get(column.related_model if column.is_relation else column.primary_key and model):
        return f"{name} + n * {stride}"
    if isinstance(column, models.DateTimeField):
        return f"{name} + n * interval '{hours_apart} hours'"
    if column.name in ("started_ms", "ended_ms", "since_ms"):
        return f"{name} + n * {hours_apart * 3_600_000}"
    if shift := {"time_us": hours_apart * 3_600_000_000, "day": hours_apart // 24}.get(column.name):
        return f"{name} + n * {shift}"
    if column.name in ("business_key", "start_key", "request_id", "message_id", "event_id", "key"):
        return f"{name} || '-' || n"
    return name


def copy_tallies(times: int, hours_apart: int, versions: list[int]) -> None:
    """The longer spans are added up afresh from the hours."""
    from orchestrator.reports.periods import HOUR, SPANS

    execute("CREATE TEMP TABLE original AS SELECT * FROM orchestrator_tally WHERE version_id = ANY(%s)", versions)
    execute("DELETE FROM orchestrator_tally WHERE version_id = ANY(%s)", versions)
    for span in (1, *SPANS):
        source = min(span, HOUR)
        execute(
            f"""{TALLIES} SELECT measure, version_id, {span}, (slot * {source} + n * {hours_apart * HOUR}) / {span},
                key, sum(count), sum(total_ms), max(longest_ms) FROM original, generate_series(0, {times - 1}) n
                WHERE span_min = {source} GROUP BY 1, 2, 4, 5"""
        )
    execute("DROP TABLE original")
