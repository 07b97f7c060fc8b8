"""Against a real provider and a real server."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.people.accounts import ensure_user, set_active
from orchestrator.people.models import User
from tests.support.browser import chromium
from tests.support.cli import Casewright
from tests.support.programs import ROOT, free_port
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, running_provider

ROLES = "handler=fraud; handler=cn=aml,ou=teams; admin=it"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    # Any port will do for a callback on loopback.
    with running_provider(tmp_path_factory.mktemp("provider"), "http://127.0.0.1/oidc/callback") as provider:
        yield provider


def configured(casewright, issuer, **changes):
    settings = {"ISSUER": issuer, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": CLIENT_SECRET, "ROLES": ROLES} | changes
    casewright.env |= {f"CASEWRIGHT_OIDC_{name}": value for name, value in settings.items()}
    return casewright


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory, django_db_blocker):
    casewright = configured(Casewright(tmp_path_factory.mktemp("home")), provider.issuer)
    with (
        casewright.serving() as (address, _),
        django_db_blocker.unblock(),
        using(embedded_database(casewright.home / "casewright.sqlite3")),
    ):
        yield address


@pytest.fixture
def browser(site):
    with httpx.Client(base_url=site, timeout=60) as browser:
        yield browser


def way_back(browser, wanted="/work/queues/mine", **changes):
    """The address that the provider sends the browser back to."""
    at_provider = httpx.URL(browser.get("/oidc/start", params={"next": wanted}).headers["Location"])
    browser.post(at_provider.copy_with(path="/login", query=b"next=/"))
    return browser.get(at_provider.copy_merge_params(changes)).headers["Location"]


def sign_in(browser, **options):
    return browser.get(way_back(browser, **options))


def is_signed_in(browser):
    return browser.get("/work/queues/mine").status_code == 200


def test_a_browser_gets_there_and_back_under_the_content_security_policy(site, provider):
    provider.knows(sub="1", preferred_username="ann", groups=["fraud"])
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))

        assert "form-action 'self'" in page.goto(f"{site}/work/queues/done").headers["content-security-policy"]
        page.get_by_role("link", name="Use single sign-on").click()
        page.get_by_role("button", name="Log in").click()

        expect(page.get_by_role("button", name="ann")).to_be_visible()
        assert (page.url, errors) == (f"{site}/work/queues/done", [])


def test_roles_and_groups_follow_the_provider_but_the_name_stays(browser, provider):
    provider.knows(sub="2", preferred_username="bob", groups=["cn=aml,ou=teams", "it", 7, "x" * 200])
    assert sign_in(browser).headers["Location"] == "/work/queues/mine"
    actor = User.objects.get(username="bob").actor
    assert (actor.roles, actor.groups) == ({"handler", "admin"}, {"cn=aml,ou=teams", "it"})

    provider.knows(sub="2", preferred_username="robert", groups="fraud")
    sign_in(browser)

    actor = User.objects.get(identity__subject="2").actor
    assert (actor.name, actor.roles, actor.groups) == ("bob", {"handler"}, {"fraud"})
    assert browser.get("/operate/").status_code == 403
    session = Session.objects.get(session_key=browser.cookies["casewright_session"])
    assert session.expire_date < datetime.now(UTC) + timedelta(hours=12)


def test_someone_with_no_role_is_refused_and_loses_the_sessions_that_they_had(browser, site, provider):
    provider.knows(sub="3", preferred_username="cy", groups=["canteen"])
    refusal = sign_in(browser)
    assert (refusal.status_code, "your groups has a role" in refusal.text) == (403, True)
    assert not User.objects.filter(username="cy").exists()

    provider.knows(sub="3", preferred_username="cy", groups=["fraud"])
    sign_in(browser)
    assert is_signed_in(browser)
    provider.knows(sub="3", preferred_username="cy")
    with httpx.Client(base_url=site) as other:
        assert sign_in(other).status_code == 403

    assert browser.get("/work/queues/mine").status_code == 302


@pytest.mark.parametrize("name", ["root", "ROOT", "\N{FULLWIDTH LATIN SMALL LETTER R}oot"])
def test_a_name_at_the_provider_does_not_take_over_a_local_user(browser, provider, name):
    ensure_user("root", ["admin"])
    provider.knows(sub="4", preferred_username=name, groups=["fraud"])

    refusal = sign_in(browser)

    assert (refusal.status_code, "nother user has the name" in refusal.text) == (403, True)
    assert (User.objects.get(username="root").roles, is_signed_in(browser)) == (["admin"], False)


def test_a_deactivated_user_stays_out_and_no_password_outlives_the_provider(browser, provider):
    provider.knows(sub="5", preferred_username="dee", groups=["fraud"])
    sign_in(browser)
    assert "identity provider" in browser.get("/password").text

    set_active("dee", False)

    assert ("deactivated" in sign_in(browser).text, is_signed_in(browser)) == (True, False)


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(browser, provider):
    provider.knows(sub="6", preferred_username="eve", groups=["fraud"])
    address = way_back(browser, wanted="https://elsewhere.example/")

    assert httpx.get(address).status_code == 403
    assert browser.get(address).headers["Location"] == "/"
    assert browser.get(address).status_code == 403


def test_groups_that_the_id_token_lacks_are_asked_for(browser, provider):
    provider.knows(sub="7", preferred_username="fay", asked_for={"groups": ["fraud"]})
    sign_in(browser)

    assert is_signed_in(browser)


@pytest.mark.parametrize("changed", [{"nonce": "another"}, {"code_challenge": "A" * 43}], ids=["nonce", "pkce"])
def test_a_code_that_was_made_for_another_request_is_refused(browser, provider, changed):
    provider.knows(sub="8", preferred_username="gus", groups=["fraud"])

    assert (sign_in(browser, **changed).status_code, is_signed_in(browser)) == (403, False)


@pytest.mark.parametrize("spoilt", ["{}AAAAAAAAAAAA", "nonsense", ""], ids=["signature", "nonsense", "missing"])
def test_an_id_token_that_proves_nothing_is_refused(browser, provider, spoilt):
    provider.knows(spoilt, sub="9", preferred_username="hal", groups=["fraud"])

    assert (sign_in(browser).status_code, is_signed_in(browser)) == (403, False)


def test_a_refusal_by_the_provider_is_told_in_our_own_words(browser):
    response = browser.get("/oidc/callback", params={"error": "phone us", "error_description": "phone us"})

    assert (response.status_code, "did not sign you in" in response.text, "phone" in response.text) == (403, 1, 0)


@pytest.mark.parametrize("wrong", [{"ISSUER": "http://idp.example"}, {"ROLES": "fraud=handler"}], ids=str)
def test_a_mistake_in_the_settings_stops_the_server_and_is_named(sqlite, casewright, wrong):
    refused = configured(casewright, "https://idp.example", **wrong)(
        "serve", "--port", free_port(), check=False, timeout=60
    )

    assert f"CASEWRIGHT_OIDC_{next(iter(wrong))} must" in refused.stderr


def test_nothing_of_it_is_imported_unless_it_is_set_up(casewright):
    code = "import sys, webapp.wsgi, webapp.urls; print([m for m in sys.modules if 'oidc' in m or 'authlib' in m])"

    assert subprocess.check_output([sys.executable, "-c", code], env=casewright.env, cwd=ROOT, text=True) == "[]\n"
