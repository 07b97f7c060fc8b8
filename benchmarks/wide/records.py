"""Kafka records, as the bridge hands them on."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from orchestrator import clock
from orchestrator.streams.receiving import receive
from orchestrator.streams.records import Incoming, fingerprint

BATCH = 200


def records(topic: str, values: Iterable[bytes]) -> list[Incoming]:
    return [
        Incoming(topic, 0, offset, None, value, clock.now(), None, fingerprint(topic, 0, offset, 0, value))
        for offset, value in enumerate(values)
    ]


def batches() -> dict[str, list[Incoming]]:
    numbers = range(BATCH)
    payment = {"type": "CardTransaction", "time": clock.now().isoformat(), "terminal": "T1", "amount": 5}
    sent: dict[str, tuple[str, list[Any]]] = {
        "events": ("card.payment", [payment | {"id": f"k{n}", "card": f"C{n:05}"} for n in numbers]),
        "starts": ("card.transaction", [{"action": "Transaction Received", "id": f"k{n}"} for n in numbers]),
        "stray replies": ("card.transaction", [{"action": "Transaction OK", "id": f"k{n}"} for n in numbers]),
        "refused records": ("card.payment", [{"id": n} for n in numbers]),
    }
    return {
        f"Kafka, {BATCH} {name}": records(topic, (json.dumps(value).encode() for value in values))
        for name, (topic, values) in sent.items()
    }


def receiving(batch: list[Incoming]) -> Callable[[], int]:
    def work() -> int:
        receive(batch)
        return len(batch)

    return work
