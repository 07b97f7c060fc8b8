"""Messages that nothing has taken, and the workers' topics."""

from datetime import timedelta
from functools import partial

from django import forms
from django.contrib import messages as notices
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from bpmn.errors import NotFound, Rejection
from orchestrator.processes import DiscardMessage, Placed, ResendMessage, apply
from orchestrator.processes.models import Subscription
from orchestrator.processes.standing import NEAR_MISSES_READ, plain_key
from orchestrator.repair import lags, switches, topics
from orchestrator.repair.messages import payload_of, unplaced
from webapp.operate.acting import newest_page, reason_in, ticked
from webapp.operate.report_forms import id_field, key_field
from webapp.operate.report_views import in_words
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, page, read, telling
from webapp.pages.formats import NOTHING, sentence

LISTS = {"held": "Held", "refused": "Refused", "expired": "Expired"}


def list_field() -> forms.Field:
    return forms.ChoiceField(required=False, choices=LISTS.items())


@page(OPERATE.roles)
def messages(request: Request) -> HttpResponse:
    given = read(request.GET, list=list_field(), name=key_field(), key=key_field(), before=id_field())
    shown = given["list"] = given["list"] or "held"
    rows = unplaced(shown == "expired", given["name"], given["key"], shown == "refused", given["before"])
    found, older = newest_page(rows)
    return render(request, "operate/messages.html", given | {"rows": found, "older": older, "lists": LISTS})


@page(OPERATE.roles)
def message(request: Request, id: int) -> HttpResponse:
    shown = read(request.GET, list=list_field())["list"] or "held"
    found = unplaced(shown == "expired").filter(id=id).first()
    if found is None:
        raise NotFound("this message is no longer there; it may have been placed, or have expired")
    listeners = Subscription.objects.filter(kind="message", name=found.name).order_by("-id")[:NEAR_MISSES_READ]
    near = [each for each in listeners if plain_key(each.key) == plain_key(found.key)][:10]
    context = {"list": shown, "row": found, "variables": payload_of(found), "near": near}
    return render(request, "operate/message.html", context)


@page(OPERATE.roles, POST)
def settle(request: Request) -> HttpResponse:
    key = forms.CharField(required=False, max_length=255, strip=False, empty_value=None)
    given = read(request.POST, list=list_field(), discard=forms.BooleanField(required=False), key=key)
    order = DiscardMessage if given["discard"] else partial(ResendMessage, key=given["key"])
    is_expired, reason, actor = given["list"] == "expired", reason_in(request), request.user.actor
    results = apply([order(id, is_expired, reason, actor=actor) for id in ticked(request.POST)])
    refusals = [result for result in results if isinstance(result, Exception)]
    held = sum(isinstance(result, Placed) and not result.instance for result in results)
    if done := len(results) - len(refusals):
        told = f"{'Discarded' if given['discard'] else 'Resent'} {done} message{pluralize(done)}."
        notices.success(request, f"{told} Held again, as nothing waits yet: {held}." if held else told)
    if refusals or not results:
        first = refusals[0] if refusals else Rejection("select a message first")
        notices.error(request, sentence(f"{len(refusals)} were refused; the first: {first}" if refusals[1:] else first))
    return redirect(reverse("operate:messages", query={"list": given["list"] or "held"}))


@page(OPERATE.roles)
def workers(request: Request) -> HttpResponse:
    rows = [
        (topic, NOTHING, NOTHING)
        if topic.error_rate is None
        else (topic, f"{topic.error_rate:.1%}", in_words(timedelta(seconds=topic.p95_s or 0)))
        for topic in topics.health()
    ]
    context = {"topics": rows, "depth_max": topics.DEPTH_MAX, "consumers": lags.consumers()}
    return render(request, "operate/workers.html", context)


@page(OPERATE.roles, POST)
def pause_topic(request: Request) -> HttpResponse:
    topic = forms.CharField(max_length=255, strip=False)
    given = read(request.POST, topic=topic, paused=forms.BooleanField(required=False))
    with telling(request, f"The topic {given['topic']} is {'paused' if given['paused'] else 'resumed'}."):
        switches.pause_topic(given["topic"], given["paused"], request.user.actor, reason_in(request))
    return redirect("operate:workers")
