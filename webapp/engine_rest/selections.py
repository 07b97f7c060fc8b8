"""What a request that acts on many things has chosen: by ids, by queries, or by both."""

from typing import Annotated, Any

from django.conf import settings
from django.db.models import QuerySet
from msgspec import Meta

from orchestrator.people.actors import Actor
from orchestrator.processes.models import Instance
from webapp.engine_rest import history, ids, instances
from webapp.engine_rest.listing import Listing
from webapp.engine_rest.reading import Given, Invalid
from webapp.engine_rest.routes import Json

Ids = Annotated[list[str], Meta(max_length=100_000)]
ROWS_MAX = 10**9


class OfInstances(Given, frozen=True, kw_only=True):
    process_instance_ids: Ids = []
    process_instance_query: Json | None = None
    historic_process_instance_query: Json | None = None


def filters_in(listing: Listing, query: Json) -> Json:
    page, given = listing.split(query)
    if page.first_result or page.max_results is not None:
        raise Invalid("a query that chooses what to change cannot be paged")
    # A list leaves such a filter out. Here that would choose everything.
    if empty := [name for name, value in query.items() if value == [] and listing.filters_by(name)]:
        raise Invalid(f"{empty[0]} is empty; name something, or leave it out")
    return given


def matches(listing: Listing, actor: Actor, query: Json | None) -> list[str]:
    rows = () if query is None else listing.slice(actor, filters_in(listing, query), [], 0, ROWS_MAX)
    return [row["id"] for row in rows]


def chosen(actor: Actor, given: OfInstances) -> QuerySet[Any] | list[int]:
    """A query alone stays one, so that its matches need not be read."""
    running, past = given.process_instance_query, given.historic_process_instance_query
    if running is not None and past is None and not given.process_instance_ids and "variables" not in running:
        return instances.RUNNING.selected(actor, filters_in(instances.RUNNING, running))
    found = matches(instances.RUNNING, actor, running) + matches(history.INSTANCES, actor, past)
    return sorted({ids.existing(id) for id in (*given.process_instance_ids, *found)})


def as_query(selection: QuerySet[Any] | list[int]) -> QuerySet[Any]:
    return selection if isinstance(selection, QuerySet) else Instance.objects.filter(id__in=selection)


def at_once(selection: QuerySet[Any] | list[int]) -> list[int]:
    """For a request that does all or nothing."""
    if isinstance(selection, QuerySet):
        selection = list(selection.order_by("id").values_list("id", flat=True)[: settings.LIMITS.request_items + 1])
    settings.LIMITS.check("request_items", len(selection), "use the asynchronous request, as the number chosen")
    return selection
