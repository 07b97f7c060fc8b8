"""A slice of the Handbook's file, as a user would load it."""

import gzip
import re
from itertools import islice

from orchestrator.events.models import Event
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Instance, Task
from tests.support.programs import shared

ROWS = 80_000  # past the first week, so that labels and transactions interleave
COLUMNS = ["id=TRANSACTION_ID", "time=TX_DATETIME", "card=CUSTOMER_ID", "terminal=TERMINAL_ID", "amount=TX_AMOUNT"]


def test_every_row_gets_a_decision_every_alert_a_case_and_loading_again_adds_nothing(sqlite, casewright, tmp_path):
    with (
        gzip.open(shared("data/handbook_raw.csv.gz")) as whole,
        gzip.open(file := tmp_path / "slice.csv.gz", "w") as part,
    ):
        part.writelines(islice(whole, 1 + ROWS))
    ingest = ["ingest", file, "--map", *COLUMNS, "--label", "TX_FRAUD", "--label-delay", "P7D", "--wait"]
    casewright("deploy", "card_fraud")

    first, again = casewright(*ingest), casewright(*ingest)

    endings = {name: int(count.replace(",", "")) for count, name in re.findall(r"(\S+) ended at (.+)", first.stdout)}
    flagged = ROWS - endings["Approved"]
    assert (sum(endings.values()), 0.001 < flagged / ROWS < 0.01) == (ROWS, True)
    alerts = [alert for task in Task.objects.all() for alert in variables_of(task.instance)["alerts"]]
    spot_checks = [alert for alert in alerts if alert["decision"] == "approve"]
    assert len(alerts) - len(spot_checks) == flagged
    assert {alert["rule"] for alert in spot_checks} == {"Spot check"}
    assert 0.0005 < len(spot_checks) / endings["Approved"] < 0.0015
    assert f"logged: 0, already there: {ROWS:,}" in again.stdout
    assert (Event.objects.count(), Instance.objects.filter(process="card_fraud").count()) == (2 * ROWS, ROWS)
    times = list(Event.objects.order_by("position").values_list("time_us", flat=True))
    assert times == sorted(times)
