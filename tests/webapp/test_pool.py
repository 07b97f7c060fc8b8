"""The connections that a real server's requests share."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx
import pytest
from django.db import transaction

from orchestrator.database import execute, query
from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.servers import wait_until
from webapp.connections import CONNECTIONS_MAX

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@pytest.fixture
def served(postgresql, casewright, redis_url):
    casewright.env |= {"DATABASE_URL": postgresql, "REDIS_URL": redis_url}
    headers = {"Authorization": f"Bearer {issue_token(ensure_user('robot', ['service']))}"}
    with casewright.serving() as (address, _), httpx.Client(base_url=address, headers=headers, timeout=60) as client:
        yield client


def test_the_first_request_after_a_restart_of_the_database_is_answered(served):
    with ThreadPoolExecutor(CONNECTIONS_MAX) as callers, transaction.atomic():
        execute("LOCK TABLE orchestrator_token")
        for _ in range(CONNECTIONS_MAX):
            callers.submit(served.get, "/api/instances/1")
        blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: query(blocked) == [(CONNECTIONS_MAX,)], "a full pool")

    query(f"SELECT pg_terminate_backend(pid) {OTHERS}")

    assert [served.get(path).status_code for path in ["/api/instances/1", "/healthz"] * 3] == [404, 200] * 3


def test_slow_uploads_leave_connections_for_others(served):
    head = f"POST /api/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: {served.headers['Authorization']}\r\n"
    with ExitStack() as stack:
        for _ in range(CONNECTIONS_MAX + 5):
            caller = stack.enter_context(socket.create_connection(("127.0.0.1", served.base_url.port), 10))
            caller.sendall(f"{head}Content-Length: 1000000\r\nExpect: 100-continue\r\n\r\n".encode())
            assert caller.recv(100).startswith(b"HTTP/1.1 100")

        assert served.get("/healthz").status_code == 200


@pytest.fixture
def hanging_provider(casewright):
    """Tells where its endpoints are, but gives no token until told to. Yields who waits, and what ends their wait."""
    waiting, done = [], Event()

    class Provider(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            endpoints = dict.fromkeys(["issuer", "authorization_endpoint", "token_endpoint"], issuer)
            self.wfile.write(json.dumps(endpoints).encode())

        def do_POST(self):
            waiting.append(self)
            done.wait(60)

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        settings = {"ISSUER": issuer, "CLIENT_ID": "casewright", "ROLES": "admin=it"}
        casewright.env |= {f"CASEWRIGHT_OIDC_{name}": value for name, value in settings.items()}
        Thread(target=server.serve_forever).start()
        yield waiting, done
        server.shutdown()


def test_sign_ins_at_a_provider_that_hangs_leave_connections_for_others(hanging_provider, served):
    waiting, done = hanging_provider
    with ThreadPoolExecutor(CONNECTIONS_MAX) as callers:
        for _ in range(CONNECTIONS_MAX):
            started = served.get("/oidc/start")
            served.cookies.clear()
            answer = {"code": "c", "state": httpx.URL(started.headers["Location"]).params["state"]}
            cookie = {"Cookie": f"casewright_session={started.cookies['casewright_session']}"}
            callers.submit(served.get, "/oidc/callback", params=answer, headers=cookie)
        wait_until(lambda: len(waiting) == CONNECTIONS_MAX, "the sign-ins")

        status = served.get("/healthz").status_code
        done.set()

    assert status == 200
