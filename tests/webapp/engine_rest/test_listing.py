from dataclasses import replace

from tests.support.diagrams import process
from webapp.engine_rest import listing

REVIEW = process("p").user_task("review").end()


def keys(api, **query):
    return api.column("businessKey", "process-instance", **query)


def test_like_minds_case_and_escapes_on_each_database(api):
    api.deploy(REVIEW)
    for key in ("ab", "Ab", "a%", "a*", "a\\"):
        api.start("p", key)

    assert keys(api, businessKeyLike="a_") == ["ab", "a%", "a*", "a\\"]
    assert [keys(api, businessKeyLike=like) for like in ("%\\%", "a*", "a\\")] == [["a%"], ["a*"], ["a\\"]]


def test_get_and_post_filter_sort_page_and_count_alike(api):
    api.deploy(REVIEW)
    for n, key in enumerate("cadb"):
        api.start("p", key, n=n, my_name=key)
    sorting = [{"sortBy": "businessKey", "sortOrder": "desc"}]
    query = {"variables": [{"name": "n", "operator": "gteq", "value": 1}], "sorting": sorting, "orQueries": []}

    posted = api.post("process-instance", **query, firstResult=1, maxResults=5)

    assert [row["businessKey"] for row in posted] == ["b", "a"]
    assert api.post("process-instance/count", **query, maxResults=1) == {"count": 3}
    assert keys(api, variables="my_name_neq_c", **sorting[0], firstResult=1) == ["b", "a"]
    assert keys(api, maxResults=0) == keys(api, firstResult=9) == keys(api, suspended="true") == []
    assert len(keys(api, suspended="false", withoutTenantId="true", tenantIdIn="")) == 4
    assert api.get("task/count", processInstanceBusinessKeyIn="a,b", processVariables="my_name_like_b%")["count"] == 1


def test_what_is_not_supported_is_refused_by_name(lite):
    lite.deploy(REVIEW)

    assert "tenantIdIn" in lite.get("task", 400, tenantIdIn="acme")["message"]
    assert "orQueries" in lite.post("task/count", 400, orQueries=[{"name": "a"}])["message"]
    assert "followUp" in lite.get("task", 400, sortBy="followUp", sortOrder="asc")["message"]
    assert "caseInstanceId" in lite.post("process-definition/key/p/start", 400, caseInstanceId="1")["message"]
    lite.get("task", 400, sortBy="id")
    lite.get("task", 400, assignee=["a", "b"])
    lite.get("case-instance", 404)
    assert lite.get("process-instance/") == []


def test_a_list_past_the_limits_must_be_paged(lite, settings, monkeypatch):
    settings.LIMITS = replace(settings.LIMITS, request_items=2)
    lite.deploy(REVIEW)
    for _ in range(3):
        lite.start("p", text="x" * 1000)

    assert "maxResults" in lite.get("task", 413)["message"]
    assert len(lite.get("task", firstResult=1)) == 2
    monkeypatch.setattr(listing, "ANSWER_BYTES_MAX", 2000)
    lite.get("history/variable-instance", 413, maxResults=2)
    assert len(lite.get("history/variable-instance", maxResults=1)) == 1


def test_a_filter_on_empty_text_is_not_dropped(lite):
    lite.started(REVIEW, "A-1")

    assert lite.get("task", processInstanceId="") == lite.get("task", assignee="") == keys(lite, businessKey="") == []
    assert len(lite.post("task", processInstanceIdIn=[], assignee=None, sortBy="", processVariables="")) == 1


def test_a_tasks_name_is_matched_in_any_case(api):
    api.started(process("p").user_task("review", name="Überprüfe Invoice"))

    def count(**query):
        return api.get("task/count", **query)["count"]

    assert count(name="Überprüfe invoice") == count(nameLike="%INVOICE") == count(nameLike="Über%") == 1
    assert count(nameNotEqual="Überprüfe invoice") == count(nameNotLike="%invoice") == count(name="%invoice") == 0
