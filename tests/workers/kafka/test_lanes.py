import json

import pytest

from bpmn.feel import to_json
from orchestrator.documents import publishing, topics, versions
from orchestrator.people.actors import SYSTEM
from tests.support.documents import RULES, lane, payslip
from tests.support.rules import deploy_rules


@pytest.mark.slow
def test_a_lanes_topic_has_its_entries_in_order_for_each_party(sqlite, broker, bridging):
    topic = broker.new_topic()
    deploy_rules(f"{RULES.decode()}lanes: {{{topic}: {{type: Payslip}}}}")
    publishing.publish([payslip(f"e{n % 3}", year=2000 + n) for n in range(12)], SYSTEM)

    while topics.tend_lanes():
        pass
    with bridging(broker):
        records = broker.read(topic, 12)

    entries = [json.loads(to_json(versions.as_json(entry))) for entry in lane().entries]
    for party in ("e0", "e1", "e2"):
        arrived = [json.loads(record.value) for record in records if record.key == party.encode()]
        assert arrived == [entry for entry in entries if entry["header"]["concerns"] == party]
