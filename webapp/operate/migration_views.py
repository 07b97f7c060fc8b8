"""Mapping one version to another, trying that on the instances, and starting the batch."""

from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from msgspec import DecodeError, Struct, json

from bpmn.diagram.model import Element
from bpmn.errors import NotFound, Rejection
from orchestrator import catalog
from orchestrator.catalog.browsing import versions_like
from orchestrator.catalog.models import Kind, Version
from orchestrator.processes import MigrationPlan
from orchestrator.processes.models import Instance
from orchestrator.repair import batches, plans
from orchestrator.repair.models import Batch
from orchestrator.reports import figures
from orchestrator.reports.following import freshen
from webapp.operate.acting import reason_in
from webapp.operate.report_forms import id_field
from webapp.operate.selections import Selection
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, page, read
from webapp.pages.viewers import plain_diagram

MIGRATE = Batch.Kind.MIGRATE
# A dry run costs as much as the migration, so a request takes a part and the page asks for the next.
TRIED_AT_ONCE = 1000
BLOCKERS_SHOWN, EXAMPLES_SHOWN = 30, 6


def plan_in(parameters: QueryDict) -> MigrationPlan:
    """Each `map` is two ids with a space between; `old` and `new` are one more. The target is by default the newest."""
    given, deployed = read(parameters, source=id_field(), target=id_field()), catalog.current()
    source = deployed.version(given["source"] or 0)
    newest = deployed.newest(Kind.PROCESS, source.key)
    if source.kind != Kind.PROCESS or newest is None:
        raise NotFound("a migration goes from one version of a process to another")
    target = given["target"] or newest.id
    if not given["target"] and source.id == newest.id:
        target = next((each.id for each in versions_like(source) if each.id != source.id), target)
    pairs = (each.partition(" ") for each in parameters.getlist("map") if each)
    mapping = {old: new for old, _, new in pairs}
    if (old := parameters.get("old")) and (new := parameters.get("new")):
        mapping[old] = new
    renewed = sorted(catalog.process_of(source).elements.keys() & set(parameters.getlist("renew")))
    return MigrationPlan(source.id, target, mapping, renewed=tuple(renewed))


def chosen_instances(selection: Selection, plan: MigrationPlan) -> QuerySet[Instance]:
    if plan.source == plan.target:
        raise Rejection("choose another version to migrate to")
    return selection.targets(MIGRATE, plan)


@page(OPERATE.roles)
def migration(request: Request) -> HttpResponse:
    freshen()
    selection = Selection.named_in(request.GET)
    if not request.GET.get("source"):
        return render(request, "operate/migrations.html", {"selection": selection, "sources": sources(selection)})
    plan = plan_in(request.GET)
    by_id = plans.compare(MigrationPlan(plan.source, plan.target))
    source, target = map(catalog.current().version, (plan.source, plan.target))
    live, process = figures.live_counts([source.id]), catalog.process_of(target)
    candidates = [each for each in process.elements.values() if each is not process.body]
    gaps = [Gap(old, live.get(old.id, 0), plan.mapping.get(old.id), candidates, by_id.added) for old in by_id.removed]
    context = {
        "selection": selection,
        "plan": plan,
        "source": source,
        "target": target,
        "versions": versions_like(target),
        "count": selection.targets(MIGRATE, plan).count(),
        "diagrams": {"source": plain_diagram(source), "target": plain_diagram(target)},
        "live": live.items(),
        "gaps": sorted(gaps, key=lambda gap: -gap.live),
        "added": by_id.added,
        "mapped": [(old, new, live.get(old.id, 0), plan.mapping.get(old.id)) for old, new in by_id.mapped],
        "is_remapped": any(old.id in plan.mapping for old, _ in by_id.mapped),
        "candidates": candidates,
    }
    return render(request, "operate/migration.html", context)


