from threading import Event, Thread

from orchestrator import solutions
from orchestrator.events import log_events
from tests.support.monitoring import PAY
from workers import deliveries

RULES = PAY.replace("}}}", "}}, Ping: {fields: {}}, Rated: {fields: {card: string, rating: number}}}")
RULES += "publish: {Ping: {url: 'http://127.0.0.1/slow'}, Pay: {call: bureau, with: card, reply: Rated}}"


def test_a_provider_is_asked_while_a_post_waits_for_its_answer(database, monkeypatch):
    is_posting, is_asked, stop = Event(), Event(), Event()
    monkeypatch.setattr(deliveries, "post", lambda *_: is_posting.set() or stop.wait())
    monkeypatch.setattr(deliveries, "load_providers", lambda: {"bureau": lambda question: is_asked.set()})
    solutions.deploy(solutions.from_files({"pay.rules.yaml": RULES.encode()}))
    time = "2030-01-07T09:00:00Z"
    log_events([{"type": "Ping", "id": "1", "time": time}])
    courier = Thread(target=deliveries.deliver, args=[stop])
    courier.start()
    try:
        assert is_posting.wait(30)
        log_events([{"type": "Pay", "id": "1", "time": time, "card": "C-1", "amount": 5}])
        assert is_asked.wait(30)
    finally:
        stop.set()
        courier.join()
