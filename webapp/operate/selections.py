"""The instances that an address names: those that were ticked, or else all that its filters find."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet
from django.http import QueryDict
from django.urls import reverse
from django.utils.html import format_html

from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.processes import MigrationPlan, causes, listing
from orchestrator.processes.models import State
from orchestrator.processes.narration import element_name
from orchestrator.repair import batches
from orchestrator.repair.models import Batch
from orchestrator.reports.finding import Search
from webapp.operate.acting import ticked
from webapp.operate.report_forms import SearchForm, search_of
from webapp.pages.formats import when

FILTERS = (*(name for name in SearchForm.base_fields if name != "before"), "where")


def rows_link(**filters: object) -> str:
    return reverse("operate:instances", query={name: str(value) for name, value in filters.items() if value})


@dataclass(frozen=True)
class Selection:
    parameters: QueryDict
    search: Search
    ids: list[int]

    @classmethod
    def named_in(cls, parameters: QueryDict) -> "Selection":
        return cls(parameters, replace(search_of(parameters), before=None), ticked(parameters))

    @property
    def filters(self) -> list[tuple[str, str]]:
        return [(name, value) for name in FILTERS for value in self.parameters.getlist(name) if value.strip()]

    @property
    def fields(self) -> list[tuple[str, str]]:
        """To hand it on to the next page."""
        return self.filters + [("id", str(id)) for id in self.ids]

    @property
    def link(self) -> str:
        return reverse("operate:instances", query=self.filters)

    def targets(self, kind: str, plan: MigrationPlan | None = None) -> QuerySet[Any]:
        """Only running instances can be acted on, and saying so lets the database skip the rest."""
        search = self.search
        if self.ids:
            instances = listing.matching(listing.Filter()).filter(id__in=self.ids)
        else:
            instances = listing.matching(replace(search, state=search.state or State.ACTIVE))
        if kind != Batch.Kind.RETRY:
            return batches.targets(kind, instances.order_by(), plan)
        incidents = causes.alike(search.cause) if search.cause else causes.open_incidents()
        if search.at and search.incident:
            incidents = incidents.filter(element=search.at)
        is_all = not self.ids and all(name in ("cause", "incident") for name, _ in self.filters)
        return incidents if is_all else incidents.filter(instance__in=instances.order_by().values("id"))

    @property
    def described(self) -> str:
        """It is kept with a batch, which outlives erasure. So it quotes no key, value or cause."""
        search = self.search
        if self.ids:
            return f"{len(self.ids)} selected"
        parts = [
            search.process,
            search.version and f"version {catalog.current().version(search.version).number}",
            search.state,
            search.suspended and "suspended",
            search.incident and "with an incident",
            search.business_key and "with one business key",
            *(f"with a condition on {condition.name}" for condition in search.conditions),
            *(chip.words for chip in self.chips),
        ]
        return ", ".join(str(part) for part in parts if part) or "all instances"

    @property
    def chips(self) -> list["Chip"]:
        """The filters that come from a link, and have no field of their own."""
        search = self.search
        version = catalog.current().newest(Kind.PROCESS, search.process)

        def name(element: str) -> str:
            return element_name(search.version or version.id, element) if version else element

        def period(verb: str, since: Any, until: Any) -> Chip:
            label = format_html(
                "{} {} to {}", verb, when(since) if since else "any time", when(until) if until else "now"
            )
            return self.chip(f"{verb} in a period", f"{verb}_since", f"{verb}_until", label=label)

        found = [
            search.cause and self.chip(f"with the cause of incident {search.cause}", "cause"),
            search.at and self.chip(f"at “{name(search.at)}”", "at"),
            search.passed and self.chip(f"reached “{name(search.passed)}”", "passed"),
            search.path and self.chip("on one path", "path"),
            search.topic and self.chip(f"with a {search.topic} job", "topic"),
            search.late and self.chip("with a timer that is due", "late"),
            search.ended and period("ended", search.ended.since, search.ended.until),
            (search.started_since or search.started_until)
            and period("started", search.started_since, search.started_until),
        ]
        return [chip for chip in found if isinstance(chip, Chip)]

    def chip(self, words: str, *names: str, label: str = "") -> "Chip":
        others = [(name, value) for name, value in self.filters if name not in names]
        own = [(name, value) for name, value in self.filters if name in names]
        return Chip(words, label or words, own, reverse("operate:instances", query=others))


@dataclass(frozen=True)
class Chip:
    words: str
    label: str
    fields: list[tuple[str, str]]
    without: str
    """The address of the list without it."""
