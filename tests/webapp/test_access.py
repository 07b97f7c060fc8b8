"""Every route, with every method that it serves, is tried by every kind of caller, and compared with access/*.ini."""

import re
import runpy
import socket
from configparser import ConfigParser
from copy import deepcopy
from pathlib import Path

import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, path, resolve

from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.people.actors import Actor, Role
from tests.support.programs import ROOT
from webapp.pages.entry import GET, POST, page

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
CALLERS = {"anonymous", *(f"{way} {role}" for way in ("session", "token") for role in Role)}


def declared():
    """By method and route, the callers that are let in."""
    table = ConfigParser(delimiters="=")
    table.optionxform = str
    table.read(sorted(Path(__file__).with_name("access").glob("*.ini")))
    return {
        (method, route): callers_named(section)
        for section in table.sections()
        for route, methods in table[section].items()
        for method in (METHODS if methods == "*" else methods.split())
    }


def callers_named(section):
    way, _, roles = section.partition(":")
    if way in ("session", "token"):
        return {f"{way} {role}" for role in roles.split()}
    return {"anyone": CALLERS, "nobody": set()}[way]


def routes(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


class Visitor:
    def __init__(self, session=None, token=None):
        headers = {"Authorization": f"Bearer {issue_token(ensure_user(token, [token]))}"} if token else {}
        self.client = Client(SERVER_NAME="localhost", headers=headers)
        if session:
            self.client.force_login(ensure_user(session, [session]))
        self.cookies = deepcopy(self.client.cookies)

    def ask(self, method, route):
        address = re.sub(r"<.*?>", "999", route)
        assert f"/{resolve(address).route}" == route, "another route hides this one"
        self.client.cookies = deepcopy(self.cookies)
        response = self.client.generic(method, address)
        assert response.status_code != 500, (method, route)
        return response

    def is_let_in(self, method, route):
        response = self.ask(method, route)
        is_sent_to_sign_in = response.get("Location", "").startswith("/sign-in?next=")
        return not is_sent_to_sign_in and response.status_code not in (401, 403, 405)


def faults(under="/"):
    visitors = {f"{way} {role}": Visitor(**{way: role.value}) for way in ("session", "token") for role in Role}
    visitors["anonymous"], admin = Visitor(), Visitor("admin", "admin")
    walked = [route for route in routes(get_resolver().url_patterns) if route.startswith(under)]
    served = [(m, route) for route in walked for m in METHODS if admin.ask(m, route).status_code != 405]
    expected = {entry: callers for entry, callers in declared().items() if entry[1].startswith(under)}
    found = [f"{method} {route} is declared, but not served" for method, route in expected.keys() - set(served)]
    for method, route in served:
        let_in = {name for name, visitor in visitors.items() if visitor.is_let_in(method, route)}
        if (allowed := expected.get((method, route))) is None:
            found.append(f"{method} {route} is not in access/*.ini; it lets in {', '.join(sorted(let_in))}")
            continue
        found += [f"{method} {route} lets in {name}" for name in sorted(let_in - allowed)]
        found += [f"{method} {route} keeps out {name}" for name in sorted(allowed - let_in)]
    return found


@pytest.fixture
def patterns(sqlite, settings):
    """The product's routes with all that can be switched on, for a test to add to."""
    # A session in a cookie can be used again after the walk has signed it out.
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
    with socket.socket() as absent_provider:
        absent_provider.bind(("127.0.0.1", 0))
        settings.OIDC_ISSUER = f"http://127.0.0.1:{absent_provider.getsockname()[1]}"
        settings.ROOT_URLCONF = type("Urls", (), runpy.run_path(str(ROOT / "webapp/urls.py")))
        yield settings.ROOT_URLCONF.urlpatterns


def test_each_route_lets_in_those_who_are_declared_and_no_others(patterns):
    assert "\n".join(faults()) == ""


def test_the_walk_notices_a_new_route_and_a_new_method(patterns):
    patterns.append(path("metrics/more", page((Role.LEAD,), POST)(lambda request: HttpResponse())))
    patterns[:] = [each for each in patterns if str(each.pattern) != "metrics"]
    patterns.append(path("metrics", page((), GET + POST)(lambda request: HttpResponse())))

    found = faults("/metrics")

    assert "POST /metrics/more is not in access/*.ini; it lets in session admin, session lead" in found
    assert "POST /metrics is not in access/*.ini; it lets in session admin" in found


def test_the_walk_notices_a_view_that_has_lost_its_guard(patterns):
    patterns.insert(0, path("operate/incidents", lambda request: HttpResponse()))

    assert "GET /operate/incidents lets in anonymous" in faults("/operate/incidents")


@pytest.mark.parametrize("route", ["/api/instances/<id>", "/engine-rest/incident/count", "/metrics"])
def test_the_walk_notices_that_roles_are_no_longer_checked(patterns, monkeypatch, route):
    monkeypatch.setattr(Actor, "has", lambda *_: True)

    assert f"GET {route} lets in token party" in faults(route)
