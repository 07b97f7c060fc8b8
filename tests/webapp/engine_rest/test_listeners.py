from tests.support import diagrams as d
from tests.support.dialects import within


def test_a_camunda_worker_serves_the_listeners_of_a_process_and_of_a_claim(api):
    told = d.tag("camunda:taskListener", event="assignment", delegateExpression="${tell}")
    diagram = d.process("p", attributes={"camunda:initiator": "by"}).add("userTask", "x", extensions=told).end()
    begun = d.tag(
        "camunda:executionListener", event="start", expression="${audit.log(execution.processInstanceId, by)}"
    )
    api.deploy(files={"p.bpmn": within(diagram.xml(), b'isExecutable="true">', begun)})
    instance = api.start("p")

    [job] = api.fetch("audit.log", includeExtensionProperties=True, deserializeValues=True)
    assert job["variables"]["arguments"]["value"] == [instance, "ada"]

    api.post(f"external-task/{job['id']}/complete", workerId="w")
    api.post(f"task/{api.column('id', 'task')[0]}/claim", userId="ada")

    [job] = api.fetch("tell", deserializeValues=True)
    assert job["variables"]["task"]["value"]["assignee"] == "ada"
