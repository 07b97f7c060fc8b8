from datetime import timedelta
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.reports import cycles, figures
from orchestrator.reports.event_log import event_log
from orchestrator.reports.following import freshen
from orchestrator.reports.periods import ALWAYS, Period, from_ms
from orchestrator.reports.tallies import Total
from orchestrator.tables.records import chunks
from orchestrator.tables.writing import csv_lines
from webapp.operate.report_forms import PERIODS, ReportForm, period_of
from webapp.operate.selections import rows_link
from webapp.pages.areas import OPERATE
from webapp.pages.downloads import spreadsheet
from webapp.pages.entry import Request, checked, page

DEFAULT_PERIOD = "30d"
LINES_AT_ONCE = 500
UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def chosen(request: Request) -> dict[str, Any]:
    given = checked(ReportForm(request.GET))
    live = catalog.live(Kind.PROCESS)
    name = "" if given["since"] or given["until"] else given["period"] or DEFAULT_PERIOD
    return {
        "processes": live,
        "process": given["process"] or (live[0].key if live else ""),
        "number": given["version"],
        "period_name": name,
        "period": period_of(name, given["since"], given["until"]),
    }


@page(OPERATE.roles)
def report(request: Request) -> HttpResponse:
    context: dict[str, Any] = chosen(request) | {"periods": PERIODS}
    if context["process"]:
        context |= {"is_behind": not freshen()} | Report(
            context["process"], context["number"], context["period"]
        ).read()
    return render(request, "operate/report.html", context)


@page(OPERATE.roles)
def export(request: Request) -> Any:
    given = chosen(request)
    lines = csv_lines(event_log(given["process"], given["number"], given["period"]))
    parts = map("".join, chunks(lines, LINES_AT_ONCE))
    return StreamingHttpResponse(parts, headers=dict(spreadsheet([], f"{given['process']}-log.csv").items()))


class Report:
    """The figures in words, each with the address of the instances behind it."""

    def __init__(self, process: str, number: int | None, period: Period) -> None:
        self.process, self.period = process, period
        self.versions = figures.versions_of(process, number)
        self.only = self.versions[0] if number else None
        version = catalog.current().version
        self.elements = {
            id: each for v in self.versions for id, each in catalog.process_of(version(v)).elements.items()
        }

    def read(self) -> dict[str, object]:
        volumes, times = figures.volumes(self.versions, self.period), cycles.cycle_times(self.versions, self.period)
        numbers = Version.objects.filter(kind=Kind.PROCESS, key=self.process).values_list("number", flat=True)
        return {
            "numbers": numbers.order_by("-number"),
            "counts": [
                ("Started", sum(each.started for each in volumes), self.rows() if self.period == ALWAYS else ""),
                ("Completed", times.total.count, self.rows(self.period, state="completed")),
                ("Cancelled", sum(each.cancelled for each in volumes), self.rows(self.period, state="cancelled")),
            ],
            "chart": self.chart(volumes),
            "times": times,
            "percentiles": self.percentiles(times),
            "waits": self.waits(),
            "ways": self.ways(times.total),
            "slowest": [
                {"instance": slow.instance, "lasted": in_words(slow.lasted), "names": self.names(slow.elements)}
                for slow in cycles.slowest(self.versions, self.period)
            ],
        }

    def rows(self, ended: Period | None = None, **more: object) -> str:
        wanted = {"process": self.process, "version": self.only} | more
        if ended:
            first_ms, last_ms = ended.bounds_ms
            wanted["ended_since"] = ended.since and from_ms(first_ms).isoformat()
            wanted["ended_until"] = ended.until and from_ms(last_ms + 1).isoformat()
        return rows_link(**wanted)

    def names(self, elements: list[str]) -> list[str]:
        """Gateways add nothing to a path."""
        known = ((id, self.elements.get(id)) for id in elements)
        return [(each and each.name) or id for id, each in known if not (each and each.kind.endswith("Gateway"))]

    def chart(self, volumes: list[figures.Volume]) -> dict[str, object]:
        highest = max((max(each.started, each.completed) for each in volumes), default=0)
        bars = [
            {
                "volume": each,
                "x": number,
                "started": f"{100 * each.started / (highest or 1):.1f}",
                "completed": f"{100 * each.completed / (highest or 1):.1f}",
                "rows": self.rows(Period(each.since, each.until), state="completed"),
            }
            for number, each in enumerate(volumes)
        ]
        width = max((each.until - each.since for each in volumes), default=timedelta())
        return {"highest": highest, "bars": bars, "width": in_words(width), "volumes": volumes}

    def percentiles(self, times: cycles.CycleTimes) -> list[tuple[str, str]]:
        named = [("Median" if p == 50 else f"{p}% within", time) for p, time in times.percentiles.items()]
        return [
            (name, in_words(time))
            for name, time in (*named, ("Longest", times.total.longest), ("Mean", times.total.mean))
        ]

    def waits(self) -> list[dict[str, object]]:
        """Where time goes, the most first."""
        stays, live = figures.heat(self.versions, self.period).stays, figures.live_counts(self.versions)
        waited = {id: total for id in stays | live if (total := stays.get(id, Total())).total_ms or id in live}
        return [
            {
                "name": each.name if (each := self.elements.get(id)) and each.name else id,
                "total": total,
                "mean": in_words(total.mean),
                "longest": in_words(total.longest),
                "most_ms": max(other.total_ms for other in waited.values()),
                "sum": in_words(timedelta(milliseconds=total.total_ms)),
                "live": live.get(id, 0),
                "passed_rows": self.rows(passed=id),
                "live_rows": self.rows(at=id),
            }
            for id, total in sorted(waited.items(), key=lambda wait: -wait[1].total_ms)
        ]

    def ways(self, of_all: Total) -> list[dict[str, object]]:
        return [
            {
                "names": self.names(way.elements),
                "count": way.total.count,
                "share": f"{way.total.count / max(of_all.count, way.total.count):.1%}",
                "mean": in_words(way.total.mean),
                "rows": self.rows(self.period, path=way.path, state="completed"),
            }
            for way in cycles.commonest_paths(self.versions, self.period)
        ]


def in_words(length: timedelta) -> str:
    """In its largest unit, with a decimal while that tells times apart."""
    seconds = length.total_seconds()
    for unit, size in UNITS:
        if seconds >= size:
            return f"{seconds / size:,.{int(seconds < 100 * size)}f}".removesuffix(".0") + f" {unit}"
    return f"{seconds * 1000:.0f} ms"
