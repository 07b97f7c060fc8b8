from orchestrator.database import execute, query
from orchestrator.processes.models.unread import Unread
from workers.vacuuming import DEAD_ROWS_MIN, Vacuum


def vacuums_after_ending(count):
    Unread.objects.bulk_create(Unread(roots="[]") for _ in range(count))
    query("SELECT pg_stat_force_next_flush()")
    execute("DELETE FROM orchestrator_unread")
    query("SELECT pg_stat_force_next_flush()")
    Vacuum().clear_queues()
    return query("SELECT pg_stat_get_vacuum_count('orchestrator_unread'::regclass)")[0][0]


def test_a_queue_is_vacuumed_once_many_rows_have_left_it(postgresql):
    assert [vacuums_after_ending(10), vacuums_after_ending(DEAD_ROWS_MIN)] == [0, 1]