@dataclass(frozen=True)
class Gap:
    """An element whose id the target does not have."""

    element: Element
    live: int
    chosen: str | None
    candidates: list[Element]
    added: list[Element]

    @property
    def choices(self) -> list[tuple[str, list[Element]]]:
        """The likeliest first."""
        likely = [each for each in self.added if each.kind == self.element.kind]
        groups = [("New, of the same kind", likely), ("Others", [e for e in self.candidates if e not in likely])]
        return [(name, elements) for name, elements in groups if elements]


def sources(selection: Selection) -> list[tuple[Version, Version, int]]:
    """Each version that has running instances and is not the only one, with the newest and their number."""
    deployed = catalog.current()
    several = [version.key for version in catalog.live(Kind.PROCESS) if version.number > 1]
    running = selection.targets(MIGRATE) if selection.fields else Instance.objects.filter(ended_at=None)
    counts = running.filter(process__in=several).values_list("version").annotate(Count("id"))
    found = [(deployed.version(id), count) for id, count in counts]
    found.sort(key=lambda row: (row[0].key, row[0].number))
    return [(version, deployed.newest(Kind.PROCESS, version.key) or version, count) for version, count in found]


class Trial(Struct):
    """How far a dry run has come. The page hands it back to go on."""

    after: int = 0
    tried: int = 0
    blocked: int = 0
    blockers: dict[str, tuple[int, list[int]]] = {}
    """By reason, how many and a few of them."""

    def add(self, ids: list[int], blocked: dict[int, list[str]]) -> None:
        self.after, self.tried, self.blocked = max(ids, default=0), self.tried + len(ids), self.blocked + len(blocked)
        for id, reasons in blocked.items():
            for reason in dict.fromkeys(reasons):
                count, examples = self.blockers.get(reason, (0, []))
                self.blockers[reason] = count + 1, [*examples, id][:EXAMPLES_SHOWN]
        self.blockers = dict(sorted(self.blockers.items(), key=lambda blocker: -blocker[1][0])[:BLOCKERS_SHOWN])


@page(OPERATE.roles, POST)
def dry_run(request: Request) -> HttpResponse:
    freshen()
    plan, selection = plan_in(request.POST), Selection.named_in(request.POST)
    try:
        trial = json.decode(request.POST.get("so_far", "{}"), type=Trial)
    except DecodeError:
        raise Rejection("this dry run cannot go on; start it again") from None
    instances = chosen_instances(selection, plan)
    up_to = read(request.POST, up_to=id_field())["up_to"] or instances.aggregate(last=Max("id"))["last"] or 0
    left = instances.filter(id__gt=trial.after, id__lte=up_to).order_by("id").values_list("id", flat=True)
    ids = list(left[:TRIED_AT_ONCE])
    later = left.count() - len(ids)
    trial.add(ids, plans.blockers(plan, ids, request.user.actor))
    planned = [("map", f"{old} {new}") for old, new in plan.mapping.items()] + [("renew", id) for id in plan.renewed]
    context = {
        "fields": [*selection.fields, *planned, ("source", plan.source), ("target", plan.target), ("up_to", up_to)],
        "target": catalog.current().version(plan.target),
        "count": trial.tried + max(later, 0),
        "tried": trial.tried,
        "blocked": trial.blocked,
        "passed": trial.tried - trial.blocked,
        "blockers": [(reason, *found) for reason, found in trial.blockers.items()],
        "after": trial.after if later > 0 else None,
        "so_far": json.encode(trial).decode(),
    }
    return render(request, "operate/migration_trial.html", context)


@page(OPERATE.roles, POST)
def start(request: Request) -> HttpResponse:
    freshen()
    plan, selection = plan_in(request.POST), Selection.named_in(request.POST)
    instances = chosen_instances(selection, plan).filter(id__lte=read(request.POST, up_to=id_field())["up_to"] or 0)
    source, target = map(catalog.current().version, (plan.source, plan.target))
    onto = f"{'' if target.key == source.key else f'{target.key} '}version {target.number}"
    described = f"{source.key} version {source.number} to {onto}: {selection.described}"
    batch = batches.start(MIGRATE, instances, request.user.actor, reason_in(request), described, plan)
    return redirect("operate:batch", batch.id)
