"""Simulated events, loan applications and colleagues, for `casewright demo`."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from heapq import merge
from itertools import count, groupby
from operator import itemgetter
from random import Random
from threading import Event
from typing import Any

from django.db.models import QuerySet

from orchestrator import clock
from orchestrator.events import event_types, log_events
from orchestrator.events.models import Event as LoggedEvent
from orchestrator.examples import account_simulator, loyalty_simulator, stock_simulator, tax_simulator
from orchestrator.examples.card_simulator import simulate
from orchestrator.examples.loan_simulator import application
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import CompleteTask, StartProcess, apply, apply_one
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import State, Task
from orchestrator.rules.labels import label_event
from orchestrator.tables.records import chunks
from workers.embedded import drain
from workers.loops import surviving

SEED, CARDS, TERMINALS = 7, 700, 1400
HISTORY_DAYS, SCREENED_DAYS = 17, 4
BACKLOG, LARGE_AMOUNT = 5, 1840
LAST_PAYMENTS, ODD_EVERY = 60, 6
SHIFT, LABEL_DELAY = timedelta(hours=4), timedelta(days=2)
STREAM_DAYS, STREAM_PAUSE_S = 365, 2
CUSTOMER_ANSWERS_AFTER = timedelta(seconds=30)
APPLICATIONS = 7
PATTERN_EVERY = 45
GROUPS = frozenset({"loans", "compliance", "customer-service", "tax-office"})

HANDLERS = [Actor(f"demo-handler{suffix}", frozenset({Role.HANDLER}), GROUPS) for suffix in ("", "-2")]
LEAD = Actor("demo-lead", frozenset({Role.LEAD}), GROUPS | {"loan-leads", "fraud-leads"})
CUSTOMER = Actor("demo-customer", frozenset({Role.PARTY}))
CARPENTER = Actor("demo-carpenter", CUSTOMER.roles)


def seed() -> None:
    """Into an empty log: weeks of labelled history, then days that are screened and mostly worked."""
    if LoggedEvent.objects.exists():
        return
    now = clock.now().replace(microsecond=0)
    moment = now - timedelta(SCREENED_DAYS)
    simulated = list(simulate(SEED, CARDS, TERMINALS, now - timedelta(HISTORY_DAYS), HISTORY_DAYS))
    # So that at any hour there are fresh cases, and one that needs four eyes.
    for at in range(-LAST_PAYMENTS, 0, ODD_EVERY):
        simulated[at] = simulated[at][0] | {"amount": 150 + 4 * simulated[at][0]["amount"]}, True
    simulated[-1] = simulated[-1][0] | {"amount": LARGE_AMOUNT}, True
    frauds = {event["id"] for event, is_fraud in simulated if is_fraud}
    # So that there is something to train on.
    label_type, history = event_types()["FraudLabel"], (each for each in simulated if each[0]["time"] < moment)
    labels = [label_event(label_type, event, is_fraud, event["time"] + LABEL_DELAY) for event, is_fraud in history]
    timeline = list(merge(labels, (event for event, _ in simulated), key=itemgetter("time")))
    log_all((event for event in timeline if event["time"] < moment), publish=False)
    with clock.following(lambda: moment):
        while moment < now:
            since, moment = moment, moment + SHIFT
            judge_cases(frauds)
            drain()
            log_all((event for event in timeline if since <= event["time"] < moment), publish=True)
            drain()
    propose_a_block(frauds)
    apply_for_loans(now)
    seed_patterns(now)
    drain()


def seed_patterns(now: datetime) -> None:
    """Past purchases are history, as it is too late to write to their customers."""
    log_all(loyalty_simulator.registrations(now), publish=True)
    drain()
    for is_past, events in groupby(loyalty_simulator.history(Random(SEED), now), lambda e: e["type"] == "Purchase"):
        log_all(events, publish=not is_past)
    log_all(account_simulator.history(Random(SEED), now), publish=True)
    log_all(tax_simulator.history(Random(SEED), now, CARPENTER.name), publish=True)
    log_all(stock_simulator.history(Random(SEED), now), publish=False)


def open_tasks(process: str, element: str) -> QuerySet[Task]:
    return Task.objects.filter(state=State.ACTIVE, instance__process=process, element=element).order_by("id")


def verdict_on(task: Task, frauds: set[str], handler: Actor) -> CompleteTask:
    alerts = variables_of(task.instance)["alerts"]
    verdict = "fraud" if alerts[-1]["event"]["id"] in frauds else "genuine"
    return CompleteTask(task.id, {"verdict": verdict}, alerts_shown=len(alerts), actor=handler)


def judge_cases(frauds: set[str]) -> None:
    """All but the latest."""
    cases = list(open_tasks("fraud_case", "review"))[:-BACKLOG]
    apply([verdict_on(task, frauds, HANDLERS[task.id % 2]) for task in cases])
    approvals = open_tasks("fraud_case", "approve_block")
    apply([CompleteTask(task.id, {"approval": "block"}, actor=LEAD) for task in approvals])


def propose_a_block(frauds: set[str]) -> None:
    """By the second handler, so that the first finds it waiting for approval."""
    if largest := open_tasks("fraud_case", "review").filter(escalated=False).order_by("amount").last():
        apply_one(verdict_on(largest, frauds, HANDLERS[1]))


def apply_for_loans(now: datetime) -> None:
    """The demo's customer has an application to fill in. The others have sent theirs, and the largest has an offer."""
    random = Random(SEED)
    for number in range(APPLICATIONS, -1, -1):
        customer = Actor(f"applicant-{number}", CUSTOMER.roles) if number else CUSTOMER
        apply_one(StartProcess("loan_application", {"customer": customer.name}, f"L-{now:%Y}-{1040 - number}"))
        if number and (task := open_tasks("loan_application", "apply").last()):
            apply_one(CompleteTask(task.id, application(random), actor=customer))
    if largest := open_tasks("loan_application", "assess").order_by("amount").last():
        offer = {"outcome": "offer", "rate": variables_of(largest.instance)["listed_rate"]}
        apply_one(CompleteTask(largest.id, offer, actor=HANDLERS[1]))


