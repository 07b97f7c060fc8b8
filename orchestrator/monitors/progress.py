"""How far the monitors have come, for any process to read."""

from collections import Counter
from collections.abc import Iterator, Mapping

from orchestrator.database import query
from orchestrator.measures.models import StoredMeasure
from orchestrator.monitors.models import Monitor, RuleFailure
from orchestrator.processes.outcomes import Outcome, outcomes_of_events
from orchestrator.rules.evaluator import Evaluator
from orchestrator.tables.records import chunks

BATCH = 1000

Figures = dict[str, dict[str, float]]


def log_end() -> int:
    return int(query("SELECT coalesce(max(position), 0) FROM orchestrator_log")[0][0])


def behind(position: int) -> list[str]:
    """The files whose rules are on their way there."""
    on_the_way = Monitor.objects.filter(position__lt=position, error=None)
    filling = StoredMeasure.objects.filter(position__lt=position).exclude(file__in=stuck())
    return [
        *(f"the rules of {key}" for key in on_the_way.values_list("key", flat=True)),
        *(f"the measures of {key}" for key in filling.values_list("file", flat=True).distinct()),
    ]


def stuck() -> dict[str, str | None]:
    return dict(Monitor.objects.exclude(error=None).values_list("key", "error"))


def derived_after(position: int) -> Counter[str]:
    joined = "orchestrator_derivation d JOIN orchestrator_event e ON e.position = d.position"
    return Counter(dict(query(f"SELECT e.type, count(*) FROM {joined} WHERE d.position > %s GROUP BY 1", position)))


def outcomes_after(position: int) -> Iterator[Outcome]:
    """Of the instances that derived events have started."""
    joined = "orchestrator_derivation d JOIN orchestrator_instance i ON i.event = d.position"
    starts = [at for (at,) in query(f"SELECT DISTINCT d.position FROM {joined} WHERE d.position > %s", position)]
    for batch in chunks(starts, BATCH):
        yield from outcomes_of_events(batch).values()


def failures_after(position: int) -> Counter[str]:
    failures = RuleFailure.objects.filter(position__gt=position).values_list("rule", "reason")
    return Counter(f"{rule}: {reason}" for rule, reason in failures.iterator())


def with_batch(figures: Figures, evaluator: Evaluator) -> Figures:
    firings = Counter(derived.event.type for derived in evaluator.derived)
    failures = Counter(failure.rule for failure in evaluator.failures)
    batch: dict[str, Mapping[str, float]] = {"seconds": evaluator.seconds, "firings": firings, "failures": failures}
    return {
        rule: {name: figures.get(rule, {}).get(name, 0) + counts[rule] for name, counts in batch.items()}
        for rule in evaluator.rules.rules
    }
