from decimal import Decimal

import pytest

from orchestrator import catalog
from orchestrator.cases import evidence, related, working
from orchestrator.cases.case import open_case
from orchestrator.cases.timeline import Timeline
from orchestrator.events import recent_events, rules_of
from orchestrator.processes import alerts
from orchestrator.processes.tasks import NewEvidence
from tests.support.cases import fraud_files, pay, task_of
from tests.support.instances import person

ANN, BOB = person("ann"), person("bob")


@pytest.fixture
def rig(rig):
    rig.deploy(fraud_files())
    return rig


def case_of(card, actor=ANN):
    return open_case(task_of(card), actor)


def give_verdict(rig, card, shown, verdict="genuine", note=""):
    task = task_of(card)
    working.submit(task, ANN, {"verdict": verdict, "note": note}, open_case(task, ANN).mark, shown)
    rig.advance(seconds=1)
    return task


def test_a_verdict_covers_only_the_alerts_that_were_shown(rig):
    pay(rig, "C1", 600)
    pay(rig, "C1", 700)
    assert case_of("C1").alerts.amount == 1300

    give_verdict(rig, "C1", shown=1)

    again = case_of("C1").alerts
    assert [(alert.amount, alert.closed) for alert in again.shown] == [(600, True), (700, False)]
    assert again.amount == 700
    assert len(recent_events("FraudLabel", "card", "C1", limit=9)) == 1


def test_alerts_past_what_a_page_holds_come_back_for_another_review(rig, monkeypatch):
    monkeypatch.setattr(alerts, "OPEN_SHOWN_MAX", 2)
    for amount in (501, 502, 503):
        pay(rig, "C1", amount)
    first = case_of("C1").alerts
    assert (len(first.shown), first.count_shown, first.count_waiting) == (2, 2, 1)

    give_verdict(rig, "C1", first.count_shown)

    assert [alert.amount for alert in case_of("C1").alerts.at_stake] == [503]


def test_features_are_those_of_the_alerts_own_event_under_their_labels(rig):
    pay(rig, "C1", 20)
    pay(rig, "C1", Decimal("600.5"))
    pay(rig, "C1", 30)

    features = dict(evidence.screening_of(case_of("C1").alerts.strongest).features)

    assert (features["Amount"], features["Card's transactions in a day"]) == (Decimal("600.5"), 2)


def test_the_models_inputs_come_before_the_other_features(rig):
    screening = pay(rig, "C1", 600)
    [model], [rules] = catalog.live("model"), catalog.live("rules")
    labels = rules_of(rules).feature_sets["card_features"].labels
    inputs = {labels[name] for name in catalog.model_of(model).inputs}

    shown = [label for label, _ in evidence.screening_of(case_of("C1").alerts.strongest).features]

    assert (set(shown[: len(inputs)]), len(shown)) == (inputs, len(screening.variables["features"]))


def test_activity_is_the_cards_even_where_a_terminal_has_the_same_number(rig):
    pay(rig, "42", 10, terminal="7")
    pay(rig, "9", 11, terminal="42")
    pay(rig, "42", 600, terminal="42")
    pay(rig, "42", 12, terminal="7")

    activity = evidence.activity_of(case_of("42"))

    assert [(e.amount, e.alert and e.alert.number) for e in activity.events] == [(12, None), (600, 1), (10, None)]


def test_activity_ends_at_the_alert_when_much_has_happened_since(rig, monkeypatch):
    monkeypatch.setattr(evidence, "EVENTS_SHOWN", 2)
    for amount in (10, 600, 11, 12):
        pay(rig, "C1", amount)

    activity = evidence.activity_of(case_of("C1"))

    assert (activity.is_latest, [logged.amount for logged in activity.events]) == (False, [600, 10])


def test_an_alert_that_joins_as_the_verdict_is_submitted_stops_it(rig):
    pay(rig, "C1", 600)
    opened = case_of("C1")
    pay(rig, "C1", 700)

    with pytest.raises(NewEvidence):
        working.submit(opened.task.id, ANN, {"verdict": "genuine"}, opened.mark, 1)

    [news] = Timeline(case_of("C1")).news(opened.mark, "ann")
    assert [(alert.number, alert.amount) for alert in news.alerts] == [(2, 700)]


def test_an_earlier_case_gives_its_verdict_to_all_and_opens_only_for_its_handler(rig):
    pay(rig, "C1", 600)
    task = give_verdict(rig, "C1", 1, note="Rang the customer")
    pay(rig, "C1", 700)
    pay(rig, "C2", 700)

    [for_ann], [for_bob] = related.earlier_cases(case_of("C1"), ANN), related.earlier_cases(case_of("C1"), BOB)

    assert (for_ann.task, for_bob.task, for_bob.choice) == (task, None, "Genuine")
    assert related.earlier_cases(case_of("C2"), ANN) == []
