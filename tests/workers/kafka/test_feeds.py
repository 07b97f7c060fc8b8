import pytest

from orchestrator.events.models import Event
from orchestrator.measures import finding, periods
from orchestrator.streams import set_aside
from tests.support.servers import wait_until
from workers.embedded import drain
from workers.rig import Rig

RULES = """
events: {StockTick: {fields: {tags: list, price: number, volume: number}}}
windows: {ticks: {of: StockTick, by_each: combinations(tags), bucket: minute, signals: [price]}}
consume: {%s: {event: StockTick, reader: stock_ticks}}
"""


@pytest.mark.slow
def test_raw_quotes_on_a_topic_become_measures(sqlite, broker, bridging):
    topic = broker.new_topic()
    Rig().deploy({"test.rules.yaml": (RULES % topic).encode()})
    quotes = [{"time": "2024-05-31T14:30:00Z", "symbol": "AAPL", "price": 2, "volume": 1}] * 20
    broker.send(topic, [{"symbol": "AAPL"}, *quotes], key="symbol")

    with bridging(broker):
        wait_until(lambda: Event.objects.count() == 20, "the ticks")
        assert "KeyError" in wait_until(set_aside.waiting().first, "the bad record").reason
    drain()

    period = periods.summarise(finding.find_measure("test", "ticks"), periods.Asked("Technology, aapl"))
    assert period.whole.figures["price"]["sum"] == 40
