"""Staging a repair, reviewing what it would do, and applying exactly that."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.engine.positions import Position
from bpmn.errors import Blocked, Conflict, Rejection
from bpmn.feel import Value
from orchestrator import catalog
from orchestrator.processes import RepairInstance, apply_one, history, standing
from orchestrator.processes.instances import variables_of
from orchestrator.processes.repairing import Difference
from orchestrator.repair.staging import preview, stage_of
from webapp.operate.acting import reason_in
from webapp.operate.paths import legs_of
from webapp.operate.repair_forms import Field, digest, fields_in, literal, move_of
from webapp.pages import htmx
from webapp.pages.areas import OPERATE
from webapp.pages.entry import GET, POST, Request, page

# Each takes four of the thousand fields that a request may have.
VARIABLES_SHOWN, TOKENS_SHOWN = 200, 100
UNSEEN = "This has changed since you saw it. Look again, then apply."
VERBS = {"cancel": "Cancel the token at", "before": "Start before", "after": "Start after", "flow": "Start on"}


@page(OPERATE.roles, GET + POST)
def repair(request: Request, id: int) -> HttpResponse:
    """A post stages it afresh, on the instance as it is now, and keeps what was typed."""
    bench = Bench(id)
    if bench.instance.ended_at:
        raise Conflict(f"the instance {id} has ended, so there is nothing to repair")
    context = {
        "bench": bench,
        "instance": bench.instance,
        "diagram": legs_of(bench.instance, history.steps_of(bench.instance.tree))[-1].diagram,
        "fields": bench.fields(fields_in(request.POST)),
        "moves": bench.told(request.POST.getlist("move")),
    }
    return render(request, "operate/repair.html", context)


@page(OPERATE.roles, POST)
def review(request: Request, id: int) -> HttpResponse:
    bench, posted = Bench(id), request.POST
    moves = posted.getlist("move")
    context: dict[str, object] = {"instance": bench.instance, "moves": bench.told(moves)}
    try:
        if posted.get("mark") != bench.stage.mark:
            raise Conflict("the instance has moved since you opened this page")
        changes = (*(field.change() for field in fields_in(posted) if field.is_edited), *map(move_of, moves))
        command = RepairInstance(id, changes, bench.stage.mark, actor=request.user.actor, reason=reason_in(request))
        # What is applied is what was on the screen, even if something was typed a moment before the click.
        context["reviewed"] = reviewed = digest(repr(changes))
        if "apply" in posted and posted.get("reviewed") == reviewed and command.reason:
            apply_one(command)
            messages.success(request, "The repair is applied.")
            return htmx.go_to(reverse("operate:instance", args=[id]))
        if "apply" in posted:
            context["halt"] = UNSEEN if command.reason else "Give a reason first."
        if changes:
            context["difference"] = difference = preview(command)
            context["is_stopped"] = standing.open_incidents_of(bench.instance).exists()
            context["variables"] = [
                (v, shown(v.before), shown(v.after)) for v in difference.variables[:VARIABLES_SHOWN]
            ]
            context["effects"] = bench.effects_of(difference)
    except Rejection as rejection:
        context["refusals"] = rejection.reasons if isinstance(rejection, Blocked) else [str(rejection)]
        context["has_moved"] = posted.get("mark") != stage_of(standing.find_instance(id)).mark
    return render(request, "operate/repair_review.html", context)


def shown(value: Value) -> str:
    """With its quotes, as the whole difference may be between 42 and "42"."""
    return literal(value) or "a long value"


class Bench:
    """An instance, laid out for repair."""

    def __init__(self, id: int) -> None:
        self.instance = standing.find_instance(id)
        self.version = catalog.current().version(self.instance.version_id)
        self.process = catalog.process_of(self.version)
        self.stage = stage_of(self.instance)
        self.at = {position.token: position.element for position in self.stage.positions}

    @cached_property
    def flows(self) -> dict[str, str]:
        name = self.process.name_of
        every = (flow for element in self.process.elements.values() for flow in element.outgoing if flow.id)
        return {flow.id: f"{name(flow.source)} \N{RIGHTWARDS ARROW} {name(flow.target)}" for flow in every}

    @property
    def elements(self) -> list[tuple[str, str]]:
        return [
            (id, self.process.name_of(id))
            for id, each in self.process.elements.items()
            if each is not self.process.body
        ]

    @property
    def tokens(self) -> list[Position]:
        return self.stage.positions[:TOKENS_SHOWN]

    @property
    def only_token(self) -> int | None:
        """Where there is just one, it can be moved in one go."""
        innermost = self.at.keys() - {position.scope for position in self.stage.positions}
        return innermost.pop() if len(innermost) == 1 else None

    def fields(self, typed: list[Field]) -> list[tuple[Field, str]]:
        """Each with the element that it is local to."""
        scopes = {0: variables_of(self.instance, local=True)} | {each.token: each.variables for each in self.tokens}
        edits = {(field.scope, field.name): field for field in typed if field.is_edited}
        found = []
        every = [(token, name) for token in scopes for name in sorted(scopes[token])]
        for scope, name in every[:VARIABLES_SHOWN]:
            text = literal(scopes[scope][name])
            found.append(replace(edits.pop((scope, name), Field(scope, name, text, "")), was=digest(text)))
        found += [replace(field, was="") for field in edits.values() if not field.scope and not field.is_removed]
        return [(field, self.process.name_of(self.at[field.scope]) if field.scope else "") for field in found]

    def told(self, moves: list[str]) -> list[dict[str, str]]:
        found = []
        for code in moves:
            verb, _, subject = code.partition(" ")
            with suppress(Rejection):
                if isinstance(move := move_of(code), orders.CancelToken):
                    subject = self.at.get(move.token, f"token {move.token}")
                text = f"{VERBS[verb]} “{self.flows.get(subject) or self.process.name_of(subject)}”"
                found.append({"code": code, "verb": verb, "element": subject, "text": text})
        return found

    def effects_of(self, difference: Difference) -> list[tuple[str, list[str]]]:
        def names(facts: list[effects.ElementLeft] | list[effects.ElementEntered]) -> list[str]:
            own = self.instance.call
            return [
                self.process.name_of(fact.element) if fact.call == own else fact.element
                for fact in facts
                if not fact.body
            ]

        incidents = [wait.cause for wait in difference.waits if isinstance(wait, effects.IncidentRaised)]
        sent = [each.name for each in difference.sent if isinstance(each, effects.MessageSent | effects.SignalSent)]
        told = [
            ("Cancels", names(difference.cancelled)),
            ("Passes", names(difference.passed)),
            ("Sends", sent),
            ("Then waits at", names(difference.started)),
            ("Raises an incident", incidents),
        ]
        return [(heading, items) for heading, items in told if items]
