import pytest

from bpmn.diagram import read_diagram, usage
from bpmn.engine import effects as fx
from tests.support import diagrams as d
from tests.support.dialects import given, job, p, within, work
from tests.support.engine import start


def service(source, result=None):
    return p().add("serviceTask", "x", attributes={"camunda:expression": source, "camunda:resultVariable": result})


def parameters(**written):
    parts = (d.tag(f"camunda:{name.split('_')[0]}putParameter", text, name=name) for name, text in written.items())
    return d.tag("camunda:inputOutput", "".join(parts))


def warnings(diagram):
    return " | ".join(each.message for each in read_diagram("p.bpmn", diagram.xml()).warnings)


def test_a_bean_call_is_a_job_with_its_arguments():
    source = "${money.send(order.total, 'EUR', execution)}"
    run = start(service(source, "receipt"), order={"total": 5})

    assert job(run).topic == "money.send"
    assert given(run) == {
        "order": {"total": 5},
        "arguments": [5, "EUR", None],
        "expression": source,
        "resultVariable": "receipt",
    }


@pytest.mark.parametrize(("source", "result"), [("${orders.get(1)}", None), ("${orderService.getTotal()}", "total")])
def test_a_bean_whose_method_has_a_familiar_name_is_still_a_job(source, result):
    assert job(start(service(source, result))).topic == source[2:].partition("(")[0]


def test_a_getter_that_may_be_a_beans_is_named():
    assert "if that is a Java bean" in warnings(service("${order.getTotal()}", "total"))


def test_a_condition_that_calls_java_waits_for_its_answer():
    run = start(p().exclusive("g").when("${risk.exceeds(3)}").end("high").at("g").otherwise().end("low"))

    assert job(run).topic == "risk.exceeds"
    assert "must return" in work(run).incident().cause
    assert "must be true or false" in work(run.retry(), result="maybe").incident().cause
    assert (work(run.retry(), result=True).ended_at(), run.variables()) == ("high", {})


def test_an_assignee_a_timer_and_a_collection_may_come_from_java():
    loop = d.tag("multiInstanceLoopCharacteristics", **{"camunda:collection": "${teams.all()}"})
    timeout = d.after("${terms.next()}").end("late")
    run = start(
        p().add("userTask", "x", loop=loop, on_timeout=timeout, attributes={"camunda:assignee": "${ldap.boss()}"})
    )

    for topic, result in {"teams.all": ["a"], "terms.next": "PT1H", "ldap.boss": "ann"}.items():
        assert job(run).topic == topic
        work(run, result=result)

    assert run.open(fx.TaskCreated)[0].assignee == "ann"
    assert run.advance(hours=1).ended_at() == "late"


def test_a_script_in_another_language_reaches_its_worker():
    run = start(p().add("scriptTask", "x", inside=d.tag("script", "a = 1"), scriptFormat="Groovy"))
    assert (job(run).topic, given(run)) == ("groovy.x", {"script": "a = 1", "scriptFormat": "Groovy"})


def test_a_scripted_parameter_sees_those_before_it_and_is_seen_by_those_after():
    script = d.tag("camunda:script", "Dear ${in_a}", scriptFormat="freemarker")
    mapped = parameters(in_a="Ann", in_b=script, in_c="${in_b}!")
    run = start(p().add("serviceTask", "x", extensions=mapped, attributes={"camunda:class": "Mail"}))

    assert (job(run).topic, given(run)["in_a"]) == ("freemarker.x.in_b", "Ann")
    assert given(work(run, result="Dear Ann"))["in_c"] == "Dear Ann!"


def test_a_connector_is_a_job_whose_outputs_are_mapped():
    mapped = parameters(in_url="${base}/a", out_age="${S(response).prop('age').numberValue()}")
    connector = d.tag("camunda:connector", mapped + d.tag("camunda:connectorId", "http-connector"))
    run = start(p().add("serviceTask", "x", extensions=connector), base="b")

    assert (job(run).topic, given(run)["in_url"]) == ("http-connector", "b/a")
    assert work(run, response='{"age": 21}').variables() == {"base": "b", "out_age": 21}


def test_an_event_of_flowables_registry_is_a_message():
    event = d.tag("camunda:eventType", "paid") + d.tag("camunda:eventOutParameter", source="sum", target="amount")
    event += d.tag("camunda:eventCorrelationParameter", name="id", value="${order}")
    run = start(p().catch("x", None, extensions=event), order=7)

    assert run.subscriptions("message", "paid")[0].key == "7"
    assert run.send("paid", sum=5, other=1).variables() == {"order": 7, "amount": 5}


def test_a_skip_expression_counts_once_it_is_switched_on():
    diagram = p().add("userTask", "x", attributes={"camunda:skipExpression": "${true}"})
    assert (start(diagram).ended, start(diagram, _FLOWABLE_SKIP_EXPRESSION_ENABLED=True).ended) == (False, True)


def test_a_data_object_has_its_first_value_unless_the_start_gives_one():
    xml = p().xml().replace(b"</process>", b'<dataObject name="limit" itemSubjectRef="xsd:int"></dataObject></process>')
    xml = within(xml, b'"xsd:int">', d.tag("camunda:value", "5"))
    assert (start(xml).variables(), start(xml, limit=6).variables()) == ({"limit": 5}, {"limit": 6})


def associated(inner):
    items = d.tag(
        "ioSpecification", d.tag("dataInput", id="in", name="document") + d.tag("dataOutput", id="out", name="ok")
    )
    flows = d.tag("dataInputAssociation", d.tag("sourceRef", "invoice") + d.tag("targetRef", inner))
    flows += d.tag("dataOutputAssociation", d.tag("sourceRef", "out") + d.tag("targetRef", "approved"))
    diagram = p().add("dataObject", "invoice").at("start").service_task("x", inside=items + flows)
    diagram.flows.pop(0)
    return diagram.at(None).add("dataObject", "approved")


def test_a_data_association_moves_data_or_warns():
    run = start(associated("in"), invoice=7)

    assert given(run)["document"] == 7
    assert work(run, ok=True).variables()["approved"] is True
    assert "moves nothing" in warnings(associated("placeholder"))


def test_a_script_says_what_it_reads_and_sets():
    def touched(source):
        script = read_diagram("p.bpmn", service(source, "r").xml()).processes[0].elements["x"].work
        return usage.reads(script.formula), usage.sets(script)

    assert touched("${execution.setVariable('b', a + execution.getVariable('c'))}") == ({"a", "c"}, {"b", "r"})
    assert touched("${execution.setVariable('b' + a, execution.getVariable(a))}") == (None, None)


def test_jython_is_a_job_as_it_divides_and_keeps_its_names_in_another_way():
    diagram = p().add("scriptTask", "x", scriptFormat="jython", inside=d.tag("script", "amount = 5 / 2"))

    assert job(start(diagram)).topic == "jython.x"
