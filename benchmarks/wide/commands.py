"""The commands, each in a process of its own on the embedded database, with a small input and a large one."""

import csv
import json
import resource
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrator.examples import examples
from orchestrator.examples.card_simulator import simulate
from tests.support.cli import Casewright
from webapp.commands import FILE_COMMANDS, STORE_COMMANDS

ROWS = 1000
# What a command costs beyond start-up may grow tenfold. Start-up itself varies by this much.
GROWTH_MAX, NOISE_S = 15, 0.2
FRAUD = examples()["card_fraud"]
FIXED = [
    ("--help",),
    ("feel", "1 + 1"),
    ("decide", FRAUD / "card_decision.dmn", "--with", '{"score": 0.001}'),
    ("new", "card_fraud", "copy"),
    ("lint", FRAUD),
    ("scenarios", FRAUD),
    ("user", "ann", "--role", "admin"),
    ("token", "shop", "--role", "service"),
    ("model", "list"),
    ("retention",),
]
# In order: each works on what those before it have stored.
GROWING = [
    ("deploy", "card_fraud"),
    ("backtest", "suspicious_account", "deposits.jsonl"),
    ("ingest", "payments.jsonl", "--wait"),
    ("replay", "card_fraud"),
    ("export", "card_fraud"),
    ("deploy", "suspicious_account"),
    ("ingest", "deposits.jsonl", "--wait"),
    ("rerun", "suspicious_account"),
    ("train", "table.csv", "--target", "fraud", "--out", "model.zip"),
    ("score", "model.zip", "table.csv"),
    ("backup", "backup.zip"),
    ("restore", "backup.zip"),
    ("erase", "C00001", "--cancel-running", "--yes"),
]


def write_inputs(folder: Path, rows: int) -> None:
    payments = [each for each, _ in islice(simulate(23, 400, 800, datetime(2024, 1, 1, tzinfo=UTC), 365), rows)]
    deposit = {"type": "CashDeposit", "customer_threshold": 200}
    deposits = [
        deposit | {"id": each["id"], "time": each["time"], "account": each["card"], "amount": each["amount"]}
        for each in payments
    ]
    for name, events in (("payments", payments), ("deposits", deposits)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(each, default=str) + "\n" for each in events))
    # Every tenth is called a fraud, as the first days hold too few to learn from.
    table = [(each["amount"], each["time"].hour, int(at % 10 == 0)) for at, each in enumerate(payments)]
    with (folder / "table.csv").open("w") as file:
        csv.writer(file).writerows([("amount", "hour", "fraud"), *table])


def costs_s(commands: Sequence[tuple[object, ...]], rows: int) -> Iterator[float]:
    with TemporaryDirectory() as folder:
        run, run_in_empty = Casewright(Path(folder)), Casewright(Path(folder, "empty"))
        write_inputs(Path(folder), rows)
        run("migrate")
        for command in commands:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            (run_in_empty if command[0] == "restore" else run)(*command, cwd=folder)
            yield sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report_commands() -> None:
    fixed = dict(zip((command[0] for command in FIXED), costs_s(FIXED, 0), strict=True))
    print("\nCommands, in CPU-seconds:", ", ".join(f"{name} {cost:.2f}" for name, cost in fixed.items()))
    print(f"With {ROWS:,} events -> {10 * ROWS:,}:")
    for command, less, more in zip(GROWING, list(costs_s(GROWING, ROWS)), costs_s(GROWING, 10 * ROWS), strict=True):
        is_growing = more - fixed["model"] > GROWTH_MAX * max(less - fixed["model"], NOISE_S)
        print(f"  {' '.join(command[:2])}: {less:.2f} -> {more:.2f}{', faster than its input' if is_growing else ''}")
    left = {*FILE_COMMANDS, *STORE_COMMANDS}
    print("Not run:", ", ".join(sorted(left - {command[0] for command in FIXED + GROWING})))
