from datetime import timedelta

import pytest

from bpmn.errors import Rejection
from orchestrator.people.accounts import actor_with_token, ensure_user, issue_token, sign_in_path, user_with_link
from orchestrator.people.models import Token


def test_a_new_user_has_no_password_and_keeps_roles_that_are_not_given_again(database):
    ensure_user("ann", ["handler"], ["fraud"])

    user = ensure_user("ann")

    assert (user.has_usable_password(), user.actor.roles, user.actor.groups) == (False, {"handler"}, {"fraud"})


@pytest.mark.parametrize(("name", "roles"), [("ann", []), ("(system)", ["admin"]), ("", ["admin"])])
def test_a_user_needs_a_role_and_a_proper_name(sqlite, name, roles):
    with pytest.raises(Rejection):
        ensure_user(name, roles)


def test_a_token_is_stored_only_as_a_hash_and_ends_with_its_user(database):
    user = ensure_user("robot", ["service"])
    token = issue_token(user)
    assert (actor_with_token(token), actor_with_token(Token.objects.get().sha256)) == (user.actor, None)

    user.is_active = False
    user.save()

    assert actor_with_token(token) is None


def test_a_link_works_until_its_time_is_up_or_the_password_changes(rig):
    user = ensure_user("ann", ["handler"])
    short, long = (sign_in_path(user, timedelta(hours=hours)).rsplit("/")[-1] for hours in (1, 5))
    assert (user_with_link(short), user_with_link(short + "x")) == (user, None)

    rig.advance(hours=2)
    assert (user_with_link(short), user_with_link(long)) == (None, user)

    user.set_password("a new one")
    user.save()
    assert user_with_link(long) is None
