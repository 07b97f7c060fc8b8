"""What a reader must know before trusting a report's figures."""

from collections import Counter
from collections.abc import Iterator, Mapping

from orchestrator.catalog.models import Deployment, Version
from orchestrator.events.models import Event, Quiet
from orchestrator.replay.period import Period, as_history, moment
from orchestrator.replay.report import Report
from orchestrator.replay.sides import Side
from orchestrator.retention.models import Policy
from orchestrator.scoring.models import Trial

BASELINES = {
    "replayed": "The live solution was replayed too, as the baseline.",
    "none": "Nothing of this solution is live, so there is no baseline.",
}


def about(report: Report, live: Side, draft: Side, period: Period, counts: Mapping[str, Counter[str]]) -> Iterator[str]:
    if report.baseline in BASELINES:
        loaded = period.is_history and live.files
        yield (
            "These events were loaded as history, and have no recorded decisions. " * bool(loaded)
            + BASELINES[report.baseline]
        )
    else:
        yield from about_live(live, period)
    yield from about_data(draft, period)
    if count := report.decisions.not_compared:
        yield f"Decisions not compared: {count:,}. Their live instances have expired, were erased, or still run."
    for name, count in counts["lacking"].items():
        yield f"Events that lack {name}, which the draft reads as null: {count:,}."
    for name, count in counts["left_out"].items():
        yield f"{name} events that the live solution caused and the draft did not, and so never saw: {count:,}."
    for name, count in counts["unasked"].items():
        yield f"Questions to the provider {name} with no recorded reply: {count:,}. What would follow is unknown."
    for reason, count in counts["failures"].items():
        yield f"Failures of the draft's rules: {count:,}, such as in {reason[:300]}"
    for reason, count in counts["refused"].items():
        yield f"Events and messages that the draft refused: {count:,}, as {reason[:300]}"
    if report.detection is None:
        yield "No label or verdict tells of fraud or of a false alarm in this period, so neither is counted."
    if untimed := [task.name for task in report.workload.tasks if task.minutes is None]:
        yield (
            f"No handling time is recorded for: {', '.join(untimed)}. "
            f"{'Handler hours leave these out' if report.workload.handler_hours else 'So there are no handler hours'}. "
            "A time is recorded when someone takes a task and then completes it."
        )


def about_live(live: Side, period: Period) -> Iterator[str]:
    versions = Version.objects.filter(key__in=[key for _, key in live.parts])
    if count := Deployment.objects.filter(
        id__in=versions.values("deployment"), deployed_at__gt=moment(period.began_us)
    ).count():
        yield (
            f"Deployments since this period began: {count:,}. The live side is what was decided then, by the versions "
            "of that time. To compare with today's versions, have the live solution replayed too."
        )
    if Trial.objects.filter(key__in=[key for _, key in live.parts], share__gt=0).exists():
        yield "A model on trial decides a share of the live traffic. The draft scores all of it with its own."
    within = Event.objects.filter(position__range=(period.first, period.last), type__in=live.messaging | live.watched)
    if Quiet.objects.filter(last__gte=period.first).exists() and within.filter(as_history()).exists():
        yield "Some events of this period were loaded as history. They fill windows, and are not decided."


def about_data(draft: Side, period: Period) -> Iterator[str]:
    erased = Event.objects.filter(type__in=draft.inputs, time_us=None, position__lte=period.last).count()
    if erased:
        yield f"Erased events in or before this period: {erased:,}. Decisions that had them in a window may differ."
    expiring = Policy.objects.filter(of=Policy.Of.EVENT, key__in=draft.inputs, deleted__gt=0)
    for name, days in expiring.values_list("key", "days"):
        reach_us = draft.reach_us(name)
        oldest_us = (
            Event.objects.filter(type=name, time_us__isnull=False)
            .order_by("time_us")
            .values_list("time_us", flat=True)
            .first()
        )
        if reach_us is None or oldest_us is None or oldest_us > period.earliest_us - reach_us:
            yield f"{name} events expire after {days:,} days, so early windows lack some that live had."
