import random
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bpmn.feel import from_json, to_json
from orchestrator import solutions
from orchestrator.events import log_events, stored
from orchestrator.monitors import following
from orchestrator.people.actors import SYSTEM
from orchestrator.rules import read_rules
from orchestrator.rules.times import from_us
from tests.support.rule_oracle import RULES, expected, firings, random_events, write_json_lines
from webapp.commands import backtest
from workers.monitoring import passing_watchers

FILE = read_rules("all.rules.yaml", RULES)
DERIVED = [name for name, known in FILE.event_types.items() if known.is_derived]


@pytest.fixture
def live(database, settings, monkeypatch):
    """Logs the events in pieces, while a monitor of changing size falls behind, catches up and is started afresh."""

    def run(events, seed):
        chance = random.Random(seed)
        solutions.deploy(solutions.Solution("all", {"all.rules.yaml": RULES}), SYSTEM)
        monkeypatch.setattr(following, "TIMERS_PER_EVENT", 1)
        while events:
            with passing_watchers() as watchers:
                for _ in range(3):
                    size = chance.randint(1, 50)
                    log_events(events[:size])
                    events = events[size:]
                    settings.LIMITS = replace(settings.LIMITS, window_entries=chance.choice([0, 300, 10**6, 10**6]))
                    monkeypatch.setattr(following, "BATCH_MAX", chance.choice([8, 40, 5000]))
                    while (not events or chance.random() < 0.9) and watchers.step():
                        pass
        return [event for event, _ in stored.between(0, 10**6, DERIVED)]

    return run


def test_a_monitor_fires_as_sql_says_with_late_and_repeated_events(live, database):
    events = random_events(seed=len(database), count=120)

    assert firings(live(events, seed=1)) == expected(events)


def test_a_monitor_derives_what_a_backtest_prints_in_the_same_order(live, database, tmp_path):
    events = random_events(seed=len(database) + 1, count=120)
    (rules := tmp_path / "all.rules.yaml").write_bytes(RULES)
    file = write_json_lines(tmp_path / "a.jsonl", events)

    printed = CliRunner().invoke(backtest.command, [str(rules), str(file)])
    derived = live(sorted(map(from_json, file.read_text().splitlines()), key=lambda event: event["time"]), seed=2)

    zone = FILE.rule_set.zone
    logged = [to_json({"id": e.id, "type": e.type, "time": from_us(e.time_us, zone)} | e.fields) for e in derived]
    assert [line for line in printed.stdout.splitlines() if line.startswith("{")] == logged
    assert len(logged) > 500
