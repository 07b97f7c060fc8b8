import secrets

import httpx
from django.core.management import call_command

from orchestrator.people.accounts import ensure_user, issue_token
from tests.support import servers
from tests.support.cli import Casewright
from tests.support.databases import using_url
from tests.support.programs import free_port

PUBLIC_URL = "https://cases.example"


def test_djangos_deployment_check_finds_nothing_with_https_and_objects_without(casewright):
    check = ("check", "--deploy", "--fail-level", "WARNING")
    assert "SESSION_COOKIE_SECURE" in casewright(*check, check=False).stderr

    casewright.env |= {"CASEWRIGHT_PUBLIC_URL": PUBLIC_URL, "CASEWRIGHT_SECRET_KEY": secrets.token_urlsafe(50)}

    assert "no issues" in casewright(*check).stdout


def test_only_the_health_check_answers_over_plain_http(sqlite, casewright):
    casewright.env["CASEWRIGHT_PUBLIC_URL"] = PUBLIC_URL
    with casewright.serving() as (address, _), httpx.Client(base_url=address, timeout=60) as client:
        health, plain = client.get("/healthz"), client.get("/sign-in")
        proxied = client.get("/sign-in", headers={"Host": "cases.example", "X-Forwarded-Proto": "https"})

    assert (health.status_code, plain.headers["Location"], proxied.status_code) == (200, f"{PUBLIC_URL}/sign-in", 200)
    assert ("Secure" in proxied.headers["Set-Cookie"], "Strict-Transport-Security" in proxied.headers) == (True, True)


def test_processes_that_share_a_database_but_no_folder_must_be_given_one_key(postgresql, tmp_path):
    first, second = Casewright(tmp_path / "first"), Casewright(tmp_path / "second")
    first.env["DATABASE_URL"] = second.env["DATABASE_URL"] = postgresql
    first("user", "ann", "--role", "admin")

    assert "set CASEWRIGHT_SECRET_KEY" in second("serve", "--port", free_port(), check=False, timeout=60).stderr

    first.env["CASEWRIGHT_SECRET_KEY"] = second.env["CASEWRIGHT_SECRET_KEY"] = secrets.token_urlsafe(50)
    assert ["has changed" in each("user", "ann").stderr for each in (second, first)] == [True, False]


def test_while_the_database_is_away_callers_are_told_to_come_back(casewright, django_db_blocker, tmp_path):
    with servers.postgresql() as database, (tmp_path / "log").open("w") as log:
        casewright.env["DATABASE_URL"] = f"{database.url}/postgres"
        with django_db_blocker.unblock(), using_url(casewright.env["DATABASE_URL"]):
            call_command("migrate", verbosity=0)
            headers = {"Authorization": f"Bearer {issue_token(ensure_user('robot', ['service']))}"}
        with (
            casewright.serving(stderr=log) as (address, _),
            httpx.Client(base_url=address, headers=headers, timeout=60) as client,
        ):

            def ask():
                message = client.post("/api/messages", json={"name": "m"})
                return [message, client.get("/engine-rest/task"), client.get("/metrics")]

            before = ask()
            database.crash()
            during = ask()
            database.start()
            after = ask()

    assert {response.status_code for response in before + after} == {200}
    assert {(response.status_code, response.headers["Retry-After"]) for response in during} == {(503, "2")}
    assert (during[0].json().keys(), during[1].json().keys()) == ({"error"}, {"type", "message", "code"})
    logged = (tmp_path / "log").read_text()
    assert (logged.count("does not answer"), "Connection refused" in logged, ".py" in logged) == (3, True, False)
