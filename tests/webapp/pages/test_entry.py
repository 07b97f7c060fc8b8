import subprocess
import sys

import pytest
from django.test import Client

from orchestrator.database import execute
from tests.support.cases import signed_in
from tests.support.programs import ROOT


def anonymous(**options):
    return Client(SERVER_NAME="localhost", **options)


@pytest.mark.parametrize(("role", "area"), [("admin", "/work/"), ("party", "/work/"), ("designer", "/design/")])
def test_the_start_page_is_the_first_area_that_one_may_use(sqlite, role, area):
    assert signed_in("someone", role).get("/")["Location"] == area


def test_a_post_from_another_site_is_refused(sqlite):
    response = signed_in("ann", "handler", enforce_csrf_checks=True).post("/work/take-next")

    assert (response.status_code, "another site" in response.text) == (403, True)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        (f"/work/tasks/{10**30}", 404),
        (f"/design/versions/{10**30}", 404),
        (f"/operate/instances/{10**30}", 404),
        ("/operate/instances?state=asleep", 400),
        ("/operate/instances?business_key=%00", 400),
        (f"/operate/instances?before={10**30}", 400),
        (f"/work/queues/mine?page=-{10**30}", 200),
    ],
)
def test_an_edited_address_gets_a_proper_page(database, path, status):
    response = signed_in("root", "admin").get(path)

    assert (response.status_code, "Sign out" in response.text) == (status, True)
    assert "default-src 'self'" in response["Content-Security-Policy"]


def test_health_and_the_error_page_follow_the_database(sqlite):
    client = signed_in("root", "admin", raise_request_exception=False)
    assert anonymous().get("/healthz").status_code == 200

    execute("DROP TABLE orchestrator_revision")

    assert anonymous().get("/healthz").status_code == 503
    response = client.get("/operate/")
    assert (response.status_code, "Our mistake" in response.text, "revision" in response.text) == (500, True, False)


def test_an_upload_past_the_limit_is_refused_before_it_is_read(sqlite):
    response = anonymous().post("/sign-in", {"username": "ann"}, CONTENT_LENGTH=str(2**32))

    assert (response.status_code, "CASEWRIGHT_LIMIT_MODEL_BYTES" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("url", "expected"),
    [("", "False []"), ("https://cases.example:8443/", "True ['https://cases.example:8443']")],
)
def test_cookies_and_csrf_follow_the_public_url(casewright, url, expected):
    script = "from django.conf import settings as s; print(s.SESSION_COOKIE_SECURE, s.CSRF_TRUSTED_ORIGINS)"
    env = casewright.env | {"CASEWRIGHT_PUBLIC_URL": url}

    assert subprocess.check_output([sys.executable, "-c", script], env=env, cwd=ROOT, text=True).strip() == expected
