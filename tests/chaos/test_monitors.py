"""Monitors that are killed or frozen at random points give what a clean run gives."""

import os
import signal
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from orchestrator import monitors, solutions
from orchestrator.database import prepare, query
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.events import log_events
from orchestrator.events.loads import open_load
from orchestrator.monitors.models import Monitor
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Instance
from tests.support.servers import wait_until
from workers.embedded import drain

pytestmark = pytest.mark.chaos

ROUNDS = int(os.environ.get("CHAOS_ROUNDS", 3))
SEED = int(os.environ.get("CHAOS_SEED", 1))
FAULTS = ["kill", "die before a commit:", "die after a commit:", "kill", "freeze", "die before a commit:"]
EVENTS_PER_FAULT, ACCOUNTS = 600, 150


def movements(random, count):
    time = datetime(2001, 1, 1, tzinfo=UTC)
    for number in range(count):
        time += timedelta(minutes=random.choice([0, 30, 60]))
        late = timedelta(hours=random.randint(1, 72) if random.random() < 0.05 else 0)
        event = {"id": str(number), "time": time - late, "account": f"A{int(ACCOUNTS * random.random() ** 2)}"}
        kind = random.choice([{"type": "TransferAbroad"}, {"type": "CashDeposit", "customer_threshold": 70}])
        yield event | kind | {"amount": random.randint(1, 100)}


def results():
    joined = "orchestrator_derivation d JOIN orchestrator_event e ON e.position = d.position"
    derived = query(f"SELECT type, event_id, time_us, fields, because FROM {joined} ORDER BY d.position")
    joined = "orchestrator_pendingtimer t JOIN orchestrator_event e ON e.position = t.trigger"
    timers = sorted(query(f"SELECT due_us, rule, event_id FROM {joined}"))
    alerts = Counter(
        (case.business_key, alert["event"]["id"], *sorted(cause["id"] for cause in alert["causes"]))
        for case in Instance.objects.all()
        for alert in variables_of(case)["alerts"]
    )
    return derived, timers, alerts


class Monitors:
    """Three, so that one stands by while another starts again."""

    def __init__(self, casewright, env):
        self.command, self.env = casewright.command("monitor"), casewright.env | env
        self.running, self.deaths = {}, 0

    def keep_running(self):
        for name in "abc":
            if name not in self.running or self.running[name].poll() is not None:
                self.deaths += name in self.running
                self.running[name] = subprocess.Popen(self.command, env=self.env | {"CHAOS_PART": name})
        return True

    def holder(self):
        self.keep_running()
        holder = Monitor.objects.get().holder
        return next((name for name, process in self.running.items() if f":{process.pid}:" in holder), None)

    def have_reached(self, position):
        return self.keep_running() and Monitor.objects.get().position >= position


def strike(fault, crew, batch, random, orders):
    name = wait_until(crew.holder, "a holder")
    victim = crew.running[name]
    if fault.startswith("die"):
        (orders / f"{fault} {name}").touch()
    log_events(batch, load="movements")
    end = monitors.log_end()
    if not fault.startswith("die"):
        try:
            victim.wait(random.uniform(0, 0.5))
        except subprocess.TimeoutExpired:
            victim.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    if fault == "freeze":
        wait_until(lambda: crew.holder() != name, "a standby to take over")
        victim.send_signal(signal.SIGCONT)
    wait_until(lambda: crew.have_reached(end), "the monitors to catch up")


def test_killed_and_frozen_monitors_derive_what_a_clean_run_does(postgresql, casewright, tmp_path):
    random = Random(SEED)
    batches = list(movements(random, EVENTS_PER_FAULT * len(FAULTS) * ROUNDS))
    env = {"DATABASE_URL": postgresql, "CASEWRIGHT_SECRET_KEY": "0" * 64, "CHAOS_ORDERS": str(tmp_path)}
    env |= {"DJANGO_SETTINGS_MODULE": "tests.chaos.saboteur.settings", "CHAOS_MONITOR_LEASE_S": "2"}
    crew = Monitors(casewright, env)
    solutions.deploy(solutions.find_solution("suspicious_account"))
    try:
        with open_load("movements"):
            for number, fault in enumerate(FAULTS * ROUNDS):
                strike(fault, crew, batches[number * EVENTS_PER_FAULT :][:EVENTS_PER_FAULT], random, tmp_path)
            survived = results()
    finally:
        for process in crew.running.values():
            process.kill()
            process.wait()

    with using(embedded_database(tmp_path / "clean.sqlite3")):
        prepare()
        solutions.deploy(solutions.find_solution("suspicious_account"))
        log_events(batches)
        drain()
        clean = results()
    print(f"\n{crew.deaths} monitors died; {len(clean[0]):,} derived events and {clean[2].total():,} alerts")
    assert crew.deaths >= 4 * ROUNDS
    assert all(clean)
    assert survived == clean
