"""An instance's way, on each diagram that it has run on."""

from contextlib import suppress
from dataclasses import dataclass

from django.http import HttpResponse

from bpmn.errors import NotFound
from bpmn.pictures import to_svg
from orchestrator import catalog
from orchestrator.catalog.models import Version
from orchestrator.processes import history, standing
from orchestrator.processes.models import Instance
from orchestrator.processes.narration import name_in
from webapp.pages.viewers import plain_diagram


@dataclass(frozen=True)
class Drawn:
    number: int
    """From 1."""
    leg: history.Leg
    version: Version
    marks: dict[str, dict[str, int]]

    @property
    def diagram(self) -> dict[str, object]:
        passed, active = (
            ", ".join(name_in(self.version, id) for id in ids) or "nothing"
            for ids in (self.leg.path.completed, self.leg.path.active)
        )
        return plain_diagram(self.version) | {"marks": self.marks, "description": f"Passed: {passed}. At: {active}."}


def legs_of(instance: Instance, steps: list[history.PastStep], step: int | None = None) -> list[Drawn]:
    """As they were after a step, or are now. One whose version has been removed is left out."""
    legs = history.legs_in(steps, instance.version_id, instance.call)
    failed = {} if step else dict.fromkeys(standing.open_incidents_of(instance).values_list("element", flat=True), 1)
    if step and (so_far := history.legs_in([each for each in steps if each.id <= step], 0, instance.call)):
        legs, versions = so_far, [leg.version for leg in legs]
    else:
        versions = [leg.version for leg in legs]
    drawn = []
    for number, (leg, version) in enumerate(zip(legs, versions, strict=False), 1):
        marks = leg.path.marks | {"failed": {} if leg.until else failed}
        with suppress(NotFound):
            drawn.append(Drawn(number, leg, catalog.current().version(version), marks))
    return drawn


def chosen_leg(legs: list[Drawn], number: int | None) -> Drawn:
    """By default the last."""
    found = [leg for leg in legs if leg.number == number or not number]
    if not found:
        raise NotFound("this instance has no such diagram")
    return found[-1]


def path_image(id: int, leg: int | None) -> HttpResponse:
    """The picture is drawn afresh and holds nothing of the file but its words. The policy is a second lock."""
    instance = standing.find_instance(id)
    drawn = chosen_leg(legs_of(instance, history.steps_of(instance.tree)), leg)
    svg = to_svg(drawn.version.file, drawn.version.content(), drawn.version.key, drawn.marks)
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}
    return HttpResponse(svg, "image/svg+xml; charset=utf-8", headers=headers)
