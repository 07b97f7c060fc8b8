from decimal import Decimal

from bpmn.feel import compile_expression
from orchestrator.learning.labels import Period
from orchestrator.learning.recipes import deployed_recipe
from orchestrator.learning.sets import training_set
from orchestrator.people.actors import Role
from orchestrator.processes import CompleteTask
from tests.support.instances import open_task, person
from workers.rig import running_rig

WEIGHT = compile_expression("sampling weight(key, share)")


def drawn(share, count=5000):
    return {key for n in range(count) if WEIGHT({"key": (key := f"t{n}"), "share": Decimal(share)})}


def test_a_share_of_the_keys_is_drawn_and_a_larger_share_keeps_them():
    assert 420 < len(drawn("0.1")) < 580
    assert drawn("0.01") < drawn("0.1")
    assert (drawn("0", 100), drawn("-1", 100), len(drawn("7", 100))) == (set(), set(), 100)


def test_a_spot_check_is_approved_and_reviewed_and_its_weight_reaches_the_training_set(sqlite):
    key = min(drawn("0.001"))
    with running_rig() as rig:
        rig.deploy("card_fraud")
        for id in ("other", key):
            rig.log("CardTransaction", id=id, card=id, terminal="T1", amount=40)
        assert [run.ended_at() for run in rig.runs("card_fraud")] == ["approved", "approved"]
        [case] = rig.runs("fraud_case")
        assert [(alert["rule"], alert["event"]["id"]) for alert in case.variables["alerts"]] == [("Spot check", key)]
        case.complete("review", verdict="genuine")

        recipe = deployed_recipe("card_fraud_model")
        recomputed, served = (training_set(recipe, Period(), served=served) for served in (False, True))
        events = served.events
        assert (list(events.ids), list(events.outcomes), list(events.weights)) == ([key], [False], [1000])
        assert [str(column.values) for column in served.columns] == [str(c.values) for c in recomputed.columns]


def test_a_spot_check_that_is_called_fraud_along_with_an_alert_stands_for_no_others(sqlite):
    with running_rig() as rig:
        rig.deploy("card_fraud")
        for id, amount in ((min(drawn("0.001")), 40), ("dear", 4000)):
            rig.log("CardTransaction", id=id, card="C1", terminal="T1", amount=amount)
        rig.do(CompleteTask(open_task().id, {"verdict": "fraud"}, alerts_shown=2, actor=person("ann")))
        rig.do(CompleteTask(open_task().id, {"approval": "block"}, actor=person("ben", Role.LEAD)))

        assert [(label["fraud"], label["sampling_weight"]) for label in rig.events("FraudLabel")] == [(True, None)] * 2
