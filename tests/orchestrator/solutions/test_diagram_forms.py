"""Forms as other engines write them, from the upload to a handler's answer."""

import json
from xml.sax.saxutils import escape

import pytest

from bpmn.errors import InvalidFiles
from bpmn.forms import InvalidAnswers
from orchestrator import catalog
from orchestrator.processes import CompleteTask
from orchestrator.processes.tasks import form_of_task
from tests.support.instances import open_task, person

NAMESPACES = {
    "camunda": "http://camunda.org/schema/1.0/bpmn",
    "flowable": "http://flowable.org/bpmn",
    "zeebe": "http://camunda.org/schema/zeebe/1.0",
    "spiffworkflow": "http://spiffworkflow.org/bpmn/schema/1.0/core",
}
FORM_JS = json.dumps({"id": "own", "components": [{"type": "number", "key": "days", "validate": {"max": 30}}]})
SPIFF = """<spiffworkflow:properties>
    <spiffworkflow:property name="formJsonSchemaFilename" value="ask-schema.json"/>
    <spiffworkflow:property name="formUiSchemaFilename" value="ask-uischema.json"/></spiffworkflow:properties>"""


def diagram(in_task="", in_process="", attributes="", key="p"):
    used = " ".join(f'xmlns:{p}="{uri}"' for p, uri in NAMESPACES.items() if f"{p}:" in in_task + attributes)
    return f"""<definitions targetNamespace="urn:test" xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" {used}>
      <process id="{key}" isExecutable="true"><extensionElements>{in_process}</extensionElements>
        <startEvent id="start"/><sequenceFlow id="flow" sourceRef="start" targetRef="ask"/>
        <userTask id="ask" {attributes}><extensionElements>{in_task}</extensionElements></userTask>
      </process></definitions>""".encode()


def camunda(fields, **options):
    return diagram(f"<camunda:formData>{fields}</camunda:formData>", **options)


def answer(rig, **answers):
    rig.do(CompleteTask(open_task().id, answers, actor=person("ann")))


def faults(rig, **answers):
    with pytest.raises(InvalidAnswers) as caught:
        answer(rig, **answers)
    return set(caught.value.errors)


def test_camunda_fields_are_checked_and_only_the_writable_are_taken(rig):
    def field(id, kind, **constraints):
        rules = "".join(f'<camunda:constraint name="{n}" config="{c}"/>' for n, c in constraints.items())
        validation = f"<camunda:validation>{rules}</camunda:validation>"
        values = '<camunda:value id="s" name="Spring"/>' * (kind == "enum")
        return f'<camunda:formField id="{id}" type="{kind}">{validation}{values}</camunda:formField>'

    fields = field("name", "string", required="", minlength=2) + field("days", "long", min=1, max="${left}")
    fields += field("season", "enum") + field("start", "date") + field("paid", "boolean", required="")
    deployed = rig.deploy({"p.bpmn": camunda(fields + field("left", "long", readonly=""))})
    run = rig.start("p", left=5)
    good = {"name": "Al", "days": 5, "season": "s", "start": "2030-01-31", "paid": False}

    assert faults(rig, name="A", days=6, season="Spring", start="31/01/2030", paid="no", left=9) == set(good)
    answer(rig, **good, left=99, admin=True)

    assert (run.variables, deployed.warnings) == (good | {"left": 5}, [])


def test_flowable_properties_write_to_their_variables(rig):
    properties = """<flowable:formProperty id="a" variable="speaker" required="true"/>
        <flowable:formProperty id="b" expression="${address.street}"/>
        <flowable:formProperty id="c" type="long" expression="${days * 2}"/>
        <flowable:formProperty id="room" default="${usual}" writable="false"/>"""
    rig.deploy({"p.bpmn": diagram(properties)})
    run = rig.start("p", address={"town": "Ulm"}, days=2, usual="A1")
    shown = form_of_task(catalog.current(), open_task()).with_defaults(run.variables)

    assert (shown["c"], shown["room"], faults(rig)) == (4, "A1", {"speaker"})
    answer(rig, speaker="Al", address={"street": "Main"}, c=9, room="B2")

    assert run.variables == {"speaker": "Al", "address": {"town": "Ulm", "street": "Main"}, "days": 2, "usual": "A1"}


