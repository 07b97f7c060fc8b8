from bpmn.diagram import read_diagram
from bpmn.engine import effects as fx
from bpmn.engine.commands import Assigned, Complete, Start
from tests.support import diagrams as d
from tests.support.dialects import given, p, within, work
from tests.support.engine import Run, Shelf, start


def listener(event, topic=None, content="", kind="execution", **attributes):
    return d.tag(f"camunda:{kind}Listener", content, event=event, **{"class": topic}, **attributes)


def task_listener(event, topic=None, **attributes):
    return listener(event, topic, kind="task", **attributes)


def drain(run):
    """The topics and tasks in the order in which they come up."""
    order = []
    while waits := run.open((fx.JobCreated, fx.TaskCreated)):
        order.append(getattr(waits[0], "topic", "a person"))
        run.do(Complete(waits[0].token))
    return order


def test_listeners_run_one_at_a_time_in_camundas_order():
    listeners = listener("end", "end") + task_listener("complete", "complete") + task_listener("assignment", "assign")
    listeners += task_listener("create", "create") + listener("start", "first") + listener("start", "second")
    xml = p().add("userTask", "x", extensions=listeners, attributes={"camunda:assignee": "ann"}).end("end").xml()
    xml = within(xml, b'targetRef="end">', listener("take", "take"))
    run = start(within(xml, b'isExecutable="true">', listener("start", "begun") + listener("end", "over")))

    assert " ".join(drain(run)) == "begun first second create assign a person complete end take over"
    assert (run.ended_at(), run.completed()["x"]) == ("end", 1)


def test_each_handler_to_write_is_listed_with_its_line():
    script = d.tag("camunda:script", "println 1", scriptFormat="groovy")
    listeners = "\n" + listener("start", "a.Audit") + "\n" + listener("end", content=script)
    [process] = read_diagram("p.bpmn", p().task("x", extensions=listeners).xml()).processes

    line = process.elements["x"].line
    assert [(each.key, each.line) for each in process.references] == [("a.Audit", line + 1), ("groovy.x.end", line + 2)]


def test_a_listener_gets_its_fields_and_the_inputs_and_its_results_are_kept():
    field = d.tag("camunda:field", name="to", expression="${user}@example.org")
    diagram = p().service_task("x", inputs={"local": "=1"})
    diagram.nodes[-1].content = diagram.nodes[-1].content.replace(
        "<zeebe:io", listener("start", "a", field) + "<zeebe:io"
    )
    run = start(diagram, user="ann")

    assert given(run) == {"user": "ann", "local": 1, "to": "ann@example.org", "eventName": "start"}
    assert given(work(run, local=2, sent=True)) == {"user": "ann", "local": 2, "sent": True}


def test_camunda_8s_end_listener_runs_after_the_outputs_and_before_the_flows():
    listeners = d.tag("zeebe:executionListeners", d.tag("zeebe:executionListener", eventType="end", type="check"))
    run = start(p().task("x", extensions=listeners, outputs={"a": "=1"}).when("=fine").end("good"))

    assert given(run)["a"] == 1
    assert work(run, fine=True).ended_at() == "good"


def test_only_the_flow_that_is_taken_runs_its_listener():
    xml = p().exclusive("g").when("=a").end("yes").at("g").otherwise().end("no").xml()
    xml = within(within(xml, b'targetRef="yes">', listener("take", "yes")), b'targetRef="no">', listener("take", "no"))
    assert drain(start(xml, a=False)) == ["no"]


def test_listeners_of_events_and_of_an_event_gateway_run():
    diagram = p().add("eventBasedGateway", "g", extensions=listener("end", "left"))
    diagram.catch("x", d.message("Go"), extensions=listener("start", "came")).end("end")
    assert drain(start(diagram).send("Go")) == ["left", "came"]


def test_each_item_of_a_multi_instance_runs_the_listeners():
    diagram = p().task("x", extensions=listener("start", "each"), loop=d.for_each("=[1, 2, 3]")).end()
    assert drain(start(diagram)) == ["each"] * 3


def test_an_interruption_runs_the_delete_and_end_listeners():
    listeners = listener("end", "end") + task_listener("delete", "delete") + task_listener("complete", "complete")
    run = start(p().add("userTask", "x", extensions=listeners, on_timeout=d.after("PT1H").end("late")))

    assert given(run.advance(hours=1))["task"]["taskDefinitionKey"] == "x"
    assert drain(run) == ["delete", "end"]
    assert run.ended_at() == "late"


def test_a_listeners_error_is_caught_by_its_elements_boundary():
    diagram = p().task("x", extensions=listener("start", "a"), boundaries=[d.on(d.error("no")).end("refused")]).end()
    assert start(diagram).fail("x", "no").ended_at() == "refused"


def test_a_retry_does_not_repeat_a_listener_that_has_run():
    listeners = listener("end", "once") + listener("end", expression="${execution.setVariable('b', a + 1)}")
    run = work(start(p().task("x", extensions=listeners).end("end")))

    assert "variable a is not defined" in run.incident().cause
    assert run.set(a=1).retry().variables() == {"a": 1, "b": 2}
    assert len(run.all(fx.JobCreated)) == 1


def test_a_create_listener_can_say_who_works_the_task():
    listeners = task_listener("create", "route") + task_listener("create", expression="${task.addCandidateGroup('b')}")
    run = start(p().add("userTask", "x", extensions=listeners, attributes={"camunda:candidateGroups": "a"}))

    [task] = work(run, task={"assignee": "ann"}).open(fx.TaskCreated)

    assert (task.assignee, task.candidate_groups, run.variables()) == ("ann", ("a", "b"), {})


def test_a_task_does_not_leave_before_the_listeners_of_each_claim_have_run():
    remember = task_listener("complete", expression="${task.setVariable('approver', task.assignee)}")
    run = start(p().add("userTask", "x", extensions=task_listener("assignment", "tell") + remember).end("end"))
    [task] = run.open()

    run.do(Assigned(task.token, "ann")).do(Assigned(task.token, "bob")).do(Complete(task.token))

    assert given(run)["task"]["assignee"] == "ann"
    assert given(work(run))["task"]["assignee"] == "bob"
    assert (work(run).ended_at(), run.variables()) == ("end", {"approver": "bob"})


def test_a_listener_that_never_runs_is_named():
    [warning] = read_diagram("p.bpmn", p().add("userTask", "x", extensions=task_listener("update", "a")).xml()).warnings
    assert (warning.element, "never runs" in warning.message) == ("x", True)


def test_an_expression_knows_its_instance_and_who_started_it():
    facts = "${execution.processInstanceId}/${execution.getProcessBusinessKey()}/${execution.currentActivityId}/${by}"
    diagram = d.process("p", attributes={"camunda:initiator": "by"}).task("x", outputs={"facts": facts})

    run = Run(Shelf(diagram)).do(Start(0, business_key="K", instance="7", started_by="ann"))

    assert run.variables()["facts"] == "7/K/x/ann"
