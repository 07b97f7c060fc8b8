from functools import partial

from tests.support.diagrams import after, for_each, process, timer
from tests.support.instances import at_once

WORK = process("p").service_task("work", inputs={"own": "=1"}, headers={"colour": "red"}).end()


def test_topic_filters_choose_jobs_and_variables(api):
    api.deploy(WORK, process("q").service_task("work").end())
    by_key, by_value, of_q, rest = api.start("p", "A"), api.start("p", n=2), api.start("q"), api.start("p", n=3, m=4)

    def instances(**filters):
        return [task["processInstanceId"] for task in api.fetch("work", **filters)]

    assert instances(processDefinitionId="p:1:999") == []
    assert instances(businessKey="A") == [by_key]
    assert instances(processVariables={"n": 2}) == [by_value]
    assert instances(processDefinitionKeyIn=["q"]) == [of_q]
    [task] = api.fetch("work", variables=["m", "absent"], includeExtensionProperties=True)
    assert (task["processInstanceId"], list(task["variables"])) == (rest, ["m"])
    assert task["extensionProperties"] == {"colour": "red"}


def test_several_topics_share_the_maximum_in_the_order_asked_for(api):
    api.deploy(*(process(key).service_task("work", topic=key).end() for key in "ab"))
    started = [api.start(key) for key in "abab"]
    topics = [{"topicName": name, "lockDuration": 1000} for name in "aab"]
    newest_first = [{"sortBy": "createTime", "sortOrder": "desc"}]

    tasks = api.post("external-task/fetchAndLock", workerId="w", maxTasks=3, topics=topics, sorting=newest_first)

    assert [task["processInstanceId"] for task in tasks] == started[:0:-1]


def test_a_lock_is_one_workers_until_it_runs_out(api, rig):
    api.started(WORK)
    task = f"external-task/{api.get('external-task', notLocked='true')[0]['id']}"

    api.post(f"{task}/complete", 400, workerId="w")
    api.post(f"{task}/lock", workerId="w", lockDuration=1000)
    api.post(f"{task}/lock", 400, workerId="v", lockDuration=1000)
    api.post(f"{task}/extendLock", workerId="w", newDuration=5000)
    rig.advance(seconds=4)
    assert api.column("lockExpirationTime", "external-task", locked="true") == ["2030-01-07T09:00:05.000+0000"]
    rig.advance(seconds=1)
    api.post(f"{task}/extendLock", 400, workerId="w", newDuration=5000)
    assert len(api.fetch("work", "v")) == 1
    api.post(f"{task}/complete", 400, workerId="w")
    api.post(f"{task}/unlock")
    assert api.get(task)["workerId"] is None


def test_a_failure_without_retries_is_an_incident_until_it_gets_some(api):
    instance = api.started(WORK)
    id = api.fetch("work")[0]["id"]
    failure = {"errorMessage": "down\0", "errorDetails": "trace", "variables": {"tries": {"value": 1}}}

    api.post(f"external-task/{id}/failure", 400, workerId="other", **failure)
    assert api.values(f"process-instance/{instance}/variables") == {}
    api.post(f"external-task/{id}/failure", workerId="w", **failure)

    assert api.column("incidentMessage", "incident", configuration=id, incidentType="failedExternalTask") == ["down"]
    assert api.column("id", "process-instance", withIncident="true") == [instance]
    assert api.send("GET", f"external-task/{id}/errorDetails").content == b"trace"
    api.put("external-task/retries", externalTaskIds=[id], retries=2)
    assert api.get("incident") == []
    assert api.column("resolved", "history/incident") == [True]
    assert api.fetch("work")[0]["variables"]["tries"]["value"] == 1


def test_workers_who_fetch_and_complete_at_once_never_collide(on_the_wall_clock):
    api = on_the_wall_clock
    instance = api.started(process("p").service_task("work", loop=for_each("=items")).end(), items=list(range(12)))

    def work(worker):
        tasks = api.fetch("work", worker, count=2)
        for task in tasks:
            api.post(f"external-task/{task['id']}/complete", workerId=worker)
        return len(tasks)

    assert sum(at_once(*(partial(work, f"w{n}") for n in range(6)))) == 12
    assert api.get(f"history/process-instance/{instance}")["state"] == "COMPLETED"


def test_a_timer_is_a_job_that_can_be_moved_or_fired(api, rig):
    api.started(process("p").user_task("review", on_timeout=after("PT4H", "late").end()).end())
    second = api.start("p")
    moved, fired = api.column("id", "job", timers="true", activityId="late")

    api.put(f"job/{moved}/duedate", duedate="2030-01-07T11:00:00.000+0100")
    assert api.column("id", "job", dueDates="lt_2030-01-07T12:00:00.000+0000") == [moved]
    rig.advance(hours=1)
    assert api.column("id", "process-instance") == [second]
    api.post(f"job/{fired}/execute")

    assert api.get("process-instance") == []
    api.post(f"job/{fired}/execute", 404)


def test_jobs_are_sorted_by_their_due_dates_with_stopped_tokens_as_latest(api):
    stopped = api.started(process("stops").exclusive("check").when("=amount > 1").end())
    late, soon = (api.started(process(f"p{hours}").catch("wait", timer(f"PT{hours}H")).end()) for hours in (9, 1))

    for order, expected in (("asc", [soon, late, stopped]), ("desc", [stopped, late, soon])):
        assert api.column("processInstanceId", "job", sortBy="jobDueDate", sortOrder=order) == expected
    assert api.column("processInstanceId", "job", sortBy="jobDueDate", sortOrder="asc", firstResult=2) == [stopped]


def test_a_stopped_token_is_a_failed_job_that_retries_set_going(api):
    instance = api.started(process("p").exclusive("check").when("=amount > 1").end())
    [incident] = api.get("incident", incidentType="failedJob")

    assert api.column("id", "job", noRetriesLeft="true") == [incident["configuration"]]
    assert "amount" in incident["incidentMessage"]
    api.put(f"process-instance/{instance}/variables/amount", value=2)
    api.put(f"job/{incident['configuration']}/retries", retries=1)

    api.get(f"process-instance/{instance}", 404)


def test_an_extension_property_does_not_replace_the_variable_of_its_name(lite):
    properties = '<camunda:properties><camunda:property name="amount" value="in cents"/></camunda:properties>'
    external = {"camunda:type": "external", "camunda:topic": "pay"}
    lite.started(process("p").add("serviceTask", "pay", extensions=properties, attributes=external), amount=5)

    [task] = lite.fetch("pay", includeExtensionProperties=True)

    assert (task["variables"]["amount"]["value"], task["extensionProperties"]) == (5, {"amount": "in cents"})
