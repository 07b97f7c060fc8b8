"""`casewright token` and `casewright user`."""

from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from django.test import Client

from bpmn.errors import Rejection
from orchestrator.people.accounts import actor_with_token
from orchestrator.people.actors import Role
from orchestrator.people.identities import Vouched, user_vouched_for
from webapp.commands import token, user


@pytest.fixture
def run(database):
    def run(line):
        name, *arguments = line.split()
        return CliRunner().invoke({"token": token, "user": user}[name].command, arguments, catch_exceptions=False)

    return run


def rows(result):
    return [line.split() for line in result.stdout.splitlines()[1:]]


def test_a_token_is_listed_by_its_id_and_revoked_by_that_or_by_itself(run):
    first, second, third = (run(f"token {name} --role service").output.strip() for name in ("a", "a", "b"))
    listed = run("token --list")
    assert ([row[1] for row in rows(listed)], first in listed.output) == (["a", "a", "b"], False)

    run(f"token --revoke {rows(listed)[0][0]}")
    run(f"token --revoke {third}")

    assert [actor_with_token(each) is not None for each in (first, second, third)] == [False, True, False]
    assert rows(run("token a --list")) == [rows(listed)[1]]
    for line in ("token --revoke=", f"token --revoke {rows(listed)[1][0][:4]}", f"token b --revoke {second}"):
        with pytest.raises(Rejection, match="no such token"):
            run(line)


def test_deactivating_ends_sessions_links_and_tokens_for_good(run):
    link = urlsplit(run("user ann --role admin --group fraud").stdout.strip()).path
    secret, browser = run("token ann").stdout.strip(), Client(SERVER_NAME="localhost")
    browser.get(link)
    assert browser.get("/operate/").status_code == 200

    run("user ann --deactivate")
    assert rows(run("user --list")) == [["ann", "deactivated", "admin", "fraud"]]
    with pytest.raises(Rejection, match="--activate"):
        run("token ann")
    run("user ann --activate")

    assert (browser.get("/operate/").status_code, browser.get(link).status_code) == (302, 403)
    assert actor_with_token(secret) is None
    assert browser.get(urlsplit(run("user ann").stdout.strip()).path).status_code == 302


def test_someone_from_the_provider_gets_no_link_or_token(run):
    user_vouched_for(Vouched("https://idp.example", "1", "ann", [Role.HANDLER], []))

    assert rows(run("user --list")) == [["ann", "oidc", "handler", "-"]]
    for line in ("token ann", "user ann --role admin"):
        with pytest.raises(Rejection, match="identity provider"):
            run(line)


def test_the_same_subject_at_another_issuer_is_another_person(database):
    user_vouched_for(Vouched("https://idp.example", "1", "ann", [Role.ADMIN], []))

    with pytest.raises(Rejection, match="another user has the name"):
        user_vouched_for(Vouched("https://other.example", "1", "ann", [Role.HANDLER], []))


def test_options_that_contradict_each_other_are_refused(run):
    lines = ("token", "token a --list --role admin", "user", "user a --deactivate --activate", "user a --list")

    assert {run(line).exit_code for line in lines} == {2}
