from datetime import timedelta
from random import Random

import pytest

from orchestrator.events import event_types, log_events
from orchestrator.examples.card_simulator import simulate
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import ClaimTask, CompleteTask
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Instance, Step, Task
from orchestrator.rules.labels import label_event
from tests.support.replays import changes_in, differing, replayed
from workers.rig import START

pytestmark = [
    pytest.mark.usefixtures("players_in_threads"),
    pytest.mark.parametrize("database", ["sqlite"], indirect=True),
]
ANN, BEN = (Actor(name, frozenset({Role.LEAD, Role.HANDLER})) for name in ("ann", "ben"))
SHIFT = timedelta(hours=12)


def work_a_week(rig):
    """After days of history. Chargebacks come two days late, and a customer who is asked never answers."""
    random, screened_from = Random(1), START + timedelta(days=4)
    rig.deploy("card_fraud")
    label = event_types()["FraudLabel"]
    events, frauds = [], set()
    for event, is_fraud in simulate(3, 20, 12, START, 11):
        if is_fraud or random.random() < 0.05:
            event["amount"] *= 8
            if random.random() < 0.6:
                frauds.add(event["id"])
                events.append(label_event(label, event, True, event["time"] + timedelta(days=2)))
        events.append(event)
    events.sort(key=lambda event: event["time"])
    while rig.now < START + timedelta(days=11):
        rig.advance_to(rig.now + SHIFT)
        log_events(
            [each for each in events if rig.now - SHIFT <= each["time"] < rig.now], publish=rig.now > screened_from
        )
        rig.settle()
        for task in Task.objects.filter(state="active").exclude(element="ask_customer").order_by("id")[:3]:
            alerts = variables_of(task.instance)["alerts"]
            verdict = "ask" if task.id % 4 == 0 else "fraud" if alerts[-1]["event"]["id"] in frauds else "genuine"
            actor = ANN if task.element == "review" else BEN
            rig.do(ClaimTask(task.id, actor=actor))
            rig.now += timedelta(minutes=6)
            answers = {"verdict": verdict, "note": "Seen"} if task.element == "review" else {"approval": "block"}
            rig.do(CompleteTask(task.id, answers, alerts_shown=len(alerts), actor=actor))


def test_the_live_solution_changes_nothing_and_a_stricter_table_loses_fraud(rig):
    work_a_week(rig)
    screened, steps = Instance.objects.filter(process="card_fraud"), Step.objects.count()
    assert Step.objects.filter(action="FireTimer").exists()

    same = replayed("card_fraud")

    assert (same.decisions.compared, same.decisions.changed, same.decisions.unknown) == (screened.count(), 0, 0)
    assert (same.baseline, differing(same), same.unknown) == ("recorded", {}, [])
    assert same.workload.cases.draft == Instance.objects.filter(process="fraud_case").count() > 5
    assert same.workload.handler_hours.draft == round(Task.objects.exclude(element="ask_customer").count() / 10, 2)
    assert same.detection.live == same.detection.draft and same.detection.live.count > 0
    assert not [note for note in same.notes if "never saw" in note]
    assert Step.objects.count() == steps

    later = replayed("card_fraud", start=START + timedelta(days=7), end=START + timedelta(days=9))

    assert 0 < later.decisions.compared < screened.count() / 2
    assert (later.decisions.changed, later.workload.cases.difference) == (0, 0)

    lax = replayed("card_fraud", ("&lt; 0.5", "&lt; 2"), ("[0.5..0.9)", "[2..3)"), ("&gt;= 0.9", "&gt;= 3"))

    declined = screened.filter(end_element="declined")
    assert changes_in(lax)["Declined", "Approved"] == declined.count()
    assert declined.filter(id=next(it for it in lax.changes if it.live == "Declined").examples[0].instance).exists()
    assert (lax.detection.lost, lax.workload.cases.draft) == (same.detection.live, 0)
    assert [note for note in lax.notes if note.startswith("FraudLabel events that the live solution caused")]


def test_a_spot_check_is_work_but_no_alarm_with_or_without_the_express_lane(rig, monkeypatch):
    rig.deploy("card_fraud")
    for id, (amount, is_fraud) in enumerate(((40, False), (40, True), (4000, True))):
        rig.log("CardTransaction", id=f"t{id}", card=f"C{id}", terminal=f"T{id}", amount=amount)
        label = {"transaction": f"t{id}", "card": f"C{id}", "terminal": f"T{id}", "tx_time": rig.now}
        rig.log("FraudLabel", id=f"l{id}", fraud=is_fraud, **label)
    all_drawn = "event.id, 0.001", "event.id, 1"

    quick = replayed("card_fraud", all_drawn)
    monkeypatch.setattr("workers.replay.express.is_automatic", lambda *_: False)

    assert replayed("card_fraud", all_drawn) == quick
    assert (quick.workload.cases.draft, quick.decisions.changed) == (3, 0)
    assert (quick.detection.false_alarms.draft, quick.detection.draft.count, quick.detection.gained.count) == (0, 1, 0)
