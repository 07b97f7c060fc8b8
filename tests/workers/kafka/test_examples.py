"""Both shipped solutions, through the real commands."""

import json
from collections import Counter
from threading import Event, Thread

import pytest

from orchestrator.processes.models import Instance, Task
from orchestrator.solutions import deploy, find_solution
from tests.support.kafka import on_topic
from tests.support.servers import wait_until
from tests.support.transactions import usual_then_fraud
from workers.reactive_fraud import features, scoring, wire

pytestmark = pytest.mark.slow


def test_serve_and_the_two_services_screen_transactions_from_both_topics(sqlite, broker, casewright, tmp_path):
    casewright.env |= broker.environment()
    payments, topic = broker.new_topic(), broker.new_topic()
    for example, its_topic in (("card_fraud", payments), ("reactive_fraud", topic)):
        deploy(find_solution(str(on_topic(example, its_topic, tmp_path / example))))
    broker.send(payments, usual_then_fraud(), key="card")
    broker.send(topic, [b"not JSON"])
    ids = casewright("reactive_fraud", "send", "--topic", topic, "--count", 20).stdout.split()
    fraud = {"v1": -6, "v5": 4, "v9": -4, "v13": 3}
    broker.send(topic, [{"id": "fraud", "action": "Transaction Received", "data": fraud}], key="id")
    calculated = features.calculate([*({"id": id} for id in ids), {"id": "fraud", "data": fraud}])
    verdicts = scoring.score(scoring.load(scoring.SHIPPED_MODEL), calculated)
    frauds = {verdict["id"] for verdict in verdicts if verdict["p.label"] == "1"}

    with (
        casewright.serving() as (_, server),
        casewright.started("reactive_fraud", "features", "--topic", topic) as calculating,
        casewright.started("reactive_fraud", "scoring", "--topic", topic) as scorer,
    ):
        records = broker.read(topic, 1 + 4 * 21 + len(frauds))
        approved = Instance.objects.filter(end_element="approved")
        wait_until(lambda: approved.count() + Task.objects.count() == 21 + 32, "every decision")

    assert "fraud" in frauds
    assert frauds | {"C1"} == {task.instance.business_key for task in Task.objects.all()}
    said = [json.loads(record.value) for record in records if record.key == b"fraud"]
    assert Counter(record["action"] for record in said) == Counter(
        ["Transaction Received", "Calc Features", "Features Calculated", "Fraudulent Transaction", "Evaluate Fraud"]
    )
    assert (server.returncode, calculating.returncode, scorer.returncode) == (0, 0, 0)


def test_an_answer_that_is_too_large_to_send_holds_up_no_other(broker, settings):
    settings.KAFKA_SERVERS, topic, stop = broker.address.split(","), broker.new_topic(1), Event()
    broker.send(topic, [{"id": id, "action": "Ask"} for id in ("large", "small")])

    def answer(asked):
        return [{"id": each["id"], "data": "x" * (2**23 if each["id"] == "large" else 1)} for each in asked]

    (service := Thread(target=wire.serve, args=[topic, topic, "Ask", answer, stop])).start()
    try:
        wait_until(lambda: broker.committed(topic, topic) >= 2, "both to be passed", 15)
    finally:
        stop.set()
        service.join()

    assert [record.key for record in broker.read(topic)[2:]] == [b"small"]