def log_all(events: Iterable[dict[str, Any]], publish: bool) -> None:
    for batch in chunks(events, 1000):
        for result in log_events(batch, publish=publish):
            if isinstance(result, Exception):
                raise result


def answer_as_cardholders() -> None:
    asked = open_tasks("fraud_case", "ask_customer").filter(created_at__lt=clock.now() - CUSTOMER_ANSWERS_AFTER)
    for task in asked:
        cardholder = Actor(task.assignee or "", CUSTOMER.roles)
        apply([CompleteTask(task.id, {"recognised": task.id % 2 == 0}, actor=cardholder)])


def events_for_rules(random: Random) -> Iterator[list[dict[str, Any]]]:
    """Those of each moment: a purchase or an account's movement, and now and then a new suspicious account."""
    for number in count(1):
        now = clock.now().replace(microsecond=0)
        if number % PATTERN_EVERY:
            yield [(account_simulator.ordinary if number % 3 else loyalty_simulator.purchase)(random, now)]
        else:
            times = [now - timedelta(hours=hours) for hours in (50, 26, 0)]
            yield account_simulator.large_deposits(random, f"A-{random.randrange(8000, 10_000)}", times)


def stream(stop: Event) -> None:
    others, market = events_for_rules(Random()), Random()
    for event, _ in simulate(SEED, CARDS, TERMINALS, clock.now(), STREAM_DAYS):
        if stop.wait(STREAM_PAUSE_S):
            return
        surviving(partial(log_all, [event | {"time": clock.now().replace(microsecond=0)}], publish=True), stop)
        surviving(partial(log_all, next(others), publish=True), stop)
        surviving(partial(log_all, [stock_simulator.tick(market, clock.now())], publish=True), stop)
        surviving(answer_as_cardholders, stop)
