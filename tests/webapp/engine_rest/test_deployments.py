from functools import partial

from orchestrator.catalog.models import Blob
from orchestrator.processes.models import Instance, Step
from tests.support.diagrams import after, message, process
from tests.support.instances import at_once, leftovers

ONE, TWO = (process("p", name=name).user_task("review").end("done") for name in ("One", "Two"))
OTHER = process("q").end("done")
FILTERING = {"deployment_name": "d", "enable_duplicate_filtering": "true"}


def versions(deployment):
    return sorted((each["key"], each["version"]) for each in (deployment["deployedProcessDefinitions"] or {}).values())


def test_duplicates_are_filtered_by_name_source_and_bytes(api):
    first = api.deploy(ONE, **FILTERING)
    again = api.deploy(ONE, **FILTERING)

    assert (again["id"], again["deployedProcessDefinitions"]) == (first["id"], None)
    assert versions(api.deploy(ONE, deployment_source="modeler", **FILTERING)) == [("p", 2)]
    assert versions(api.deploy(TWO, **FILTERING)) == [("p", 3)]
    assert versions(api.deploy(ONE, **FILTERING)) == [("p", 4)]
    assert versions(api.deploy(ONE, deployment_name="d")) == [("p", 5)]


def test_one_changed_file_renews_all_unless_only_changes_are_asked_for(lite):
    lite.deploy(ONE, OTHER, **FILTERING)

    assert versions(lite.deploy(TWO, OTHER, **FILTERING)) == [("p", 2), ("q", 2)]
    changed = lite.deploy(ONE, OTHER, deployment_name="d", deploy_changed_only="True")
    assert versions(changed) == [("p", 3)]
    assert lite.column("name", f"deployment/{changed['id']}/resources") == ["p.bpmn"]


def test_a_broken_diagram_is_a_parse_exception_that_names_the_element(lite):
    broken = ONE.xml().replace(b'targetRef="review"', b'targetRef="missing"')

    refusal = lite.deploy(OTHER, files={"p.bpmn": broken}, status=400)

    assert refusal["type"] == "ParseException"
    assert refusal["message"].startswith("ENGINE-09005 Could not parse BPMN process.")
    assert any(
        "missing" in each["message"] and each["mainElementId"] for each in refusal["details"]["p.bpmn"]["errors"]
    )
    assert lite.get("deployment/count") == {"count": 0}


def test_a_tenant_or_no_file_is_refused(lite):
    assert "tenant-id" in lite.deploy(ONE, tenant_id="acme", status=400)["message"]
    lite.deploy(deployment_name="d", status=400)


def test_files_and_definitions_read_back(api):
    deployment = api.deploy(ONE, files={"notes.html": b"<script>"})
    api.deploy(TWO)
    [first] = deployment["deployedProcessDefinitions"]
    [notes, _] = api.get(f"deployment/{deployment['id']}/resources")
    download = api.send("GET", f"deployment/{deployment['id']}/resources/{notes['id']}/data")

    assert (download.content, download["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert api.get(f"process-definition/{first}/xml") == {"id": first, "bpmn20Xml": ONE.xml().decode()}
    assert api.get("process-definition/key/p")["name"] == "Two"
    assert api.column("version", "process-definition", latestVersion="true") == [2]
    assert api.column("name", "process-definition", sortBy="version", sortOrder="desc") == ["Two", "One"]
    assert api.post(f"process-definition/{first}/start")["definitionId"] == first
    api.post(f"process-definition/q{first}/start", 404)


def test_deleting_needs_cascade_where_there_are_instances_and_then_leaves_nothing(api):
    callee = process("callee").user_task("ask", groups="g", on_timeout=after("PT1H").end()).end()
    deployment = api.deploy(process("p").call("call", "callee").end(), callee)["id"]
    api.start("p", lines=[1])

    api.delete(f"deployment/{deployment}", 400)
    api.delete(f"deployment/{deployment}", cascade="true")

    assert leftovers() == []
    assert not (Instance.objects.exists() or Step.objects.exists() or Blob.objects.exists())
    api.post("process-definition/key/p/start", 404)


def test_a_start_that_races_with_a_deletion_leaves_no_instance_behind(on_the_wall_clock):
    api = on_the_wall_clock
    for _ in range(3):
        deletion = partial(api.delete, f"deployment/{api.deploy(ONE)['id']}", cascade="true")
        at_once(deletion, *[lambda: [api.send("POST", "process-definition/key/p/start") for _ in range(8)]] * 3)

    assert not Instance.objects.exists()


def test_a_process_that_another_deployment_is_calling_stays(api):
    callee = api.deploy(process("callee").user_task("ask").end())["id"]
    caller = api.started(process("p").call("call", "callee").user_task("then").end())

    assert caller in api.delete(f"deployment/{callee}", 400, cascade="true")["message"]
    api.post(f"task/{api.get('task')[0]['id']}/complete")
    api.delete(f"deployment/{callee}", cascade="true")

    assert api.column("taskDefinitionKey", "history/task") == ["then"]


def test_after_a_deletion_the_previous_versions_start_events_listen_again(api):
    api.deploy(process("p", message("old")).end())
    newer = api.deploy(process("p", message("new")).end())["id"]
    api.post("message", 400, messageName="old")

    api.delete(f"deployment/{newer}")

    api.post("message", messageName="old")
    api.post("message", 400, messageName="new")


def test_a_deletion_may_not_make_two_processes_start_on_one_message(lite):
    lite.deploy(process("p", message("go")).end())
    newer = lite.deploy(process("p").end())["id"]
    lite.deploy(process("q", message("go")).end())

    lite.delete(f"deployment/{newer}", 400)

    assert lite.get("process-definition/key/p")["version"] == 2
