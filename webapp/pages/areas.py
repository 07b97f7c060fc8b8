"""The parts of the product, and the roles that open each."""

from dataclasses import dataclass

from django.http import HttpRequest

from orchestrator.people.actors import Actor, Role
from orchestrator.people.models import User


@dataclass(frozen=True)
class Area:
    name: str
    path: str
    roles: tuple[Role, ...]


WORK = Area("Work", "/work/", (Role.HANDLER, Role.LEAD, Role.PARTY))
DESIGN = Area("Design", "/design/", (Role.DESIGNER,))
EVENTS = Area("Events", "/events/", (Role.DESIGNER,))
SCORING = Area("Scoring", "/scoring/", (Role.DESIGNER,))
DOCUMENTS = Area("Documents", "/documents/", (Role.DESIGNER, Role.PARTY))
MEASURES = Area("Measures", "/measures/", (Role.DESIGNER,))
OPERATE = Area("Operate", "/operate/", (Role.ADMIN,))
AREAS = (WORK, DESIGN, SCORING, EVENTS, DOCUMENTS, MEASURES, OPERATE)


def open_to(actor: Actor) -> list[Area]:
    return [area for area in AREAS if actor.has(*area.roles)]


def navigation(request: HttpRequest) -> dict[str, object]:
    """For every template. A request that was refused early has no user yet."""
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    current = next((area for area in AREAS if request.path.startswith(area.path)), None)
    return {"actor": user.actor, "areas": open_to(user.actor), "current_area": current}
