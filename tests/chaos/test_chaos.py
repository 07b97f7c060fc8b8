"""The compose stack under load and faults: `make chaos`."""

import os
import time
from contextlib import suppress
from random import Random

import pytest
from django.db import DatabaseError, connection

from orchestrator.processes.models import Instance
from tests.chaos import audit
from tests.chaos.faults import FAULTS
from tests.chaos.workload import TOPIC, Workload, transactions
from tests.support.databases import using_url
from tests.support.diagrams import process, timer
from tests.support.servers import wait_until
from tests.support.stack import compose_stack

pytestmark = pytest.mark.chaos

TRANSACTIONS = int(os.environ.get("CHAOS_TRANSACTIONS", 20_000))
ROUNDS = int(os.environ.get("CHAOS_ROUNDS", 3))
SEED = int(os.environ.get("CHAOS_SEED", 1))
SPARE_TRANSACTIONS = 5000
RECOVERY_S_MAX = 30


def is_at_rest(workload):
    """All that was to be sent has been accepted and decided, every case is closed, and every timer has fired."""
    with suppress(DatabaseError):
        return (
            workload.has_sent_all_allowed()
            and Instance.objects.filter(process="card_fraud").count() >= workload.allowed
            and not Instance.objects.filter(ended_at=None).exists()
        )
    connection.close()
    return False


def run(folder, faults, count, **env):
    """Returns the promises that were broken, and the longest recovery."""
    random, events = Random(SEED), list(transactions(SEED, count + SPARE_TRANSACTIONS))
    (folder / "reminder.bpmn").write_bytes(process("reminder").catch("wait", timer("PT1S")).end().xml())
    env |= {"DJANGO_SETTINGS_MODULE": "tests.chaos.saboteur.settings", "CHAOS_ORDERS": str(folder)}
    with compose_stack(folder, **env) as stack, using_url(stack.database_url):
        stack.run("deploy", "card_fraud")
        stack.run("deploy", "reminder.bpmn")
        stack.broker.create(TOPIC)
        audit.watch_jobs()
        token = stack.run("token", "robot", "--role", "service").strip()
        share, recoveries_s = -(-count // (len(faults) + 1)), []
        with stack.up(scoring=2), Workload(stack, token, events) as workload:
            workload.allow(share)
            wait_until(lambda: is_at_rest(workload), "the first transactions", timeout_s=180)
            for name in random.sample(faults, len(faults)):
                # Part of the load comes during the fault. The rest shows that every part works again.
                workload.allow(share - share // 4)
                time.sleep(random.uniform(0.1, 0.3))
                with workload.trickling():
                    FAULTS[name](stack)
                over = time.monotonic()
                workload.allow(share // 4)
                wait_until(lambda: is_at_rest(workload), f"recovery after {name} (logs in {folder})", timeout_s=120)
                assert not (folder / "frozen").exists(), "no other worker took the frozen one's jobs"
                recoveries_s.append(time.monotonic() - over)
                print(f"{name}: at rest after {recoveries_s[-1]:.1f} s", flush=True)
        accepted = set().union(*workload.accepted.values())
        assert len(accepted) == workload.allowed >= count
        return audit.violations(accepted, workload.reminders, workload.shown), max(recoveries_s)


@pytest.fixture(autouse=True)
def any_database(django_db_blocker, caplog):
    caplog.set_level("CRITICAL", "kafka")
    with django_db_blocker.unblock():
        yield


def test_nothing_is_lost_or_done_twice_under_faults(tmp_path):
    broken, longest_recovery_s = run(tmp_path, list(FAULTS) * ROUNDS, TRANSACTIONS)

    assert broken == {}
    assert longest_recovery_s < RECOVERY_S_MAX


def test_the_audit_fails_when_fencing_is_switched_off(tmp_path):
    broken, _ = run(tmp_path, ["scoring freezes"], 600, CHAOS_WITHOUT_FENCING="1")

    assert list(broken) == ["only the last claim's result counts"]
