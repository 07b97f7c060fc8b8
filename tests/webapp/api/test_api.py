import base64

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from orchestrator.events.models import Event
from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.diagrams import message, process
from tests.support.instances import deploy
from tests.support.transactions import transaction
from workers import drain


@pytest.fixture
def post(rig, client):
    rig.deploy("card_fraud")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('robot', ['service']))}"
    return lambda path, body, **options: client.post(f"/api/{path}", body, "application/json", **options)


def test_an_event_is_logged_and_starts_its_process(post, rig):
    reply = post("events", transaction(7, 0.1, shop={"name": "<b>"}))

    assert (reply.status_code, reply.json()) == (200, {"id": "7", "position": 1, "repeated": False})
    event = rig.runs("card_fraud")[0].variables["event"]
    assert (str(event["amount"]), event["shop"]) == ("0.1", {"name": "<b>"})


def test_waiting_gives_the_verdict_or_says_that_it_is_still_running(post):
    early = post("events?wait=true&timeout=0", transaction("t"))
    drain()
    late = post("events?wait=true", transaction("t"))

    assert (early.status_code, early.json()["state"]) == (202, "running")
    assert (late.status_code, late.json()["repeated"], late.json()["ended_at"]) == (200, True, "Approved")
    assert late.json()["variables"]["decision"] == "approve"


def test_in_a_list_a_bad_event_is_named_and_the_others_are_logged(post):
    reply = post("events", [transaction("a"), transaction("b", "much"), 5, transaction("a", 41), transaction("c")])

    first, mistyped, no_object, changed, last = reply.json()
    assert (reply.status_code, first["position"], last["position"], Event.objects.count()) == (400, 1, 2, 2)
    assert ("amount" in mistyped["error"], "object" in no_object["error"], "differs" in changed["error"]) == (True,) * 3


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("events", "{oops", 400, "not valid JSON"),
        ("events", "[" * 500 + "]" * 500, 400, "nested"),
        ("events", "", 400, "body"),
        ("events", [{}] * 10_001, 413, "CASEWRIGHT_LIMIT_REQUEST_ITEMS"),
        ("events", transaction("big", note="x" * 2**20), 413, "CASEWRIGHT_LIMIT_EVENT_BYTES"),
        ("events", transaction("huge", note="x" * 21 * 2**20), 413, "CASEWRIGHT_LIMIT_UPLOAD_BYTES"),
        ("events?" + "a=1&" * 2000, transaction("t"), 400, "parameters"),
        ("events?wait=soon", transaction("t"), 400, "wait"),
        ("instances", {"process": "nothing"}, 404, "no process 'nothing'"),
        ("instances", {"process": "card_fraud", "businessKey": "k"}, 400, "businessKey"),
        ("messages", {"name": "a\0", "key": "b\0", "id": "c\0"}, 400, "NUL"),
        ("messages", {"name": "m", "time_to_live": "soon"}, 400, "time_to_live"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_caller_s_mistake_is_refused_with_its_cause(post, path, body, status, reason):
    reply = post(path, body)

    assert (reply.status_code, reason in reply.json()["error"]) == (status, True), reply.json()


def test_only_a_service_or_an_admin_may_post(post):
    handler, admin = (issue_token(ensure_user(role, [role])) for role in ("handler", "admin"))
    basic = base64.b64encode(f"anyone:{admin}".encode()).decode()

    def status(authorization, path="events", body=transaction("t")):  # noqa: B008
        return post(path, body, HTTP_AUTHORIZATION=authorization).status_code

    assert [status(each) for each in ("", "Bearer no", "Basic !", f"Bearer {handler}")] == [401, 401, 401, 403]
    assert status(f"Bearer {handler}", "messages", {"name": "m"}) == 403
    assert status(f"Basic {basic}") == 200


@pytest.mark.parametrize("role", ["handler", "party"])
@pytest.mark.parametrize("path", ["events", "messages", "instances"])
def test_a_wrong_role_is_refused_before_anything_is_parsed_read_or_locked(sqlite, client, role, path):
    headers = {"Authorization": f"Bearer {issue_token(ensure_user('ann', [role]))}"}

    with CaptureQueriesContext(connection) as queries:
        reply = client.post(f"/api/{path}", "{oops", "application/json", headers=headers)

    assert reply.status_code == 403
    assert [query["sql"].split(" FROM ")[1].split()[0] for query in queries] == ["orchestrator_token"]


def test_starts_and_messages_can_be_sent_again_and_waited_for(post, rig, client):
    deploy(rig, process("order").catch("paid", message("Paid")).end("done", name="Done"))
    early = {"name": "Paid", "key": 42, "id": "m", "variables": {"sum": 0.7}, "time_to_live": "PT2H"}
    starts = [{"process": "order", "business_key": key, "id": key} for key in ("42", "43", "42")]

    assert post("messages", early).json()["instance"] is None
    rig.advance(minutes=90)
    paid, unpaid, again = post("instances?wait=true", starts).json()

    assert (paid["ended_at"], paid["variables"], unpaid["state"]) == ("Done", {"sum": 0.7}, "waiting")
    assert (again["instance"], again["repeated"]) == (paid["instance"], True)
    assert post("messages", early).json() == {"instance": paid["instance"], "started": False, "repeated": True}
    assert client.get(f"/api/instances/{unpaid['instance']}").json()["state"] == "waiting"
    assert client.get("/api/instances/999").status_code == 404


def test_the_api_describes_itself(post, client):
    assert {"/api/events", "/api/messages", "/api/instances"} <= client.get("/api/openapi.json").json()["paths"].keys()


@pytest.mark.parametrize(
    ("method", "path", "status", "reason"),
    [("GET", "events", 405, "POST"), ("POST", "event", 404, "openapi.json"), ("POST", "", 404, "openapi.json")],
)
def test_a_wrong_method_or_path_is_answered_in_json(sqlite, method, path, status, reason):
    reply = Client(enforce_csrf_checks=True).generic(method, f"/api/{path}")

    assert (reply.status_code, reason in reply.json()["error"]) == (status, True)
    assert reply.get("Allow") == ("POST" if status == 405 else None)
