"""Jobs, user tasks and decisions, and the variables that go in and out."""

from datetime import timedelta
from decimal import Decimal

import pytest

from bpmn.dmn import read_decisions
from bpmn.engine import effects as fx
from bpmn.engine import variables
from bpmn.engine.commands import SetVariables
from bpmn.errors import NotFound
from tests.support import diagrams as d
from tests.support.engine import MONDAY, start

[TRIAGE] = read_decisions(
    "triage.dmn",
    b"""<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="d" name="d" namespace="d">
    <decision id="triage" name="triage"><decisionTable hitPolicy="FIRST">
    <input id="i"><inputExpression><text>score</text></inputExpression></input><output name="verdict"/>
    <rule id="high"><inputEntry><text>>= 0.7</text></inputEntry><outputEntry><text>"review"</text></outputEntry></rule>
    </decisionTable></decision></definitions>""",
)


def test_a_job_sees_its_headers_and_inputs_and_neither_outlives_it():
    task = {"headers": {"model": "m1"}, "inputs": {"twice": "=n * 2", "more": "=twice + 1"}, "retries": 5}
    run = start(d.process("p").service_task("score", "scoring", **task).user_task("next"), n=2)
    [job] = run.open()
    assert (job.topic, job.attempts_max) == ("scoring", 5)
    assert variables(run.snapshot, job.token) == {"n": 2, "model": "m1", "twice": 4, "more": 5}
    assert variables(run.snapshot, job.token, local=True) == {"model": "m1", "twice": 4, "more": 5}

    assert run.complete("score", twice=0, model="m2").variables() == {"n": 2, "model": "m2"}
    with pytest.raises(NotFound):
        variables(run.snapshot, job.token)


def test_with_output_mappings_only_the_outputs_go_out():
    task = d.process("p").service_task("score", inputs={"p1": "=0"}, outputs={"risk.score": "=p1"})
    run = start(task, risk={"level": "high"}).complete("score", p1=Decimal("0.7"), noise=1)
    assert run.variables() == {"risk": {"level": "high", "score": Decimal("0.7")}}


def test_a_write_goes_to_the_nearest_scope_that_has_the_name():
    body = d.path().user_task("first").user_task("second")
    run = start(d.process("p").subprocess("sub", body, inputs={"own": "=1"}), own=0).complete("first", own=2, new=3)

    assert run.variables("second") == {"own": 2, "new": 3}
    assert run.variables() == {"own": 0, "new": 3}


def test_variables_can_be_set_and_removed_from_a_token_or_a_call():
    run = start(d.definitions(d.process("p").call("call", "q"), d.Path("q").user_task("work")), a=1, b=1)
    [task] = run.open()

    run.do(SetVariables({"a": 2}, ("b",), token=task.call)).do(SetVariables({"c": 3}, token=task.token, local=True))

    assert variables(run.snapshot, task.token) == {"a": 2, "c": 3}
    assert variables(run.snapshot, task.call) == {"a": 2}
    assert run.variables() == {"a": 1, "b": 1}


def test_a_retry_works_the_inputs_out_afresh():
    run = start(d.process("p").service_task("work", "=topic", inputs={"topic": "=wanted", "n": "=n + 1"}), n=0)
    assert "the topic" in run.incident().cause

    run.set(wanted="mail").retry()

    assert run.open()[0].topic == "mail"
    assert run.variables("work")["n"] == 1


def test_a_user_task_carries_its_form_assignment_priority_and_due_date():
    task = {"form": "review", "assignee": "=owner", "users": "ann, bob", "groups": '=["risk"]', "priority": "=90"}
    [created] = start(d.process("p").user_task("review", name="Look", due="PT4H", **task), owner="eve").open()

    assert (created.name, created.form, created.assignee, created.priority) == ("Look", "review", "eve", 90)
    assert (created.candidate_users, created.candidate_groups) == (("ann", "bob"), ("risk",))
    assert created.due == MONDAY + timedelta(hours=4)


@pytest.mark.parametrize("assignment", ["assignee", "groups"])
def test_an_assignment_that_is_missing_does_not_open_the_task_to_everyone(assignment):
    assert (
        "owner is not defined" in start(d.process("p").user_task("review", **{assignment: "=owner"})).incident().cause
    )


def test_a_decision_is_recorded_with_its_rules():
    run = start(
        d.process("p").decision("decide", "triage", "verdict"), decisions={"triage": TRIAGE}, score=Decimal("0.7")
    )

    [evaluated] = run.all(fx.DecisionEvaluated)
    assert (evaluated.decision, evaluated.rules, evaluated.result) == ("triage", ("high",), "review")
    assert run.variables()["verdict"] == "review"


@pytest.mark.parametrize(("decisions", "cause"), [({}, "triage is not deployed"), ({"triage": TRIAGE}, "score")])
def test_a_decision_that_is_missing_or_lacks_an_input_is_an_incident(decisions, cause):
    assert cause in start(d.process("p").decision("decide", "triage", "verdict"), decisions=decisions).incident().cause


@pytest.mark.parametrize(
    ("shape", "matched", "unmatched"),
    [
        ("singleEntry", "review", None),
        ("singleResult", {"verdict": "review"}, None),
        ("collectEntries", ["review"], []),
        (None, [{"verdict": "review"}], []),
    ],
)
def test_a_camunda_decision_result_takes_the_shape_that_is_asked_for(shape, matched, unmatched):
    attributes = {"camunda:decisionRef": "triage", "camunda:resultVariable": "r", "camunda:mapDecisionResult": shape}
    diagram = d.process("p").add("businessRuleTask", "decide", attributes=attributes)

    results = [start(diagram, decisions={"triage": TRIAGE}, score=score).variables()["r"] for score in (1, 0)]

    assert results == [matched, unmatched]


def test_camunda_parameters_may_be_lists_maps_and_templates():
    parameters = """<camunda:inputOutput>
      <camunda:inputParameter name="text">=${n} left</camunda:inputParameter>
      <camunda:inputParameter name="map"><camunda:map><camunda:entry key="k">
        <camunda:list><camunda:value>a</camunda:value><camunda:value>${n + 1}</camunda:value></camunda:list>
      </camunda:entry></camunda:map></camunda:inputParameter></camunda:inputOutput>"""
    run = start(d.process("p").add("userTask", "work", extensions=parameters), n=1)

    assert run.variables("work") == {"n": 1, "text": "=1 left", "map": {"k": ["a", 2]}}