@pytest.mark.parametrize(
    "files",
    [
        {
            "p.bpmn": diagram(
                '<zeebe:formDefinition formKey="camunda-forms:bpmn:f"/>',
                f'<zeebe:userTaskForm id="f">{escape(FORM_JS)}</zeebe:userTaskForm>',
            )
        },
        {
            "p.bpmn": diagram(attributes='camunda:formKey="camunda-forms:deployment:f/a.form"'),
            "a.form": FORM_JS.encode(),
        },
        {
            "one/p.bpmn": diagram(SPIFF),
            "one/ask-schema.json": b'\xef\xbb\xbf{"properties": {"days": {"type": "integer", "maximum": 30}}}',
            "one/ask-uischema.json": b"",
            "two/ask-schema.json": b"{}",
        },
    ],
    ids=["embedded", "by file name", "JSON Schema"],
)
def test_a_form_that_is_embedded_or_named_by_its_file_is_found(rig, files):
    deployed = rig.deploy(files)
    run = rig.start("p")

    assert faults(rig, days=31) == {"days"}
    answer(rig, days=30, other=1)

    assert (run.variables, deployed.warnings) == ({"days": 30}, [])


def test_a_converted_form_has_versions_and_an_instance_stays_on_its_own(rig):
    def deploy(field, **options):
        versions = rig.deploy({"p.bpmn": camunda(f'<camunda:formField id="{field}"/>', **options)}).new_versions
        return {(version.key, version.number) for version in versions}

    assert deploy("old") == {("p", 1), ("p.ask", 1)}
    run = rig.start("p")
    assert deploy("old", attributes='camunda:priority="7"') == {("p", 2)}
    assert deploy("new") == {("p", 3), ("p.ask", 2)}
    assert deploy("other", key="q") == {("q", 1), ("q.ask", 1)}

    answer(rig, old="a", new="b", other="c")

    assert run.variables == {"old": "a"}


def test_a_schema_that_was_not_uploaded_is_named(rig):
    warnings = rig.deploy({"p.bpmn": diagram(SPIFF)}).warnings

    assert "needs the file ask-schema.json" in str(warnings[0])


def test_a_fault_in_an_embedded_form_is_pinned_to_its_task(rig):
    held = '<zeebe:userTaskForm id="f">{"components": [{"type": "number", "id": "n"}]}</zeebe:userTaskForm>'

    with pytest.raises(InvalidFiles, match=r"p\.bpmn:\d+: ask: in its form, n: its key must be"):
        rig.deploy({"p.bpmn": diagram('<zeebe:formDefinition formKey="camunda-forms:bpmn:f"/>', held)})


@pytest.mark.parametrize(
    ("text", "named", "shown", "is_warned"),
    [
        ("# Call {{ name }}", "", ["# Call {{ name }}"], False),
        ("Call", SPIFF, ["Call", "days"], False),
        ("{% if late %}Hurry{% endif %}", "", ["{% if late %}Hurry{% endif %}"], True),
    ],
)
def test_instructions_are_the_tasks_form_or_stand_above_it(rig, text, named, shown, is_warned):
    written = f"<spiffworkflow:instructionsForEndUser>{text}</spiffworkflow:instructionsForEndUser>"
    schemas = {"ask-schema.json": b'{"properties": {"days": {"type": "integer"}}}', "ask-uischema.json": b"{}"}

    deployed = rig.deploy({"p.bpmn": diagram(written + named)} | schemas)
    rig.start("p")

    components = form_of_task(catalog.current(), open_task()).schema["components"]
    assert [part.get("text") or part["key"] for part in components] == shown
    assert ("Jinja" in str(deployed.warnings)) is is_warned
