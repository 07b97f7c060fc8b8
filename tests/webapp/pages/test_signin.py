from datetime import timedelta

import pytest
from django.test import Client

from orchestrator.people.accounts import ensure_user, sign_in_path
from webapp.signin import attempts

PASSWORD = "a long enough phrase"


@pytest.fixture
def client(rig):
    return Client(SERVER_NAME="localhost")


@pytest.fixture
def ann(rig):
    user = ensure_user("ann", ["handler"])
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(client, password, name="ann", **fields):
    return client.post("/sign-in", {"username": name, "password": password} | fields)


def is_signed_in(client):
    return client.get("/work/queues/mine").status_code == 200


def set_password(client, new, **fields):
    return client.post("/password", {"new_password1": new, "new_password2": new} | fields)


def test_a_link_signs_in_until_it_expires(rig, client, ann):
    link = sign_in_path(ann, timedelta(hours=1))
    client.get(link)
    assert is_signed_in(client)

    client.post("/sign-out")
    rig.advance(hours=2)

    assert "has expired" in client.get(link).text
    assert not is_signed_in(client)


@pytest.mark.parametrize(("wanted", "reached"), [("/work/queues/done",) * 2, ("https://elsewhere.example/", "/")])
def test_a_password_leads_to_the_page_that_was_wanted_if_it_is_ours(client, ann, wanted, reached):
    assert sign_in(client, PASSWORD, next=wanted)["Location"] == reached


def test_guessing_at_one_name_is_stopped_for_a_while(rig, client, ann):
    for _ in range(attempts.TRIES_PER_NAME):
        assert "do not match" in sign_in(client, "guess").text

    assert sign_in(client, PASSWORD).status_code == 429
    assert not is_signed_in(client)

    rig.advance(minutes=attempts.WINDOW_MINUTES)
    sign_in(client, PASSWORD)
    assert is_signed_in(client)


def test_guessing_across_names_is_stopped_for_that_address_only(client, ann):
    for number in range(attempts.TRIES_PER_ADDRESS):
        sign_in(client, "guess", name=f"user{number}")

    assert sign_in(client, PASSWORD).status_code == 429
    assert sign_in(Client(SERVER_NAME="localhost", REMOTE_ADDR="192.0.2.1"), PASSWORD).status_code == 302


def test_signing_in_often_is_not_guessing(client, ann):
    assert {sign_in(client, PASSWORD).status_code for _ in range(attempts.TRIES_PER_NAME + 1)} == {302}


def test_a_link_lets_one_set_a_password_which_ends_the_link(client, ann):
    link = sign_in_path(ann, timedelta(hours=1))
    client.get(link)

    assert "too short" in set_password(client, "short").text
    assert set_password(client, "another long phrase").status_code == 302

    assert is_signed_in(client)
    assert client.get(link).status_code == 403
    assert sign_in(client, "another long phrase").status_code == 302


def test_changing_a_password_needs_the_old_one(client, ann):
    sign_in(client, PASSWORD)

    assert set_password(client, "another long phrase", old_password="guess").status_code == 200
    assert set_password(client, "another long phrase", old_password=PASSWORD).status_code == 302
