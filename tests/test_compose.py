import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.servers import wait_until
from tests.support.stack import COMPOSE, SERVICES, compose_stack
from tests.support.transactions import usual_then_fraud


def test_the_compose_file_follows_its_schema():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec", COMPOSE]

    done = subprocess.run(check, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout


def test_only_the_web_port_is_published_and_every_lasting_service_has_a_health_check():
    assert {name: service["ports"] for name, service in SERVICES.items() if "ports" in service} == {
        "web": ["127.0.0.1:8000:8000"]
    }
    assert [name for name, service in SERVICES.items() if "test" not in service["healthcheck"]] == ["migrate"]


def test_secrets_have_no_default_and_are_made_once(tmp_path):
    script = shutil.copy(COMPOSE.with_name("make-env"), tmp_path)
    subprocess.run([script], check=True)
    made = dict(line.split("=") for line in (tmp_path / ".env").read_text().split())

    assert subprocess.run([script], capture_output=True).returncode != 0
    assert (len(set(made.values())), (tmp_path / ".env").stat().st_mode & 0o077) == (2, 0)
    assert all(len(value) == 64 and f"${{{name}:?" in COMPOSE.read_text() for name, value in made.items())


@pytest.mark.slow
def test_its_commands_take_a_transaction_from_kafka_to_a_decision_and_stop_cleanly(tmp_path):
    *_, fraud = events = usual_then_fraud()
    with compose_stack(tmp_path) as stack:
        stack.run("deploy", "card_fraud")
        headers = {"Authorization": f"Bearer {stack.run('token', 'robot', '--role', 'admin').strip()}"}
        stack.broker.send(stack.broker.create("card.payment"), events, key="card")
        with stack.up(), httpx.Client(base_url=stack.address, headers=headers, timeout=60) as client:
            wait_until(lambda: client.get("/engine-rest/task").json(), "the case")
            again = client.post("/api/events?wait=true", json=fraud).json()

    assert (again["repeated"], again["variables"]["decision"] != "approve") == (True, True)
    assert {(part.starts, part.process.returncode) for part in stack.parts.values()} == {(1, 0)}
    assert not any((tmp_path / name).exists() for name in stack.parts), "a container would lose what it keeps"
