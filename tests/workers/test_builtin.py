import json
import os
import sys
from email import message_from_bytes

import pytest
from aiosmtpd.controller import Controller

from tests.support.diagrams import error, on, process
from tests.support.instances import started
from tests.support.programs import free_port
from tests.support.receiver import receiving
from tests.support.servers import running
from workers.rig import running_rig


@pytest.fixture
def rig(sqlite):
    with running_rig() as rig:
        yield rig


def calling(rig, topic, name, value, **options):
    return started(rig, process("p").service_task("call", topic, **options).end("done"), **{name: value})


@pytest.fixture
def bank(settings):
    with receiving(settings) as server:
        yield server


def post(rig, bank, boundaries=(), **request):
    request = {"url": f"{bank.url}/cards", "method": "POST"} | request
    return calling(rig, "casewright.http", "request", request, boundaries=boundaries)


def test_http_sends_json_and_a_named_credential_which_is_stored_nowhere(rig, bank, monkeypatch):
    monkeypatch.setenv("CASEWRIGHT_CREDENTIAL_BANK", "Bearer s3cret\n")

    run = post(rig, bank, query={"q": "a&b=c"}, body={"amount": 0.7}, credential="bank")

    [(path, headers, body)] = bank.seen
    assert (path, headers["Authorization"], body) == ("/cards?q=a%26b%3Dc", "Bearer s3cret", b'{"amount":0.7}')
    assert (run.variables["response"]["status"], str(run.variables["response"]["body"]["limit"])) == (200, "0.1")
    assert "s3cret" not in run.stored().snapshot + "".join(step.facts for step in run.stored().steps.all())


def test_http_tries_again_after_a_server_error_under_the_same_key(rig, bank):
    bank.statuses = [503, 429]

    run = post(rig, bank)
    rig.advance(minutes=1)

    assert (run.ended_at(), len(bank.seen)) == ("done", 3)
    assert len({headers["Idempotency-Key"] for _, headers, _ in bank.seen}) == 1


def test_http_turns_a_refusal_into_a_bpmn_error(rig, bank):
    bank.statuses = [404]

    assert post(rig, bank, [on(error("HTTP_404")).end("unknown")]).ended_at() == "unknown"


def test_http_follows_no_redirect(rig, bank):
    bank.statuses = [307]

    [incident] = post(rig, bank).incidents()

    assert ("HTTP_307" in incident.cause, len(bank.seen)) == (True, 1)


def test_http_calls_no_host_unless_the_settings_list_it(rig, bank, settings):
    settings.HTTP_HOSTS = ["127.0.0.1"]

    [incident] = post(rig, bank).incidents()

    assert ("CASEWRIGHT_HTTP_HOSTS" in incident.cause, bank.seen) == (True, [])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"headers": {"X-Note": "a\r\nX-Admin: 1"}}, "headers"),
        ({"credential": "nobody"}, "CASEWRIGHT_CREDENTIAL_NOBODY"),
        ({"ulr": "x"}, "ulr"),
    ],
)
def test_http_refuses_a_wrong_request_without_sending_it(rig, bank, fault, cause):
    [incident] = post(rig, bank, **fault).incidents()

    assert (cause in incident.cause, bank.seen) == (True, [])


@pytest.fixture
def inbox(settings):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append((envelope.rcpt_tos, message_from_bytes(envelope.content)))
            return "250 OK"

    server = Controller(received := Inbox(), hostname="127.0.0.1", port=free_port(), server_hostname="test")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.DEFAULT_FROM_EMAIL = "127.0.0.1", server.port, "us@example.org"
    yield received
    server.stop()


def test_mail_is_sent_and_its_subject_stays_text(rig, inbox):
    mail = {"to": "ann@example.org", "subject": "Hello\r\nBcc: eve@example.org", "text": "Was this you?"}

    run = calling(rig, "casewright.mail", "mail", mail)

    [(recipients, message)] = inbox
    assert (run.ended_at(), recipients) == ("done", ["ann@example.org"])
    assert (message["Subject"], message.get_payload().strip()) == ("Hello Bcc: eve@example.org", "Was this you?")


def test_mail_without_a_server_says_what_to_set(rig):
    [incident] = calling(rig, "casewright.mail", "mail", {"to": "ann@example.org", "subject": "Hi"}).incidents()

    assert "CASEWRIGHT_MAIL_URL" in incident.cause


def test_an_existing_celery_task_is_called_if_the_settings_list_it(rig, redis_url, settings, tmp_path):
    app = f"from celery import Celery\napp = Celery(broker={json.dumps(redis_url)}, backend={json.dumps(redis_url)})\n"
    (tmp_path / "theirs.py").write_text(app + "@app.task(name='add')\ndef add(a, b): return a + b\n")
    settings.CELERY_BROKER = settings.CELERY_RESULTS = redis_url
    settings.CELERY_TASKS = ["add"]
    worker = [sys.executable, "-m", "celery", "-q", "-A", "theirs", "worker", "--pool=solo", "--without-mingle"]

    with running(worker, cwd=tmp_path, env={"PATH": os.environ["PATH"]}):
        added = calling(rig, "casewright.celery", "call", {"task": "add", "args": [2], "kwargs": {"b": 3}})
        other = rig.start("p", call={"task": "drop_tables"})

    assert added.variables["result"] == 5
    assert "CASEWRIGHT_CELERY_TASKS" in other.incidents()[0].cause
