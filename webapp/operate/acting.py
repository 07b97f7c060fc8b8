"""What the pages have in common: the reason for an order, the rows that were ticked, and cutting lists."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from bpmn.errors import Rejection
from webapp.operate.report_forms import id_field
from webapp.pages.entry import read

PAGE_SIZE, TICKED_MAX = 50, 500


def reason_in(request: HttpRequest) -> str:
    return str(read(request.POST, reason=forms.CharField(required=False, max_length=1000))["reason"])


def ticked(parameters: QueryDict) -> list[int]:
    """The ids of the rows that were selected."""
    given = parameters.getlist("id")
    if len(given) > TICKED_MAX:
        raise Rejection(f"select at most {TICKED_MAX} rows, or use a filter")
    try:
        return sorted({id_field().clean(each) for each in given if each})
    except forms.ValidationError:
        raise Rejection("an id is a whole number") from None


def newest_page(rows: QuerySet[Any]) -> tuple[list[Any], int | None]:
    """Of rows that are ordered by falling id, with the `before` of the next page if there is one."""
    found = list(rows[: PAGE_SIZE + 1])
    return found[:PAGE_SIZE], found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
