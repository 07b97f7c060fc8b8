from tests.support.diagrams import after, for_each, process
from workers.embedded import drain


def review(name="review"):
    late = after("PT1H", "late").end("too_late")
    return process("p").user_task("enter").user_task(name, boundaries=[late]).service_task("pay").end("done")


def at(api, id):
    return [
        each["activityId"] for each in api.get(f"process-instance/{id}/activity-instances")["childActivityInstances"]
    ]


def before(element, **more):
    return {"type": "startBeforeActivity", "activityId": element, **more}


def test_a_modification_moves_a_token_and_sets_typed_variables(api):
    id = api.started(review())
    [entering] = api.get(f"process-instance/{id}/activity-instances")["childActivityInstances"]
    variables = {"n": {"value": 1, "type": "Long"}, "own": {"value": "x", "local": True}}
    instructions = [{"type": "cancel", "activityInstanceId": entering["id"]}, before("review", variables=variables)]

    api.post(f"process-instance/{id}/modification", instructions=instructions, annotation="skip")

    assert (at(api, id), api.get("job/count")) == (["review"], {"count": 1})
    assert {name: typed["type"] for name, typed in api.get(f"process-instance/{id}/variables").items()} == {"n": "Long"}
    assert api.values(f"task/{api.column('id', 'task')[0]}/localVariables") == {"own": "x"}


def test_what_a_modification_cannot_do_is_refused_by_name(lite):
    id = lite.started(review())
    path = f"process-instance/{id}/modification"

    assert "skipIoMappings" in lite.post(path, 400, instructions=[before("pay")], skipIoMappings=True)["message"]
    assert "nowhere" in lite.post(path, 404, instructions=[before("pay"), before("nowhere")])["message"]
    lite.post(path, 400, instructions=[{"type": "cancel", "activityInstanceId": "enter:9-2"}])
    assert at(lite, id) == ["enter"]


def test_start_instructions_tell_a_multi_instance_from_one_of_its_items(lite):
    lite.deploy(process("p").user_task("enter").user_task("each", loop=for_each("=[1, 2, 3]")).end())

    for element, count in (("each", 1), ("each#multiInstanceBody", 3)):
        id = lite.post("process-definition/key/p/start", startInstructions=[before(element)])["id"]
        assert lite.column("taskDefinitionKey", "task", processInstanceId=id) == ["each"] * count


def test_suspension_shows_in_every_list_and_its_filters(api):
    api.deploy(review())
    instructions = [before("review"), before("pay")]
    id, other = (api.post("process-definition/key/p/start", startInstructions=instructions)["id"] for _ in range(2))

    api.put(f"process-instance/{id}/suspended", suspended=True)

    for path in ("task", "job", "external-task"):
        assert api.column("processInstanceId", path, suspended=True) == [id]
        assert api.column("suspended", path, active=True) == [False]
    assert api.column("id", "process-instance", active=True) == [other]
    assert api.column("state", "history/process-instance", suspended=True) == ["SUSPENDED"]
    assert [task["processInstanceId"] for task in api.fetch("pay")] == [other]
    api.put("process-instance/suspended", processDefinitionKey="p", suspended=False)
    assert [task["processInstanceId"] for task in api.fetch("pay")] == [id]


def test_a_suspended_definition_refuses_starts_and_can_take_its_instances_along(api):
    id = api.started(review())

    api.put("process-definition/key/p/suspended", 400, suspended=True, executionDate="2040-01-01T00:00:00.000+0000")
    api.put("process-definition/key/p/suspended", suspended=True, includeProcessInstances=True)

    assert api.column("suspended", "process-definition", suspended=True) == [True]
    assert api.get(f"process-instance/{id}")["suspended"]
    assert "suspended" in api.post("process-definition/key/p/start", 400)["message"]


def test_a_plan_is_generated_completed_checked_and_executed(api, rig):
    ids = [api.started(review()), api.start("p"), api.start("p")]
    for task in api.column("id", "task"):
        api.post(f"task/{task}/complete")
    api.deploy(process("p").user_task("check").end("done"))
    source, target = api.column("id", "process-definition")
    plan = api.post("migration/generate", sourceProcessDefinitionId=source, targetProcessDefinitionId=target)
    wrong = plan | {"instructions": [{"sourceActivityIds": ["pay"], "targetActivityIds": ["check"]}]}

    assert "another kind" in api.post("migration/validate", **wrong)["instructionReports"][0]["failures"][0]
    assert "not mapped" in api.post("migration/execute", 400, migrationPlan=plan, processInstanceIds=ids)["message"]
    plan["instructions"].append({"sourceActivityIds": ["review"], "targetActivityIds": ["check"]})
    assert api.post("migration/validate", **plan)["instructionReports"] == []
    api.post("migration/execute", migrationPlan=plan, processInstanceIds=ids[:1])
    batch = api.post("migration/executeAsync", migrationPlan=plan, processInstanceQuery={"processDefinitionKey": "p"})
    drain(rig.handlers)

    assert (batch["type"], batch["totalJobs"], api.get("batch")) == ("instance-migration", 2, [])
    assert api.column("definitionId", "process-instance") == [target] * 3
    past = api.column("activityId", "history/activity-instance", processInstanceId=ids[0])
    assert (past, api.get("job")) == (["start", "enter", "check"], [])


def test_a_batch_of_deletions_is_suspended_and_keeps_its_failures_in_view(api, rig):
    id, kept = api.started(review(), n=1), api.start("p", n=2)
    query = {"variables": [{"name": "n", "operator": "eq", "value": 1}]}
    api.post("process-instance/delete", 400, processInstanceQuery={"processInstanceIds": []})
    batch = api.post(
        "process-instance/delete", processInstanceQuery=query, processInstanceIds=["99"], deleteReason="why"
    )

    api.put(f"batch/{batch['id']}/suspended", suspended=True)
    drain(rig.handlers)
    assert api.column("remainingJobs", "batch/statistics", suspended=True) == [2]
    api.put(f"batch/{batch['id']}/suspended", suspended=False)
    drain(rig.handlers)

    assert (api.column("id", "process-instance"), api.column("failedJobs", "batch/statistics")) == ([kept], [1])
    assert api.get(f"history/process-instance/{id}")["deleteReason"] == "why"
    api.delete(f"batch/{batch['id']}")
    assert (api.get("batch"), api.column("id", "history/batch", completed=True)) == ([], [batch["id"]])


def test_retries_are_set_in_batches(api, rig):
    diagram = process("p").parallel("fork").service_task("pay").end().at("fork").exclusive("stop").when("=go").end()
    id = api.started(diagram)
    api.post(f"external-task/{api.fetch('pay')[0]['id']}/failure", workerId="w", retries=0)
    api.put(f"process-instance/{id}/variables/go", value=True)

    api.post("external-task/retries-async", retries=5, externalTaskQuery={"noRetriesLeft": True})
    api.post("job/retries", retries=1, jobQuery={"processInstanceId": id})
    drain(rig.handlers)

    assert (api.get("incident"), api.column("retries", "external-task")) == ([], [5])
