from orchestrator.database import look_up, query


def test_postgresql_compiles_no_query_even_after_one_has_been_prepared(postgresql):
    look_up("SELECT id FROM orchestrator_instance WHERE id = %s", 1)

    assert query("SHOW jit") == [("off",)]
