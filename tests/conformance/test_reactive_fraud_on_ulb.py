"""The example, with a model that was trained on real transactions in place of its own."""

import csv
import gzip
import json

import pytest

from orchestrator.processes.models import Instance, Task
from tests.support.h2o import predicted_by_h2o, trained
from tests.support.kafka import kafka_broker, on_topic
from tests.support.programs import shared
from tests.support.servers import wait_until


def test_every_verdict_equals_that_of_h2o(sqlite, casewright, tmp_path):
    table = shared("data/ulb_sample_5492.csv.gz")
    with gzip.open(table, "rt", newline="") as file:
        rows = list(csv.DictReader(file))
    estimator, model, _ = trained(table, "Class")
    mojo = estimator.download_mojo(str(tmp_path / "ulb.zip"))
    expected = predicted_by_h2o(estimator, model, rows, tmp_path)
    frauds = {str(id) for id, label in enumerate(expected["predict"]) if label == "1"}
    data = [{name.lower(): value for name, value in row.items() if name != "Class"} for row in rows]

    with kafka_broker() as broker:
        casewright.env |= broker.environment()
        casewright("deploy", on_topic("reactive_fraud", topic := broker.new_topic(), tmp_path / "solution"))
        starts = [{"id": str(id), "action": "Transaction Received", "data": row} for id, row in enumerate(data)]
        broker.send(topic, starts, key="id")
        with (
            casewright.serving(),
            casewright.started("reactive_fraud", "features", "--topic", topic),
            casewright.started("reactive_fraud", "scoring", "--topic", topic, "--model", mojo),
        ):
            approved = Instance.objects.filter(end_element="approved")
            wait_until(lambda: approved.count() + Task.objects.count() == len(rows), "every decision", 400)
            said = [json.loads(record.value) for record in broker.read(topic, 4 * len(rows) + len(frauds))]

    verdicts = {int(record["id"]): record for record in said if "p.label" in record}
    assert [verdicts[id]["p.label"] for id in range(len(rows))] == expected["predict"]
    for field, column in (("p.classProbability", "p0"), ("fraudProbability", "p1")):
        assert [float(verdicts[id][field]) for id in range(len(rows))] == pytest.approx(expected[column], abs=1e-9)
    assert {record["id"] for record in said if record["action"] == "Evaluate Fraud"} == frauds
    assert set(Task.objects.values_list("instance__business_key", flat=True)) == frauds
    assert 400 < len(frauds) < 600
