import json
from dataclasses import replace

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.solutions import deploy, find_solution, from_files, lint, review
from orchestrator.solutions.checks.variables import BUILT_IN
from tests.support import decisions
from tests.support.diagrams import for_each, message, path, process, tag, timer
from workers.handlers import load_handlers

NIGHTLY = timer(cycle="R/P1D")
FORM = json.dumps({"id": "f", "type": "default", "components": [{"type": "checkbox", "key": "approved"}]}).encode()


def solution(*diagrams, **files):
    named = {name.replace("_", "."): content for name, content in files.items()}
    return from_files({f"{each.key}.bpmn": each.xml() for each in diagrams} | named)


def said(*diagrams, **files):
    found = lint(solution(*diagrams, **files))
    assert all(finding.line and finding.element for finding in found)
    return [f"{finding.element}: {finding.message}" for finding in found]


def deciding(diagram, condition):
    return diagram.exclusive("if").when(condition).end("yes").at("if").otherwise().end("no")


def table(text, policy="FIRST"):
    return decisions.definitions(decisions.decision("d", decisions.table(text, policy)))


def test_a_variable_that_nothing_can_have_set_is_named_at_its_flow():
    diagram = deciding(process("p", NIGHTLY), "=score > 1")

    [finding] = lint(solution(diagram))

    assert finding.message.startswith("it reads score, which is never set")
    assert b'id="if-yes"' in diagram.xml().splitlines()[finding.line - 1]


@pytest.mark.parametrize(
    "before",
    [
        lambda: process("p"),
        lambda: process("p", message("From outside")),
        lambda: process("p", NIGHTLY).service_task("work"),
        lambda: process("p", NIGHTLY).user_task("ask"),
        lambda: process("p", NIGHTLY).subprocess("inner", path().service_task("work")),
        lambda: process("p", NIGHTLY).parallel("fork").service_task("beside").end().at("fork"),
        lambda: process("p", NIGHTLY).catch("wait", message("From outside")),
        lambda: process("p", NIGHTLY).script("sum", "=1", "score"),
        lambda: process("p", NIGHTLY).service_task("work", outputs={"score": "=anything"}),
    ],
)
def test_what_may_have_been_set_is_not_blamed(before):
    assert said(deciding(before(), "=score > 1")) == []


@pytest.mark.parametrize(
    "diagram",
    [
        lambda: process("p", NIGHTLY).script("early", "=score + 1", "x").service_task("work").end(),
        lambda: deciding(process("p", NIGHTLY).service_task("work", outputs={"x": "=1"}), "=score > 1"),
        lambda: deciding(process("p", NIGHTLY).task("own", inputs={"score": "=1"}), "=score > 1"),
        lambda: process("p", NIGHTLY).task("each", loop=for_each("=score")).end(),
    ],
)
def test_a_later_worker_a_mapped_one_and_a_local_variable_excuse_nothing(diagram):
    [finding] = said(diagram())

    assert "reads score, which is never set" in finding


def test_a_name_that_is_tested_for_and_a_loops_own_are_not_blamed():
    inner = path().script("sum", "=item + loopCounter", "x")
    diagram = process("p", NIGHTLY).subprocess("each", inner, loop=for_each("=[1]", until="=nrOfInstances > 1"))

    assert said(deciding(diagram, "=is defined(score) and x > 1")) == []


@pytest.mark.parametrize(
    ("read", "is_slip"),
    [("aproved", True), ("Approved", True), ("apporved", True), ("approver", False), ("approved2", False)],
)
def test_a_slip_for_a_forms_field_is_named_though_the_start_could_set_it(read, is_slip):
    found = said(deciding(process("p").user_task("ask", form="f"), f"={read}"), f_form=FORM)

    assert ["did you mean approved?" in each for each in found] == [True] * is_slip


def test_a_mapping_that_renames_is_no_slip():
    assert said(process("p").task("rename", outputs={"orderId": "=order_id"}).end()) == []


def test_a_process_that_lists_what_it_is_given_is_held_to_that():
    given = '<zeebe:properties><zeebe:property name="casewright:given" value="amount, limit"/></zeebe:properties>'
    xml = deciding(process("p").service_task("work"), "=amount > limit + fee").xml()

    [finding] = said(
        p_bpmn=xml.replace(b"\n<startEvent", f"<extensionElements>{given}</extensionElements><startEvent".encode())
    )

    assert "reads fee, which is never set" in finding


def test_variables_cross_calls_and_messages():
    caller = process("a", NIGHTLY).script("one", "=1", "down").call("call", "b")
    caller.throw("send", message("M"), inputs={"sent": "=back"}).end()
    callee = process("b").script("two", "=down + absent", "back").end()
    receiver = deciding(process("c", message("M")), "=sent > down")

    found = said(caller, callee, receiver)

    assert [each.partition(",")[0] for each in found] == ["two: it reads absent", "if-yes: it reads down"]


