from datetime import UTC, datetime

from orchestrator.events import log_events
from orchestrator.measures import finding, periods

TICKS = """
timezone: {zone}
events:
  Tick: {{fields: {{tags: list, price: number, volume: optional number, locations: optional list}}}}
windows:
  ticks: {{of: Tick, by_each: 'combinations(tags, {{AAPL: "Apple"}})', bucket: PT1M, signals: [price, volume]}}
"""
START = datetime(2024, 3, 1, tzinfo=UTC)


def deploy(rig, more="", zone="UTC"):
    rig.deploy({"market.rules.yaml": (TICKS.format(zone=zone) + more).encode()})


def tick(id, tags, price, time=START, **more):
    return {"type": "Tick", "id": str(id), "time": time, "tags": tags, "price": price, **more}


def send(rig, *events):
    results = log_events(events)
    assert [result for result in results if isinstance(result, Exception)] == []
    rig.settle()
    return [result.position for result in results]


def read(key, name="ticks", **asked):
    return periods.summarise(finding.find_measure("market", name), periods.Asked(key, **asked))


def labels(text="", **asked):
    return [hit.index.label for hit in finding.search(finding.Search(text, **asked), 100)]
