"""Feed readers: Python functions that make events of raw records, whether from a file, HTTP or Kafka."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import blake2b
from itertools import islice
from typing import Any

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables, from_python, to_text
from orchestrator.events import Logged, log_events
from orchestrator.rules.document import unknown
from orchestrator.tables import name_key

Reader = Callable[[dict[str, Any]], Any]

EVENTS_PER_RECORD_MAX = 1000
DECIMAL = re.compile(r"-?\d+\.\d+")
# Not one with more digits than a datetime keeps.
DAY_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ](?!.*\d{7})")

registries: list[Callable[[], Mapping[str, Reader]]] = []
"""Readers are registered in the layer above, which hands them down here."""


def readers() -> dict[str, Reader]:
    return {name: reader for registry in registries for name, reader in registry().items()}


class Feed:
    """The records of one file, request or Kafka record."""

    def __init__(self, name: str) -> None:
        if name not in (known := readers()):
            how = "one is registered with @feed_reader in a module that CASEWRIGHT_HANDLERS names"
            raise NotFound(f"{unknown('feed reader', name, known)} ({how})")
        self.name, self.reader = name, known[name]
        self._twins: Counter[str] = Counter()

    def events_in(self, record: object, origin: str = "") -> list[Variables]:
        """One without an id gets one from `origin`, or from the record. Equal records stay separate events."""
        if not isinstance(record, dict):
            raise Rejection("a record is an object with named members")
        return self.with_ids(self.read(dict(record)), origin or fingerprint(record))

    def with_ids(self, events: list[Variables], origin: str) -> list[Variables]:
        for event in events:
            if event.get("id") is None:
                self._twins[origin] += 1
                event["id"] = f"{origin}-{self._twins[origin]}"
        return events

    def read(self, record: dict[str, Any]) -> list[Variables]:
        try:
            made = self.reader(record)
            each = () if made is None else [made] if isinstance(made, Mapping | str) else made
            events = [from_python(event) for event in islice(each, EVENTS_PER_RECORD_MAX + 1)]
        except Rejection:
            raise
        except Exception as error:
            raise Rejection(f"the feed reader {self.name} failed: {type(error).__name__}: {error}") from None
        if len(events) > EVENTS_PER_RECORD_MAX or any(type(event) is not dict for event in events):
            raise Rejection(
                f"the feed reader {self.name} must return an event as a dict, "
                f"up to {EVENTS_PER_RECORD_MAX:,} of them, or None"
            )
        return events

    def log(self, records: Sequence[object]) -> list[list[Logged] | Rejection]:
        """For each record its events, or the first refusal among them. The others are logged all the same."""
        made: list[list[Variables] | Rejection] = []
        for record in records:
            try:
                made.append(self.events_in(record))
            except Rejection as rejection:
                made.append(rejection)
        results = iter(log_events([event for events in made if isinstance(events, list) for event in events]))
        return [outcome(list(islice(results, len(of)))) if isinstance(of, list) else of for of in made]


def fingerprint(record: Mapping[str, Any]) -> str:
    """The same whether the record came as JSON or as text, and after a spreadsheet has made 1.5 of 1.50."""
    parts = sorted((name_key(name), plain(value)) for name, value in record.items() if value not in (None, ""))
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def plain(value: Any) -> str:
    text = value.isoformat() if isinstance(value, datetime) else to_text(value)
    with suppress(ValueError):
        if DECIMAL.fullmatch(text):
            return text.rstrip("0").rstrip(".")
        if DAY_AND_TIME.match(text):
            return datetime.fromisoformat(text).isoformat()
    return text


def outcome(results: list[Logged | Rejection]) -> list[Logged] | Rejection:
    refusal = next((result for result in results if isinstance(result, Rejection)), None)
    return refusal or [result for result in results if isinstance(result, Logged)]
