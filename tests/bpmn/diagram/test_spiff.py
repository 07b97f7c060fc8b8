from decimal import Decimal
from xml.sax.saxutils import escape

from bpmn.diagram import read_diagram
from bpmn.engine import effects as fx
from bpmn.engine.commands import Start
from tests.support import diagrams as d
from tests.support.dialects import given, job, p, work
from tests.support.engine import Run, Shelf, start


def spiff(*processes, declarations=""):
    xml = d.definitions(*processes).replace(b"</definitions>", f"{declarations}</definitions>".encode())
    return xml.replace(b"<definitions", b'<definitions xmlns:s="http://spiffworkflow.org/bpmn/schema/1.0/core"')


def script(path, id, text, **options):
    return path.add("scriptTask", id, inside=d.tag("script", escape(text)), **options)


def around(pre="", post=""):
    return d.tag("s:preScript", pre) + d.tag("s:postScript", post)


def test_scripts_conditions_and_timers_are_python():
    diagram = script(p(), "s", "total = price * 1.5\ndel price").exclusive("g").when("not total < 3")
    run = start(spiff(diagram.catch("t", d.timer('f"PT{int(total)}H"')).end("end")), price=Decimal("2.5"))

    assert not run.advance(hours=2).ended
    assert (run.advance(hours=1).ended_at(), run.variables()) == ("end", {"total": Decimal("3.75")})


def test_a_file_that_does_not_declare_the_namespace_is_known_by_its_python():
    diagram = script(p(), "s", "done = False").exclusive("g").when("not done").end("end")
    assert start(diagram).ended_at() == "end"


def test_a_manual_task_waits_between_its_pre_and_post_script():
    run = start(spiff(p().add("manualTask", "x", extensions=around("log = ['pre']", "log.append(answer)"))))

    assert run.variables() == {"log": ["pre"]}
    assert run.complete("x", answer="yes").variables()["log"] == ["pre", "yes"]


def test_scripts_wrap_a_whole_loop_unless_they_are_for_its_items():
    def count(on_items):
        loop = d.tag(
            "multiInstanceLoopCharacteristics", d.tag("loopCardinality", "3"), **{"s:scriptsOnInstances": on_items}
        )
        return start(spiff(p().task("x", extensions=around("n += 1"), loop=loop)), n=0).variables()["n"]

    assert (count(False), count(True)) == (1, 3)


def test_an_operator_is_a_job_whose_parameters_see_the_pre_script():
    parameters = d.tag("s:parameter", id="path", value="f'/orders/{number}'") + d.tag("s:parameter", id="headers")
    operator = d.tag("s:serviceTaskOperator", d.tag("s:parameters", parameters), id="http/Get", resultVariable="reply")
    run = start(spiff(p().add("serviceTask", "x", extensions=operator + around("number = 7", "path = reply.body"))))

    assert (job(run).topic, given(run)) == ("http/Get", {"number": 7, "path": "/orders/7", "resultVariable": "reply"})
    assert work(run, reply={"body": "b"}).variables()["path"] == "b"


def test_a_script_that_needs_spiffarenas_own_functions_is_a_job():
    xml = spiff(script(p(), "s", "user = get_current_user()"))

    assert "has no get_current_user" in read_diagram("p.bpmn", xml).warnings[0].message
    assert job(start(xml)).topic == "python.s"


def test_a_failing_script_changes_nothing_and_can_be_retried():
    run = start(spiff(script(p(), "s", "a = 1\nb = 1 / n")), n=0)

    assert ("line 2: ZeroDivisionError" in run.incident().cause, run.variables()) == (True, {"n": 0})
    assert run.set(n=4).retry().variables() == {"n": 4, "a": 1, "b": Decimal("0.25")}


def test_a_call_passes_everything_unless_the_callee_lists_its_data():
    def after_call(interface):
        callee = script(d.process("q"), "s", "seen = sorted(locals())\nspare = 1")
        xml = spiff(p().add("callActivity", "c", calledElement="q"))
        return start(xml, spiff(callee).replace(b"</process>", interface + b"</process>"), a=1, b=2).variables()

    listed = b'<ioSpecification><dataInput id="a"/><dataOutput id="seen"/></ioSpecification>'
    assert after_call(b"").keys() == {"a", "b", "seen", "spare"}
    assert after_call(listed).keys() == {"a", "b", "seen"}
    assert "b" not in after_call(listed)["seen"]


