"""What the addresses of reports and searches may say."""

from datetime import datetime
from typing import Any

from django import forms
from django.http import QueryDict

from bpmn.errors import Rejection
from orchestrator.processes.models import State
from orchestrator.reports.conditions import parse_condition
from orchestrator.reports.finding import Search
from orchestrator.reports.periods import ALWAYS, Period
from webapp.pages.entry import checked

PERIODS = {
    "1d": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "365d": "Last 365 days",
    "all": "All time",
}
CONDITIONS_MAX = 10


def key_field() -> forms.CharField:
    return forms.CharField(required=False, max_length=255)


def id_field() -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)


def time_field() -> forms.DateTimeField:
    return forms.DateTimeField(required=False, validators=[check_year])


def check_year(moment: datetime) -> None:
    """A period refuses the years that cannot be stored or shown."""
    Period(moment)


class ReportForm(forms.Form):
    process = key_field()
    version = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    period = forms.ChoiceField(required=False, choices=PERIODS.items())
    since = forms.DateTimeField(required=False)
    until = forms.DateTimeField(required=False)


def period_of(name: str, since: datetime | None = None, until: datetime | None = None) -> Period:
    if since or until:
        return Period(since, until)
    return ALWAYS if name == "all" else Period.last(days=int(name.removesuffix("d")))


class SearchForm(forms.Form):
    process = key_field()
    state = forms.ChoiceField(required=False, choices=State.choices)
    business_key = key_field()
    incident = forms.BooleanField(required=False)
    cause = id_field()
    before = id_field()
    version = id_field()
    at = key_field()
    passed = key_field()
    path = id_field()
    ended_since = forms.DateTimeField(required=False)
    ended_until = forms.DateTimeField(required=False)
    started_since = time_field()
    started_until = time_field()
    topic = key_field()
    late = forms.BooleanField(required=False)
    suspended = forms.BooleanField(required=False)


def search_of(parameters: QueryDict) -> Search:
    """Each `where` is a condition on a variable."""
    given: dict[str, Any] = checked(SearchForm(parameters))
    since, until = given.pop("ended_since"), given.pop("ended_until")
    written = [each for each in parameters.getlist("where") if each.strip()]
    if len(written) > CONDITIONS_MAX:
        raise Rejection(f"a search may have {CONDITIONS_MAX} conditions at most")
    ended = Period(since, until) if since or until else None
    return Search(**given, ended=ended, conditions=tuple(map(parse_condition, written)))