def test_a_decisions_inputs_and_outputs_are_followed():
    diagram = deciding(process("p", NIGHTLY).decision("decide", "d", "result"), "=result.grde = 1")

    inputs, outputs = said(diagram, d_dmn=table("amount => grade | rate\n > 1 => 1 | 2\n - => 3 | 4"))

    assert inputs.startswith("decide: the decision d reads amount, which is never set")
    assert outputs.endswith("did you mean result.grade?")


@pytest.mark.parametrize(
    ("file", "old", "new", "meant"),
    [
        ("card_fraud.bpmn", b'event.card"', b'event.cards"', "event.card"),
        ("card_decision.dmn", b"<text>score</text>", b"<text>scores</text>", "score"),
        ("card_fraud.bpmn", b'decisionId="card_decision"', b'decisionId="card_decison"', "card_decision"),
    ],
)
def test_a_slip_in_a_shipped_example_is_found(file, old, new, meant):
    example = find_solution("card_fraud")

    [finding] = lint(replace(example, files={**example.files, file: example.files[file].replace(old, new)}))

    assert f"did you mean {meant}?" in finding.message


def test_a_rule_file_that_takes_a_feature_from_a_deployed_model_is_told_so(sqlite):
    files = {name: content for name, content in find_solution("card_fraud").files.items() if not name.endswith(".csv")}
    deploy(from_files(files))
    changed = files["card_fraud.rules.yaml"].replace(b" times_usual:", b" ratio:")

    [warning] = deploy(from_files({"card_fraud.rules.yaml": changed})).warnings

    assert (warning.element, "card_fraud_model: times_usual;" in warning.message) == ("card_features", True)
    assert b"card_features:" in changed.splitlines()[warning.line - 1]


def test_every_built_in_topic_says_what_it_reads_and_sets():
    assert set(BUILT_IN) == {topic for topic in load_handlers() if topic.startswith("casewright.")}


def test_overlaps_and_gaps_in_a_table_are_warnings():
    gap, overlap = said(d_dmn=table("amount => grade\n > 10 => 1\n > 20 => 2", "UNIQUE"))

    assert gap.startswith("d: no rule matches") and overlap.startswith("r2: rules 1 and 2 both match")


def test_what_is_left_to_others_is_listed():
    diagram = deciding(process("p").service_task("a", "pay").service_task("b", "pay").service_task("c"), "=paid")

    found = review(solution(diagram), topics=["c"])

    assert (found.handlers, found.variables) == ({"pay": ["a", "b"]}, {"p": ["paid"]})


def test_a_call_to_a_process_with_no_place_to_begin_is_refused():
    callee = process("b", message("One")).end().start("other", message("Two")).end()

    with pytest.raises(InvalidFiles, match="call: the process b has several start events"):
        said(process("a").call("call", "b").end(), callee)


def rules(made, of, delay=""):
    events = "events:\n  Ping: {}\n  Pong: {}\n  Seed: {}\n"
    return f"{events}rules:\n  {made}:\n    each: [Seed, {of}]\n    emit: {{}}\n{delay}".encode()


def test_an_event_that_two_files_derive_is_refused():
    with pytest.raises(InvalidFiles, match=r"b.rules.yaml:\d+: Ping: a.rules.yaml derives this event too"):
        said(a_rules_yaml=rules("Ping", "Pong"), b_rules_yaml=rules("Ping", "Pong"))


def test_a_cycle_through_a_deployed_rule_file_needs_a_delay(sqlite):
    deploy(solution(a_rules_yaml=rules("Ping", "Pong")))

    with pytest.raises(InvalidFiles, match=r"b.rules.yaml:\d+: Pong: these set each other off .*a.rules.yaml"):
        deploy(solution(b_rules_yaml=rules("Pong", "Ping")))
    assert deploy(solution(b_rules_yaml=rules("Pong", "Ping", "    after: PT1H"))).new_versions


def test_a_function_provider_or_host_that_a_rule_file_lacks_here_is_named():
    text = """events:
  Asked: {fields: {place: string}}
  Found: {fields: {place: string}}
functions: [risk_of]
rules:
  Risky: {each: Asked, when: risk_of(event.place) > 1, emit: {}}
publish:
  Asked: {call: atlas, reply: Found}
  Risky: {url: "http://127.0.0.1:9/alerts"}
"""

    found = lint(solution(a_rules_yaml=text.encode()), topics=[])

    assert [(each.element, each.line) for each in found] == [("risk_of", 4), ("Asked", 8), ("Risky", 9)]
    assert '@provider("atlas")' in found[1].message and "CASEWRIGHT_HTTP_HOSTS" in found[2].message


def test_what_other_engines_decision_tasks_supply_is_not_blamed():
    spiffs = '<s:calledDecisionId xmlns:s="http://spiffworkflow.org/bpmn/schema/1.0/core">d</s:calledDecisionId>'
    mapping = tag("camunda:inputOutput", tag("camunda:outputParameter", "${decisionResult.singleEntry}", name="order"))
    for options in ({"extensions": spiffs}, {"extensions": mapping, "attributes": {"camunda:decisionRef": "d"}}):
        diagram = deciding(process("p", NIGHTLY).add("businessRuleTask", "x", **options), "=order.fee > 1")

        assert said(diagram, d_dmn=table("1 => order.fee \n - => 1")) == []
