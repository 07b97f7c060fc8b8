from django.http import HttpResponse
from django.shortcuts import render

from orchestrator.people.actors import Role
from orchestrator.queues.selection import Queue, selection_for
from orchestrator.queues.team import DAYS, Figure, read_team, teams_of
from webapp.charts.shapes import Bars, Columns, Mark
from webapp.pages.entry import Request, page
from webapp.work.queue_links import link_to, sidebar_for
from webapp.work.queue_times import zone_of


def mark(label: str, figure: Figure) -> Mark:
    return Mark(label, figure.count, link_to(figure.selection))


@page((Role.LEAD,))
def team(request: Request) -> HttpResponse:
    actor, zone = request.user.actor, zone_of(request)
    chosen = selection_for(actor, Queue.OPEN, {"team": request.GET.get("team", "")}).team
    figures = read_team(actor, chosen, zone)
    days = [(f"{day.date:%a} {day.date.day} {day.date:%b}", day) for day in figures.days]
    flow = [
        (f"{day.date:%a}\n{day.date.day}", [mark(f"Came in, {name}", day.began), mark(f"Closed, {name}", day.ended)])
        for name, day in days
    ]
    began, ended = sum(day.began.count for day in figures.days), sum(day.ended.count for day in figures.days)
    rates = [
        (kind, [(rate, mark("", rate.judged), mark("", rate.false)) for rate in found])
        for kind, found in (("rule", figures.rules), ("model version", figures.models))
    ]
    context = {
        "sidebar": sidebar_for(request),
        "chosen": chosen,
        "teams": teams_of(actor),
        "days": DAYS,
        "period": f"{days[0][0]} to today, {zone}",
        "headlines": [mark(label, figure) for label, figure in figures.headlines.items()],
        "flow": Columns([f"{began:,} came in", f"{ended:,} closed"], flow),
        "ages": Bars([mark(label, figure) for label, figure in figures.ages.items()]),
        "loads": [
            [mark(load.name, each) for each in (load.open, load.overdue, load.completed)] for load in figures.loads
        ],
        "heaviest": max((load.open.count for load in figures.loads), default=0),
        "rates": rates,
    }
    return render(request, "work/team.html", context)
