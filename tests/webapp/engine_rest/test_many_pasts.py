"""Lists that are worked out read many instances at a time, and pass over those that cannot match."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.diagrams import after, message, process
from webapp.engine_rest import jobs, pasts

NAMES = ["plain", 'with "quotes"', "Ærø", "x" * 300 + "end"]


def test_the_queries_for_a_list_of_activities_do_not_grow_with_its_instances(lite):
    def queries():
        with CaptureQueriesContext(connection) as made:
            lite.get("history/activity-instance")
        return len(made)

    lite.started(process("p").user_task("review").end())
    for_one = queries()
    for _ in range(5):
        lite.start("p")

    assert queries() == for_one


def test_lists_go_on_from_one_batch_to_the_next(lite, monkeypatch):
    monkeypatch.setattr(pasts, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(jobs, "ROWS_AT_ONCE", 2)
    inner = process("inner").user_task("review", on_timeout=after("PT1H").end()).end()
    lite.deploy(process("p").call("call", "inner").end(), inner)
    lite.start("p"), lite.start("inner"), lite.start("p")

    waiting = lite.column("activityId", "history/activity-instance", unfinished="true")

    assert [each for each in waiting if each in ("call", "review")] == ["call", "review", "review", "call", "review"]
    assert len(set(lite.column("id", "job"))) == lite.get("job/count")["count"] == 3


@pytest.mark.parametrize("name", NAMES, ids=["plain", "quotes", "letters", "long"])
def test_a_text_is_found_however_it_is_stored(api, name):
    api.deploy(process("p").catch("wait", message("Paid")).end())
    id = {each: api.start("p", who=each) for each in NAMES}[name]

    assert api.column("processInstanceId", "history/variable-instance", variableValue=name) == [id]
    assert api.column("id", "process-instance", variables=f"who_like_%{name[-3:]}") == [id]
    [reached] = api.post("message", messageName="Paid", correlationKeys={"who": {"value": name}}, resultEnabled=True)
    assert reached["execution"]["processInstanceId"] == id
