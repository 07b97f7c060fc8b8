"""A throw-away event log under the example's rule file, for scripts that push transactions through it."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.resources import files
from typing import Any

from benchmarks.harness import (
    scratch_home,
)
from bpmn.errors import Rejection
from orchestrator.rules import label_event, read_rules
from orchestrator.tables.records import chunks

RULES_FILE = files("orchestrator.examples") / "card_fraud" / "card_fraud.rules.yaml"
RULES = read_rules(RULES_FILE.name, RULES_FILE.read_bytes())
BATCH = 1000

# An event, with whether it is a fraud if it is a transaction.
Item = tuple[dict[str, Any], bool | None]


@contextmanager
def scratch_log() -> Iterator[int]:
    """Sets Django up, so a process can do this once. Yields the deployment."""
    with scratch_home():
        from orchestrator import catalog, events

        artifact = catalog.Artifact("rules", "card_fraud", "card_fraud", RULES_FILE.name, RULES_FILE.read_bytes())
        deployment = catalog.store("card_fraud", [artifact]).deployment.id
        events.index_keys(RULES)
        yield deployment


def with_labels(transactions: Iterable[Item], delay: timedelta) -> Iterator[Item]:
    """Each label as it becomes known, until the last transaction."""
    waiting: deque[dict[str, Any]] = deque()
    for event, is_fraud in transactions:
        while waiting and waiting[0]["time"] <= event["time"]:
            yield waiting.popleft(), None
        yield event, is_fraud
        waiting.append(label_event(RULES.event_types["FraudLabel"], event, is_fraud, event["time"] + delay))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    return chunks(items, BATCH)


def log(batch: list[Item]) -> dict[int, bool]:
    """For each transaction's position, whether it is a fraud."""
    from orchestrator.events import log_events

    frauds = {}
    for (_, is_fraud), result in zip(batch, log_events([event for event, _ in batch], publish=False), strict=True):
        if isinstance(result, Rejection):
            raise result
        if is_fraud is not None:
            frauds[result.position] = is_fraud
    return frauds


def features(deployment: int, positions: Iterable[int]) -> Iterator[dict[str, Any]]:
    from orchestrator.events import compute_features

    for values in compute_features(deployment, None, list(positions)):
        if isinstance(values, Rejection):
            raise values
        yield values