def test_messages_carry_a_payload_and_find_their_conversation():
    def message(name, setting, field):
        declared = d.tag("message", d.tag("extensionElements", setting), id=name, name=name)
        retrieval = d.tag("correlationPropertyRetrievalExpression", d.tag("formalExpression", field), messageRef=name)
        return declared, retrieval

    order, sent = message("order", d.tag("s:messagePayload", "{'table': seat, 'dish': 'soup'}"), "table")
    ready, received = message("ready", d.tag("s:messageVariable", "plate"), "for_table")
    declarations = order + ready + d.tag("correlationProperty", sent + received, id="table")
    diagram = p().add("sendTask", "ask", messageRef="order").add("receiveTask", "wait", messageRef="ready")
    run = start(spiff(diagram, declarations=declarations), seat=4)

    [asked], [waiting] = run.all(fx.MessageSent), run.open(fx.Subscribed)
    assert (asked.variables, asked.key, waiting.key) == ({"table": 4, "dish": "soup"}, "4", "4")
    assert run.send("ready", hot=True).variables()["plate"] == {"hot": True}
    assert run.ended


def test_a_data_store_is_read_and_written_by_a_worker():
    flows = d.tag("dataInputAssociation", d.tag("sourceRef", "ref")) + d.tag(
        "dataOutputAssociation", d.tag("targetRef", "ref")
    )
    diagram = p().add("scriptTask", "x", inside=flows + d.tag("script", "books.append(2)"))
    xml = spiff(diagram, declarations='<dataStore id="books" name="JSONDataStore"/>')
    run = start(xml.replace(b"</process>", b'<dataStoreReference id="ref" dataStoreRef="books"/></process>'))

    assert job(run).topic == "books.read"
    assert (job(work(run, books=[1])).topic, given(run)["books"]) == ("books.write", [1, 2])


def test_a_multi_instance_over_a_dict_keeps_its_keys():
    parts = d.tag("loopDataInputRef", "prices") + d.tag("loopDataOutputRef", "doubled")
    parts += d.tag("inputDataItem", id="price") + d.tag("outputDataItem", id="twice")
    diagram = script(p(), "s", "twice = price * 2", loop=d.tag("multiInstanceLoopCharacteristics", parts))

    assert start(spiff(diagram), prices={"tea": 2, "pie": 5}).variables()["doubled"] == {"tea": 4, "pie": 10}


def test_an_item_that_never_sets_its_output_is_an_incident_but_none_is_a_value():
    parts = d.tag("loopDataInputRef", "prices") + d.tag("loopDataOutputRef", "doubled")
    parts += d.tag("inputDataItem", id="price") + d.tag("outputDataItem", id="twice")
    text = "if price > 0:\n    twice = price * 2\nelif price == 0:\n    twice = None"
    xml = spiff(script(p(), "s", text, loop=d.tag("multiInstanceLoopCharacteristics", parts)))

    assert start(xml, prices=[2, 0]).variables() == {"prices": [2, 0], "doubled": [4, None]}
    assert "has not set its output `twice`" in start(xml, prices=[2, -1]).incident().cause


def test_a_condition_holds_as_it_would_after_pythons_if():
    xml = spiff(p().exclusive("g").when("errors").end("some").at("g").otherwise().end("none"))

    assert [start(xml, errors=errors).ended_at() for errors in (["x"], [], None)] == ["some", "none", "none"]


def test_lane_owners_and_the_initiators_lane_say_who_gets_a_task():
    def offered(lane, **variables):
        lanes = d.tag("laneSet", d.tag("lane", d.tag("flowNodeRef", "x"), id="l", name=lane))
        xml = spiff(p().add("manualTask", "x")).replace(b"</process>", f"{lanes}</process>".encode())
        [task] = Run(Shelf(xml)).do(Start(0, variables, "", started_by="ann")).open(fx.TaskCreated)
        return task.candidate_users, task.candidate_groups

    assert offered("Finance", lane_owners={"Finance": ["bo", "group:audit"]}) == (("bo",), ("audit",))
    assert offered("Finance", lane_owners={"Legal": ["bo"]}) == offered("Finance") == ((), ("Finance",))
    assert offered("Process Initiator") == (("ann",), ())
