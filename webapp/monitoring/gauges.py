"""The state of the whole installation, read at each scrape. Every query reads only what is unfinished."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db.models import Count, Min, Model, Q, QuerySet
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orchestrator import clock
from orchestrator.catalog.models import Version
from orchestrator.events.models import Delivery
from orchestrator.monitors import log_end
from orchestrator.monitors.models import Monitor, RuleFailure
from orchestrator.outbox.models import Outgoing
from orchestrator.processes.models import HeldMessage, Incident, Instance, Job, State, Task, Timer, Trigger
from orchestrator.streams.models import SetAside

RULE_FIGURES = {
    "seconds": "Time spent in evaluating a rule.",
    "firings": "Events that a rule has derived.",
    "failures": "Events that a rule has failed on.",
}


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        yield from jobs(now)
        yield from processes(now)
        yield from timers(now)
        yield from records(now)
        yield single("held_messages", "Messages that nothing could take yet.", HeldMessage.objects.count())
        position = log_end()
        yield single("event_log_position", "The position of the newest event.", position)
        yield from monitors(now, position)


def jobs(now: datetime) -> Iterator[Metric]:
    ready = Q(available_at__lte=now)
    topics = Job.objects.values_list("topic").annotate(
        unfinished=Count("*"), ready=Count("topic", filter=ready), oldest=Min("available_at", filter=ready)
    )
    rows = list(topics)
    yield labelled("jobs", "Unfinished jobs, in any state.", "topic", {row[0]: row[1] for row in rows})
    yield labelled("jobs_ready", "Jobs that wait for a worker.", "topic", {row[0]: row[2] for row in rows})
    ages = {row[0]: seconds_since(row[3], now) for row in rows}
    yield labelled("oldest_ready_job_age_seconds", "The longest that a job has waited for a worker.", "topic", ages)


def processes(now: datetime) -> Iterator[Metric]:
    """Each deployed process is there even at zero, so that an alert can tell none from no data."""
    zeros = dict.fromkeys(Version.objects.filter(kind="process").values_list("key", flat=True).distinct(), 0)

    def per_process(name: str, meaning: str, rows: QuerySet[Model], process: str = "instance__process") -> Metric:
        return labelled(name, meaning, "process", zeros | dict(rows.values_list(process).annotate(Count("id"))))

    tasks = Task.objects.filter(state=State.ACTIVE)
    yield per_process("active_instances", "Instances that run.", Instance.objects.filter(ended_at=None), "process")
    yield per_process("open_incidents", "Stops that need an operator.", Incident.objects.filter(resolved_at=None))
    yield per_process("open_tasks", "Tasks that wait for a person.", tasks)
    yield per_process("overdue_tasks", "Open tasks that are past their due date.", tasks.filter(due__lt=now))


def timers(now: datetime) -> Iterator[Metric]:
    late = [
        model.objects.filter(due__lte=now).aggregate(count=Count("*"), oldest=Min("due")) for model in (Timer, Trigger)
    ]
    yield single("late_timers", "Timers that are due and have not fired.", sum(each["count"] for each in late))
    delay_s = max(seconds_since(each["oldest"], now) for each in late)
    yield single("timer_delay_seconds", "The longest delay of such a timer.", delay_s)


def records(now: datetime) -> Iterator[Metric]:
    rows = list(Outgoing.objects.values_list("topic").annotate(count=Count("*"), oldest=Min("created_at")))
    yield labelled("outgoing_records", "Records that wait to go to Kafka.", "topic", {row[0]: row[1] for row in rows})
    ages = {row[0]: seconds_since(row[2], now) for row in rows}
    yield labelled("oldest_outgoing_record_age_seconds", "The longest that a record has waited.", "topic", ages)
    set_aside = SetAside.objects.filter(outcome=None).values_list("topic").annotate(Count("id"))
    yield labelled("set_aside_records", "Refused Kafka records that need an operator.", "topic", dict(set_aside))


def monitors(now: datetime, end: int) -> Iterator[Metric]:
    rows = list(Monitor.objects.order_by("key"))
    lags = {row.key: max(end - row.position, 0) for row in rows}
    yield labelled("monitor_lag_events", "Logged events that a rule file has yet to see.", "file", lags)
    running = {row.key: int(bool(row.held_until and row.held_until > now and not row.error)) for row in rows}
    yield labelled("monitor_running", "1 while a monitor holds a rule file, and is not stuck.", "file", running)
    for figure, meaning in RULE_FIGURES.items():
        family = CounterMetricFamily(f"casewright_rule_{figure}", meaning, labels=["file", "rule"])
        for row in rows:
            for rule, figures in sorted(row.figures.items()):
                family.add_metric([row.key, rule], figures[figure])
        yield family
    set_aside = RuleFailure.objects.values_list("rule").annotate(Count("id"))
    yield labelled("set_aside_events", "Events that a rule or its publishing failed on.", "rule", dict(set_aside))
    yield single("deliveries", "Events on their way to a URL or a data provider.", Delivery.objects.count())


def seconds_since(time: datetime | None, now: datetime) -> float:
    return (now - time).total_seconds() if time else 0


def single(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"casewright_{name}", meaning, value)


def labelled(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"casewright_{name}", meaning, labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family
