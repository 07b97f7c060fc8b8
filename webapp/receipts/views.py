from base64 import b64encode
from dataclasses import dataclass
from decimal import Decimal

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from msgspec import json

from bpmn.errors import NotFound
from bpmn.feel import to_json
from bpmn.pictures import to_svg
from orchestrator import clock
from orchestrator.people.actors import Role
from orchestrator.processes.models import Instance
from orchestrator.receipts import receipt as receipts
from orchestrator.receipts.document import document_of
from orchestrator.receipts.parts import Features, Ruling, Scoring
from orchestrator.receipts.receipt import Receipt, Run, Way
from orchestrator.receipts.recomputing import recompute
from webapp.design.decisions import Shown, evaluated
from webapp.pages.areas import SCORING
from webapp.pages.downloads import download
from webapp.pages.entry import Request, page, read

ID_END = 2**63


@page(SCORING.roles)
def find(request: Request) -> HttpResponse:
    wanted = read(request.GET, id=forms.CharField(required=False, max_length=1000))["id"]
    events = receipts.events_with_id(wanted, request.user.actor) if wanted else []
    is_number = wanted.isascii() and wanted.isdecimal() and int(wanted) < ID_END
    instance = Instance.objects.filter(id=wanted).defer("snapshot").first() if is_number else None
    if len(events) == 1 and not instance:
        return redirect("receipts:event", events[0][1])
    if instance and not events:
        return redirect("receipts:instance", instance.id)
    return render(request, "receipts/find.html", {"wanted": wanted, "events": events, "instance": instance})


@page(SCORING.roles)
def of_event(request: Request, position: int) -> HttpResponse:
    if position >= ID_END:
        raise NotFound(f"there is no event at position {position}")
    return shown(request, receipts.of_event(position, request.user.actor))


@page(SCORING.roles)
def of_instance(request: Request, id: int) -> HttpResponse:
    return shown(request, receipts.of_instance(id, request.user.actor))


@page((Role.HANDLER, Role.LEAD))
def of_case(request: Request, id: int, number: int | None = None) -> HttpResponse:
    return shown(request, receipts.of_case(id, number, request.user.actor), task=id)


@dataclass(frozen=True)
class Section:
    run: Run

    @property
    def features(self) -> list[Features]:
        return [part for part in self.run.parts if isinstance(part, Features)]

    @property
    def scores(self) -> list[tuple[Scoring, Decimal]]:
        """Each with the weight of its strongest reason."""
        parts = [part for part in self.run.parts if isinstance(part, Scoring)]
        return [
            (part, max([Decimal(), *(abs(Decimal(reason.contribution)) for reason in part.reasons)])) for part in parts
        ]

    @property
    def rulings(self) -> list[tuple[Ruling, list[Shown]]]:
        return [(part, evaluated(part.fact)) for part in self.run.parts if isinstance(part, Ruling)]

    @property
    def pictures(self) -> list[tuple[Way, str]]:
        return [(way, picture_of(way)) for way in self.run.ways]


def picture_of(way: Way) -> str:
    """An image prints whole, which the viewer does not, and no script can run in one."""
    svg = to_svg(way.version.file, way.version.content(), way.version.key, way.leg.path.marks)
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def shown(request: Request, receipt: Receipt, task: int | None = None) -> HttpResponse:
    recomputed = recompute(receipt) if "recompute" in request.GET else None
    if request.GET.get("format") == "json":
        name = receipt.position or f"instance-{receipt.runs[0].tree.instance.id}"
        text = json.format(to_json(document_of(receipt, recomputed)), indent=2)
        return download(text.encode(), f"receipt-{name}.json", "application/json")
    actor = request.user.actor
    context = {"receipt": receipt, "sections": list(map(Section, receipt.runs)), "recomputed": recomputed}
    rights = {"is_analyst": actor.has(*SCORING.roles), "is_admin": actor.has(Role.ADMIN)}
    return render(request, "receipts/receipt.html", context | rights | {"task": task, "now": clock.now()})
