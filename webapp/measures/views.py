"""Finding a measure, and its page."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import Rejection
from orchestrator import monitors
from orchestrator.measures import finding, periods
from orchestrator.rules.formulas import TRIED
from orchestrator.rules.summaries import FIGURES
from webapp.charts.axes import Axis
from webapp.charts.lines import Lines, Series
from webapp.pages.areas import MEASURES
from webapp.pages.downloads import spreadsheet
from webapp.pages.entry import Request, checked, page
from webapp.pages.formats import heading
from webapp.statuses import status_of

HITS_SHOWN = 50
ROWS_SHOWN = 200
# A few events are always on their way.
LAG_SHOWN_MIN = 5000


class Paging(forms.Form):
    offset = forms.IntegerField(required=False, min_value=0, max_value=finding.OFFSET_MAX)
    km = forms.FloatField(required=False, min_value=0.001, max_value=finding.KM_MAX)


class Drawing(forms.Form):
    figure = forms.ChoiceField(required=False, choices=[(name, name) for name in FIGURES])


@page(MEASURES.roles)
def search(request: Request) -> HttpResponse:
    given, paging = request.GET, checked(Paging(request.GET))
    offset, dates = paging["offset"] or 0, {name: given[name] for name in ("from", "to") if given.get(name)}
    asked = finding.Search(
        text=given.get("q", ""),
        place=given.get("place", ""),
        near=given.get("near", ""),
        km=paging["km"] or finding.Search.km,
        start=given.get("from", ""),
        end=given.get("to", ""),
    )
    context = {"measures": finding.live_measures(), "asked": asked, "dates": urlencode(dates)}
    try:
        hits = finding.search(asked, HITS_SHOWN + 1, offset)
    except Rejection as rejection:
        return render(request, "measures/search.html", context | {"refusal": rejection}, status=status_of(rejection))
    later = offset + HITS_SHOWN if len(hits) > HITS_SHOWN else None
    return render(request, "measures/search.html", context | {"hits": hits[:HITS_SHOWN], "later": later})


def asked_in(request: Request) -> periods.Asked:
    return periods.Asked(*(request.GET.get(name, "") for name in ("key", "from", "to", "every", "formula")))


@page(MEASURES.roles)
def measure(request: Request, file: str, name: str) -> HttpResponse:
    live, asked, figure = finding.find_measure(file, name), asked_in(request), checked(Drawing(request.GET))["figure"]
    lag = monitors.log_end() - live.position
    context: dict[str, object] = {
        "live": live,
        "asked": asked,
        "grains": periods.grains_of(live),
        "figures": FIGURES,
        "figure": figure or "mean",
        "lag": lag if lag >= LAG_SHOWN_MIN else 0,
    }
    status = 200
    # A mistake in the formula leaves the rest to be seen.
    for attempt in dict.fromkeys([asked, replace(asked, formula="")]):
        try:
            period = periods.summarise(live, attempt)
        except Rejection as rejection:
            context["refusal"], status = rejection, status_of(rejection)
            continue
        context |= {
            "period": period,
            "charts": list(charts_of(live, period, attempt, figure or "mean")),
            "rows": period.buckets[: -ROWS_SHOWN - 1 : -1],
        }
        break
    return render(request, "measures/measure.html", context, status=status)


@page(MEASURES.roles)
def export(request: Request, file: str, name: str) -> HttpResponse:
    live = finding.find_measure(file, name)
    return spreadsheet(periods.as_table(live, periods.summarise(live, asked_in(request))), f"{name}.csv")


def charts_of(
    live: finding.LiveMeasure, period: periods.Period, asked: periods.Asked, figure: str
) -> Iterator[tuple[str, str, Lines]]:
    """Each with its heading and a remark. The formula that is being tried comes first."""
    buckets = [(bucket.start, bucket) for bucket in period.buckets if bucket.start]

    def chart(title: str, remark: str, series: Series, low: int | None = None) -> tuple[str, str, Lines]:
        return (
            title,
            remark,
            Lines(f"{title}, by {period.every}", [series], Axis(zone=live.measure.zone), Axis(low=low)),
        )

    def of_formula(name: str, text: str) -> tuple[str, str, Lines]:
        return chart(heading(name), text, Series(name, [(at, bucket.formulas[name]) for at, bucket in buckets]))

    if TRIED in period.whole.formulas:
        yield of_formula(TRIED, asked.formula)
    for signal in live.measure.signals:
        found = [(at, bucket.figures.get(signal, {})) for at, bucket in buckets]
        band = [(at, of["min"], of["max"]) for at, of in found if of and figure in ("mean", "first", "last")]
        remark = f"{figure}, between the lowest and the highest" if band else figure
        yield chart(heading(signal), remark, Series(figure, [(at, of.get(figure)) for at, of in found], band))
    for name in live.formulas:
        yield of_formula(name, live.rules.formulas[name].description or live.rules.formulas[name].text)
    yield chart("Events", f"in each {period.every}", Series("events", [(at, of.count) for at, of in buckets]), low=0)
