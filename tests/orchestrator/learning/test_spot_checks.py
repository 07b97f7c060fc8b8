from decimal import Decimal

from bpmn.feel import compile_expression
from orchestrator.learning.labels import Period
from orchestrator.learning.recipes import deployed_recipe
from orchestrator.learning.sets import training_set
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
