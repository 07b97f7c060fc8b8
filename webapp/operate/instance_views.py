from dataclasses import dataclass
from datetime import datetime

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from bpmn.engine.effects import DecisionEvaluated, VariablesChanged
from bpmn.errors import NotFound
from bpmn.feel import Variables
from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.processes import CancelInstance, RetryIncident, SuspendInstance, apply_one, standing
from orchestrator.processes.history import PastStep
from orchestrator.processes.models import Instance, Job, Subscription, Timer
from orchestrator.processes.narration import Entry, Story, story_of
from orchestrator.repair.waiting import why
from orchestrator.reports.variables import variables_at
from webapp.design.decisions import evaluated
from webapp.operate.acting import reason_in
from webapp.operate.paths import chosen_leg, legs_of, path_image
from webapp.operate.report_forms import id_field
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, page, read, telling

STEPS_SHOWN, DECISIONS_SHOWN, SCORES_SHOWN = 50, 20, 50


@page(OPERATE.roles)
def instance(request: Request, id: int) -> HttpResponse:
    given = read(request.GET, step=id_field(), leg=id_field(), before=id_field())
    found = standing.find_instance(id)
    story, step = story_of(found), given["step"]
    if step and all(each.id != step for each in story.steps):
        raise NotFound(f"the instance {id} has no step {step}")
    legs, reasons = legs_of(found, story.steps, step), why(story)
    so_far = [each for each in story.steps if not step or each.id <= step]
    context: dict[str, object] = {
        "instance": found,
        "version": catalog.current().version(found.version_id),
        "newest": catalog.current().newest(Kind.PROCESS, found.process),
        "reasons": reasons,
        "is_stopped": any(reason.kind == "incident" for reason in reasons),
        "legs": legs,
        "leg": chosen_leg(legs, given["leg"]),
        "step": so_far[-1] if step else None,
        "variables": variables_at(story.steps, found.call, step),
        "called": standing.called_by(found),
        "waits": stored_waits(found),
    }
    context |= history_page(story, given["before"]) | decisions_in(found, so_far) | scores_in(found, so_far)
    return render(request, "operate/instance.html", context)


def stored_waits(instance: Instance) -> dict[str, object]:
    models = {"jobs": Job.objects.all(), "timers": Timer.objects.all(), "subscriptions": Subscription.objects.all()}
    return {name: list(standing.of(instance, rows)[: standing.SHOWN_MAX]) for name, rows in models.items()}


@dataclass(frozen=True)
class Line:
    entry: Entry
    others: list[Instance]
    """The other instances of the tree in which the step did something."""


def history_page(story: Story, before: int | None) -> dict[str, object]:
    steps = [step for step in story.steps if not before or step.id < before]
    shown, own = steps[: -STEPS_SHOWN - 1 : -1], story.instance
    calls = [sorted({getattr(fact, "call", own.call) for fact in step.facts} - {own.call})[:5] for step in shown]
    called = Instance.objects.filter(root=own.tree, call__in={call for each in calls for call in each})
    by_call = {0: own.root or own} | {each.call: each for each in called.defer("snapshot")}
    entries = Story(own, steps).latest(STEPS_SHOWN)
    return {
        "history": [
            Line(entry, [by_call[call] for call in touched if call in by_call])
            for entry, touched in zip(entries, calls, strict=True)
        ],
        "step_count": len(story.steps),
        "earlier": shown[-1].id if len(steps) > STEPS_SHOWN else None,
    }


def decisions_in(instance: Instance, steps: list[PastStep]) -> dict[str, object]:
    """The latest first."""
    made = [
        (step, fact)
        for step in steps
        for fact in step.facts
        if isinstance(fact, DecisionEvaluated) and fact.call == instance.call
    ]
    shown = [(step, fact, evaluated(fact)) for step, fact in made[: -DECISIONS_SHOWN - 1 : -1]]
    return {"decisions": shown, "decision_count": len(made)}


def scores_in(instance: Instance, steps: list[PastStep]) -> dict[str, object]:
    """What a model gave here, and what came with the alerts of a case. The latest first."""
    scores: list[tuple[datetime, Variables]] = []
    alerts_seen = 0
    for step in steps:
        for fact in step.facts:
            if not isinstance(fact, VariablesChanged) or fact.call != instance.call:
                continue
            written = fact.variables
            if "score" in written and "model_version" in written:
                if not scores or scores[-1] != (step.at, dict(written)):
                    scores.append((step.at, dict(written)))
            elif scores and "reasons" in written:
                scores[-1][1].setdefault("reasons", written["reasons"])
            if isinstance(alerts := written.get("alerts"), list):
                new = (each for each in alerts[alerts_seen:] if isinstance(each, dict))
                scores += [(step.at, dict(each)) for each in new if each.get("score") is not None]
                alerts_seen = len(alerts)
    shown = [(at, score, reasons_in(score)) for at, score in scores[: -SCORES_SHOWN - 1 : -1]]
    return {"scores": shown, "score_count": len(scores)}


def reasons_in(score: Variables) -> list[Variables]:
    """Any process may have a variable of that name."""
    reasons = score.get("reasons")
    return [each for each in reasons if isinstance(each, dict) and "label" in each] if isinstance(reasons, list) else []


@page(OPERATE.roles)
def path(request: Request, id: int) -> HttpResponse:
    return path_image(id, read(request.GET, leg=id_field())["leg"])


@page(OPERATE.roles, POST)
def cancel(request: Request, id: int) -> HttpResponse:
    with telling(request, "The instance is cancelled."):
        apply_one(CancelInstance(id, reason=reason_in(request), actor=request.user.actor))
    return redirect("operate:instance", id)


@page(OPERATE.roles, POST)
def suspend(request: Request, id: int) -> HttpResponse:
    suspended = read(request.POST, suspended=forms.BooleanField(required=False))["suspended"]
    with telling(request, f"The instance is {'suspended' if suspended else 'resumed'}."):
        apply_one(SuspendInstance(id, suspended, reason=reason_in(request), actor=request.user.actor))
    return redirect("operate:instance", id)


@page(OPERATE.roles, POST)
def retry(request: Request, id: int, incident: int) -> HttpResponse:
    with telling(request, "Retried. If its cause remains, it comes back."):
        apply_one(RetryIncident(incident, actor=request.user.actor))
    return redirect("operate:instance", id)
