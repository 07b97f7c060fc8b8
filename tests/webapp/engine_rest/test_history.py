from tests.support.diagrams import after, for_each, path, process


def test_an_instances_history_tells_how_it_began_and_ended(api, rig):
    done = api.started(process("p").user_task("review").end(), "A")
    cancelled, running = api.start("p"), api.start("p")
    rig.advance(minutes=1)
    api.post(f"task/{api.get('task')[0]['id']}/complete")
    api.delete(f"process-instance/{cancelled}", deleteReason="a mistake")

    rows = api.get("history/process-instance", startedBy="ada", sortBy="duration", sortOrder="asc")

    assert [(row["id"], row["state"], row["durationInMillis"], row["deleteReason"]) for row in rows] == [
        (done, "COMPLETED", 60_000, None),
        (cancelled, "EXTERNALLY_TERMINATED", 60_000, "a mistake"),
        (running, "ACTIVE", None, None),
    ]
    assert rows[0]["startActivityId"] == "start"
    assert api.column("id", "history/process-instance", finishedAfter=rows[0]["endTime"]) == [done, cancelled]
    assert api.column("deleteReason", "history/task") == ["completed", "deleted", None]
    api.delete(f"process-instance/{cancelled}", 404)
    api.delete(f"process-instance/{cancelled}", failIfNotExists="false")


def test_activities_are_listed_filtered_sorted_and_paged(lite):
    lite.started(process("p").user_task("review", assignee="ann", on_timeout=after("PT1H", "late").end("out")).end())
    lite.post(f"job/{lite.get('job')[0]['id']}/execute")

    rows = lite.get("history/activity-instance")

    assert [(row["activityId"], row["activityType"], row["canceled"]) for row in rows] == [
        ("start", "startEvent", False),
        ("review", "userTask", True),
        ("late", "boundaryTimer", False),
        ("out", "noneEndEvent", False),
    ]
    assert lite.get("history/activity-instance", taskAssignee="ann", canceled="true") == [rows[1]]
    assert lite.get(f"history/activity-instance/{rows[2]['id']}") == rows[2]
    page = {"sortBy": "activityId", "sortOrder": "desc", "firstResult": 1, "maxResults": 2}
    assert lite.column("activityId", "history/activity-instance", **page) == ["review", "out"]


def test_the_activity_tree_nests_subprocesses_and_multi_instances(lite):
    inner = path().user_task("each", loop=for_each("=[1, 2]"))
    id = lite.started(process("p").subprocess("sub", inner).end())

    def outline(node):
        return [(child["activityId"], outline(child)) for child in node["childActivityInstances"]]

    tree = lite.get(f"process-instance/{id}/activity-instances")

    assert outline(tree) == [("sub", [("each#multiInstanceBody", [("each", []), ("each", [])])])]


def test_a_called_instance_has_its_own_history(api):
    api.deploy(process("callee").user_task("ask").end())
    caller = api.started(process("p").call("call", "callee").user_task("then").end())
    [called] = api.column("id", "process-instance", superProcessInstance=caller)
    assert api.column("id", "process-instance", leafProcessInstances="true", activityIdIn="ask") == [called]

    api.post(f"task/{api.get('task', processInstanceId=called)[0]['id']}/complete", variables={"a": {"value": "b"}})

    assert api.column("calledProcessInstanceId", "history/activity-instance", activityId="call") == [called]
    assert called in api.column("id", "history/process-instance", variables="a_eq_b")
    [variable] = api.get("history/variable-instance", processInstanceId=called)
    assert api.get(f"history/variable-instance/{variable['id']}")["value"] == "b"
