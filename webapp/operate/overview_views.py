from dataclasses import dataclass
from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from orchestrator import clock
from orchestrator.processes import causes, listing
from orchestrator.processes.models import HeldMessage
from orchestrator.repair import lags, switches, topics
from orchestrator.repair.models import Batch
from orchestrator.reports import figures
from orchestrator.reports.following import freshen
from orchestrator.reports.periods import Period
from orchestrator.streams import set_aside
from webapp.charts.shapes import Columns, Mark
from webapp.operate.report_views import in_words
from webapp.operate.selections import rows_link
from webapp.pages.areas import OPERATE
from webapp.pages.entry import Request, page
from webapp.pages.formats import lasting, up_to

CAUSES_SHOWN, BATCHES_SHOWN = 6, 5
# Anything shorter is the ordinary delay of a busy system.
WORRYING = timedelta(minutes=1)


@dataclass(frozen=True)
class Tile:
    name: str
    figure: str
    note: str
    link: str
    tone: str = ""


@page(OPERATE.roles)
def overview(request: Request) -> HttpResponse:
    is_fresh, versions, groups = freshen(), figures.versions_of(), causes.groups()
    context = {
        "is_behind": not is_fresh,
        "tiles": [*flow_tiles(versions, len(groups)), *job_tiles(), *lag_tiles(), *message_tiles()],
        "groups": groups[:CAUSES_SHOWN],
        "group_count": len(groups),
        "chart": throughput(versions),
        "batches": Batch.objects.filter(state__in=("running", "paused")).order_by("id")[:BATCHES_SHOWN],
    }
    return render(request, "operate/overview.html", context | process_list())


@page(OPERATE.roles)
def incidents(request: Request) -> HttpResponse:
    return render(request, "operate/incidents.html", {"groups": causes.groups(), "groups_max": causes.GROUPS_SHOWN})


def process_list() -> dict[str, object]:
    return {"tallies": listing.tallies(), "count_max": listing.COUNT_MAX, "suspended": switches.suspended_versions()}


def flow_tiles(versions: list[int], cause_count: int) -> list[Tile]:
    minutes, stopped = figures.throughput(versions), causes.open_incidents().count()
    started, rows = sum(minute.started for minute in minutes), rows_link(started_since=minutes[0].since.isoformat())
    note = f"{up_to(cause_count, causes.GROUPS_SHOWN - 1)} cause{'s' * (cause_count != 1)}" if stopped else "None open"
    return [
        Tile("Started, last hour", f"{started:,}", f"{minutes[-2].started:,} in the last full minute", rows),
        Tile("Incidents", f"{stopped:,}", note, reverse("operate:incidents"), "error" if stopped else ""),
    ]


def job_tiles() -> list[Tile]:
    health, workers = topics.health(), reverse("operate:workers")
    unserved = [topic.name for topic in health if topic.is_unserved]
    oldest = Tile("Oldest job", "None", "No job waits for a worker", workers)
    if waiting := [(topic.oldest, topic.name) for topic in health if topic.oldest]:
        since, name = min(waiting)
        tone = "warning" if clock.now() - since > WORRYING else ""
        oldest = Tile("Oldest job", lasting(since), name, rows_link(topic=name), tone)
    note, tone = (", ".join(unserved), "error") if unserved else ("Each job has a worker", "")
    return [oldest, Tile("Topics with no worker", f"{len(unserved):,}", note, workers, tone)]


def lag_tiles() -> list[Tile]:
    lag, consumers = lags.timer_lag(), lags.consumers()
    behind = [consumer for consumer in consumers if consumer.behind]
    timers = Tile("Timer lag", in_words(lag) if lag else "None", "Timers fire on time", rows_link(late="on"))
    if lag > WORRYING:
        timers = Tile(timers.name, timers.figure, "See that a scheduler runs", timers.link, "error")
    worst = max(behind, key=lambda consumer: consumer.behind, default=None)
    is_stuck = any(each.since and clock.now() - each.since > WORRYING for each in behind)
    figure, note = (f"{worst.behind:,} {worst.reads}", worst.name) if worst else ("None", "Every consumer keeps up")
    if silent := next((each for each in consumers if each.as_of), None):
        figure, note, is_stuck = figure if worst else "Unknown", f"{silent.name}: see that a bridge runs", True
    link = f"{reverse('operate:workers')}#consumers"
    return [timers, Tile("Consumer lag", figure, note, link, "warning" if is_stuck else "")]


def message_tiles() -> list[Tile]:
    most = listing.COUNT_MAX
    held, dead = (rows.values("id")[: most + 1].count() for rows in (HeldMessage.objects.all(), set_aside.waiting()))
    tone = "error" if dead else ""
    return [
        Tile("Held messages", up_to(held, most), "Nothing waits for them yet", reverse("operate:messages")),
        Tile("Dead letters", up_to(dead, most), "Kafka records set aside", reverse("operate:records"), tone),
    ]


def throughput(versions: list[int]) -> Columns:
    hours = figures.volumes(versions, Period.last(hours=23))
    groups = []
    for ago, hour in zip(reversed(range(len(hours))), hours, strict=True):
        name, since, until = f"{ago} h ago" if ago else "this hour", hour.since.isoformat(), hour.until.isoformat()
        marks = [
            Mark(f"Started {name}", hour.started, rows_link(started_since=since, started_until=until)),
            Mark(
                f"Completed {name}", hour.completed, rows_link(state="completed", ended_since=since, ended_until=until)
            ),
        ]
        groups.append(("" if ago % 6 else name if ago else "Now", marks))
    return Columns(["Started", "Completed"], groups)
