from contextlib import suppress

import pytest
from django.test import Client

from bpmn.errors import Forbidden
from orchestrator.audit.log import entries
from orchestrator.people import administering
from orchestrator.people.accounts import actor_with_token, ensure_user, user_named
from orchestrator.people.models import Identity, User
from tests.support.cases import signed_in
from tests.support.instances import at_once


@pytest.fixture
def admin(database):
    return signed_in("root", "admin")


def test_a_new_user_gets_a_link_and_loses_it_with_their_access(admin):
    admin.post("/operate/people/new", {"name": "ann", "roles": ["handler"], "groups": "legal\r\n fraud desk \r\n"})
    ann, browser = user_named("ann"), Client(SERVER_NAME="localhost")
    browser.get(admin.post(f"/operate/people/{ann.id}/link").context["secret"])
    assert (ann.actor.groups, browser.session["_auth_user_id"]) == ({"legal", "fraud desk"}, str(ann.id))
    assert admin.post("/operate/people/new", {"name": "Ann", "roles": ["admin"]}).status_code == 409

    admin.post(f"/operate/people/{ann.id}/rights", {"roles": ["designer"]})
    assert (user_named("ann").actor.groups, browser.get("/work/").status_code) == (set(), 403)
    assert [user.username for user in admin.get("/operate/people", {"role": "designer"}).context["users"]] == ["ann"]
    admin.post(f"/operate/people/{ann.id}/activation")

    assert browser.get("/design/").status_code == 302
    assert [entry.action for entry in entries("root")] == ["DeactivateUser", "ChangeUser", "IssueLink", "CreateUser"]


def test_a_token_is_shown_once_and_can_be_revoked(admin):
    address = f"/operate/people/{(worker := ensure_user('worker', ['service'])).id}"
    token = admin.post(f"{address}/tokens").context["secret"]

    assert actor_with_token(token).name == "worker"
    assert token not in admin.get(address).text + admin.get("/operate/audit").text
    admin.post(f"{address}/tokens/revoke", {"token": worker.tokens.get().label})
    assert actor_with_token(token) is None


def test_someone_from_the_identity_provider_gets_no_other_way_in(admin):
    Identity.objects.create(user=(sam := ensure_user("sam", ["handler"])), issuer="i", subject="s")

    for what in ("link", "tokens", "rights"):
        assert "managed there" in admin.post(f"/operate/people/{sam.id}/{what}", {"roles": ["admin"]}).text


def test_an_admin_cannot_lock_themselves_out(admin):
    address = f"/operate/people/{user_named('root').id}"

    assert "always an admin" in admin.post(f"{address}/rights", {"roles": ["lead"]}).text
    assert "always an admin" in admin.post(f"{address}/activation", follow=True).text
    assert admin.get("/operate/people").status_code == 200


def test_two_admins_who_demote_each_other_leave_one(database):
    ada, bob = ensure_user("ada", ["admin"]), ensure_user("bob", ["admin"])

    def demoting(user, by):
        def demote():
            with suppress(Forbidden):
                administering.set_rights(user.id, ["handler"], [], by)

        return demote

    at_once(demoting(ada, bob.actor), demoting(bob, ada.actor))

    assert sorted(user.roles for user in User.objects.all()) == [["admin"], ["handler"]]
