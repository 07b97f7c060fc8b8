"""Selections that someone has named, for themselves, their team or everyone."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from msgspec import json

from bpmn.errors import Forbidden, NotFound, Rejection, TooLarge
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.keys import check_keys
from orchestrator.queues.models import SavedView
from orchestrator.queues.selection import Selection

EVERYONE = ""
OWNED_MAX = 20
LISTED_MAX = 50


@dataclass(frozen=True)
class View:
    id: int
    name: str
    owner: str
    selection: Selection
    is_removable: bool


def open_to(actor: Actor) -> QuerySet[SavedView]:
    if not actor.has(Role.HANDLER, Role.LEAD):
        return SavedView.objects.none()
    return SavedView.objects.filter(Q(owner=actor.name) | Q(group__in=[EVERYONE, *actor.groups]))


def may_remove(view: SavedView, actor: Actor) -> bool:
    return view.owner == actor.name or actor.has(Role.LEAD)


def views_of(actor: Actor) -> list[View]:
    return [
        View(view.id, view.name, view.owner, json.decode(view.selection, type=Selection), may_remove(view, actor))
        for view in open_to(actor).order_by("name", "id")[:LISTED_MAX]
    ]


@transactional
def save_view(actor: Actor, name: str, selection: Selection, group: str | None) -> None:
    """Replaces their own view of that name."""
    actor.require(Role.HANDLER, Role.LEAD)
    check_keys(name=name)
    if not name.strip() or selection.queue.has_ended_tasks:
        raise Rejection("a view needs a name, and a queue of open tasks")
    if group and group not in actor.groups:
        raise Forbidden(f"you can share a view only with your own groups, and {group} is not one")
    if SavedView.objects.filter(owner=actor.name).exclude(name=name).count() >= OWNED_MAX:
        raise TooLarge(f"you may have {OWNED_MAX} views at most; remove one first")
    contents = {"group": group, "selection": json.encode(selection).decode()}
    SavedView.objects.update_or_create(owner=actor.name, name=name, defaults=contents)


@transactional
def remove_view(actor: Actor, id: int) -> None:
    view = open_to(actor).filter(id=id).first()
    if view is None:
        raise NotFound("this view does not exist any more")
    if not may_remove(view, actor):
        raise Forbidden(f"only {view.owner} or a lead may remove this view")
    view.delete()
