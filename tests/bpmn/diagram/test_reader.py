import pytest

from bpmn.diagram import read_diagram
from bpmn.engine import effects as fx
from bpmn.errors import InvalidFiles
from tests.support import diagrams as d
from tests.support.engine import start

CAMUNDA = b"http://camunda.org/schema/1.0/bpmn"


def p():
    return d.process("p")


def findings(xml):
    with pytest.raises(InvalidFiles) as refusal:
        read_diagram("p.bpmn", xml)
    return refusal.value.findings


def test_a_process_lists_its_elements_starts_and_references():
    diagram = d.process("p", d.message("Go"), name="Pay").service_task("score", "scoring", headers={"model": "m"})
    diagram.subprocess("sub", d.path().user_task("look", form="review", name="Look")).decision("decide", "triage", "r")
    diagram.call("call", "other").service_task("any", "=topic").end("end", d.message("Done"))

    [process] = read_diagram("p.bpmn", diagram.start("nightly", d.timer(cycle="0 3 * * *")).xml()).processes

    assert (process.key, process.name) == ("p", "Pay")
    assert (process.elements["look"].kind, process.elements["look"].name) == ("userTask", "Look")
    assert [(s.element, s.kind, s.name) for s in process.starts] == [
        ("start", "message", "Go"),
        ("nightly", "timer", ""),
    ]
    assert [(each.kind, each.key, each.element, each.headers) for each in process.references] == [
        ("topic", "scoring", "score", {"model": "m"}),
        ("form", "review", "look", {}),
        ("decision", "triage", "decide", {}),
        ("process", "other", "call", {}),
        ("message", "Done", "end", {}),
    ]


@pytest.mark.parametrize(
    ("diagram", "element", "reason"),
    [
        (p().to("nowhere"), "start-nowhere", "targetRef names nowhere"),
        (p().task("x").task("x"), "x", "also used on line"),
        (p().add("choreographyTask", "x").at(None), "x", "choreographyTask is not supported"),
        (p().exclusive("g").when("=a >").end("x"), "g-x", "cannot read the expression"),
        (p().task("x", inputs={"a": "=1 +"}), "x", "cannot read the expression"),
        (p().catch("x", d.timer("4 hours")), "x", "expected a duration"),
        (p().catch("x", d.timer(date="2027-01-01T09:00@Mars/Base")), "x", "expected a date"),
        (p().catch("x", d.timer(cycle="R/PT0S")), "x", "longer than zero"),
        (p().catch("x", d.timer(cycle="0 0 9 ? * 2")), "x", "write MON to SUN"),
        (p().catch("x", d.timer(cycle="61 * * * *")), "x", "expected a cycle"),
        (d.process("p", d.timer("=wait")), "start", "no variables yet"),
        (p().catch("x", None), "x", "event definition"),
        (p().add("businessRuleTask", "x", extensions=d.tag("zeebe:calledDecision")), "x", "Decision ID is empty"),
        (p().catch("x", d.error("e")), "x", "does not allow errorEventDefinition"),
        (p().throw("x", d.link("lost")), "x", "catches 'lost'"),
        (p().end("x", d.CANCEL), "x", "inside a transaction"),
        (p().throw("x", d.compensation("absent")), "x", "absent is not an activity"),
        (p().task("t", boundaries=[d.on(d.error(), "x", interrupting=False)]), "x", "always interrupts"),
        (p().event_gateway("x").task("t"), "x", "which t is not"),
        (p().task("x", default="absent"), "x", "default flow absent"),
        (p().to("start"), "start", "no sequence flow may lead"),
        (p().start("again"), "p", "more than one plain start"),
        (p().event_subprocess("x", d.path().task()), "x", "exactly one start event"),
        (p().task("x", loop=d.repeat()), "x", "loopCondition or a loopMaximum"),
        (p().task("x", loop=d.tag("multiInstanceLoopCharacteristics")), "x", "needs a collection"),
        (p().task("x", extensions=d.tag("camunda:executionListener", event="end")), "x", "a listener needs a class"),
        (p().catch("x", d.condition("${risk.exceeds(limit)}")), "x", "only a worker can work out"),
        (p().task("x", attributes={"camunda:rules": "discount"}), "x", "camunda:rules"),
        (
            p().add("callActivity", "x", calledElement="q", **{"camunda:calledElementBinding": "version"}),
            "x",
            "binding",
        ),
    ],
)
def test_what_cannot_run_is_refused_with_file_line_and_element(diagram, element, reason):
    xml = diagram.xml()

    [finding] = [each for each in findings(xml) if reason in each.message]

    assert (finding.file, finding.element) == ("p.bpmn", element)
    assert f'id="{element}"' in xml.decode().splitlines()[finding.line - 1]


def test_every_fault_is_reported_at_once():
    diagram = p().catch("a", d.timer("soon")).script("b", "=1 +", "r").to("nowhere")
    assert [finding.element for finding in findings(diagram.xml())] == ["a", "b", "b-nowhere"]


@pytest.mark.parametrize("xml", [b"<html/>", b"not XML", b'<!DOCTYPE a [<!ENTITY b "c">]>' + p().xml()])
def test_what_is_not_plain_bpmn_is_refused(xml):
    assert len(findings(xml)) == 1


def test_nesting_is_limited():
    body = d.path().task()
    for _ in range(150):
        body = d.path().subprocess(None, body)
    assert "100 deep" in findings(p().subprocess("outer", body).xml())[0].message


def test_a_process_that_is_not_executable_is_left_out_with_a_warning():
    diagram = read_diagram(
        "p.bpmn", p().catch("x", None).xml().replace(b'isExecutable="true"', b'isExecutable="false"')
    )

    assert diagram.processes == []
    assert "isExecutable" in diagram.warnings[0].message


@pytest.mark.parametrize("namespace", [CAMUNDA, b"http://activiti.org/bpmn", b"http://flowable.org/bpmn"])
@pytest.mark.parametrize(
    ("attributes", "topic"),
    [
        ({"camunda:type": "external", "camunda:topic": "mail", "camunda:asyncBefore": True}, "mail"),
        ({"camunda:class": "org.example.SendMail"}, "org.example.SendMail"),
        ({"camunda:delegateExpression": "${sendMail}"}, "sendMail"),
        ({"camunda:type": "mail"}, "mail"),
    ],
)
def test_java_becomes_a_job_with_its_fields_as_variables(namespace, attributes, topic):
    field = d.tag("camunda:field", name="to", stringValue="ann")
    run = start(p().add("serviceTask", "x", extensions=field, attributes=attributes).xml().replace(CAMUNDA, namespace))

    assert run.open()[0].topic == topic
    assert run.variables("x") == {"to": "ann"}


def test_a_lane_names_the_group_only_where_the_dialect_gives_it_no_other_meaning():
    lanes = b'<laneSet><lane name="Risk, EU"><flowNodeRef>x</flowNodeRef></lane></laneSet></process>'
    camunda = p().add("userTask", "x").xml().replace(b"</process>", lanes)
    plain = camunda.replace(b"http://camunda.org", b"http://example.org")
    owner = "<potentialOwner><resourceAssignmentExpression><formalExpression>user(ann), audit"
    owner += "</formalExpression></resourceAssignmentExpression></potentialOwner></userTask>"
    assigned = plain.replace(b"</userTask>", owner.encode())

    tasks = [start(xml).open(fx.TaskCreated)[0] for xml in (camunda, plain, assigned)]

    assert [task.candidate_groups for task in tasks] == [(), ("Risk, EU",), ("audit",)]
    assert tasks[2].candidate_users == ("ann",)
