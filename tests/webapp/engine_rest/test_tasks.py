import json

from tests.support.diagrams import error, on, process
from tests.support.tasks import task as ruled_task

FORM = json.dumps({"id": "f", "type": "default", "components": [{"type": "textfield", "key": "why"}]}).encode()


def open_task(api, **assignment):
    api.deploy(process("p").user_task("review", form="f", **assignment).user_task("next").end(), files={"f.form": FORM})
    instance = api.start("p", why="unset", secret=1)
    return f"task/{api.get('task')[0]['id']}", instance


def test_a_task_is_claimed_by_one_until_it_is_released(lite):
    task, _ = open_task(lite)

    lite.post(f"{task}/claim", userId="ann")
    lite.post(f"{task}/claim", userId="ann")
    assert lite.post(f"{task}/claim", 409, userId="bob")["type"] == "TaskAlreadyClaimedException"
    lite.post(f"{task}/assignee", userId="cy")
    assert lite.get(task)["assignee"] == "cy"
    lite.post(f"{task}/unclaim")
    assert lite.get(task)["assignee"] is None


def test_candidates_are_offered_only_unassigned_tasks(api):
    task, _ = open_task(api, groups="fraud")
    api.user("ann", "handler", ["fraud"])

    def found(**query):
        return api.get("task/count", **query)["count"]

    assert [found(candidateUser="ann"), found(candidateUser="bob"), found(candidateGroups="a,fraud")] == [1, 0, 1]
    api.post(f"{task}/identity-links", type="candidate", userId="bob")
    api.post(f"{task}/identity-links/delete", type="candidate", groupId="fraud")
    assert [found(candidateUser="ann"), found(candidateUser="bob")] == [0, 1]
    api.post(f"{task}/claim", userId="cy")
    assert [found(candidateUser="bob"), found(candidateUser="bob", includeAssignedTasks="true")] == [0, 1]
    assert api.get(f"{task}/identity-links") == [
        {"type": "assignee", "userId": "cy", "groupId": None},
        {"type": "candidate", "userId": "bob", "groupId": None},
    ]


def test_a_service_may_set_any_variable_but_a_submitted_form_only_its_fields(lite):
    task, instance = open_task(lite)
    answers = {"why": {"value": "because"}, "secret": {"value": 2}}

    lite.post(f"{task}/submit-form", variables=answers)
    assert lite.values(f"process-instance/{instance}/variables") == {"why": "because", "secret": 1}
    returned = lite.post(f"task/{lite.get('task')[0]['id']}/complete", variables=answers, withVariablesInReturn=True)

    assert returned["secret"]["value"] == 2
    lite.post(f"{task}/complete", 404)


def test_a_task_ends_in_a_bpmn_error(lite):
    lite.started(process("p").user_task("review", boundaries=[on(error("NO")).user_task("redo").end()]).end())

    lite.post(f"task/{lite.get('task')[0]['id']}/bpmnError", errorCode="NO")

    assert lite.column("taskDefinitionKey", "task") == ["redo"]


def test_a_handler_sees_and_works_only_their_tasks_and_sets_only_form_fields(api):
    task, instance = open_task(api, groups="fraud")
    ann, bob = api.user("ann", "handler", ["fraud"]), api.user("bob", "handler")

    assert bob.get("task") == bob.get("history/task") == []
    for path in (task, f"{task}/variables", f"{task}/identity-links"):
        bob.get(path, 404)
    bob.post(f"{task}/complete", 404)
    ann.post(f"{task}/claim", 403, userId="bob")
    ann.put(f"{task}/variables/secret", 403, value=2)
    ann.post(f"{task}/complete", variables={"why": {"value": "because"}, "secret": {"value": 2}})

    assert api.values(f"process-instance/{instance}/variables") == {"why": "because", "secret": 1}
    assert ann.column("taskDefinitionKey", "history/task", finished="true") == ["review"]


def test_a_party_sees_only_what_its_form_reads(lite):
    task, _ = open_task(lite, assignee="pat")
    pat = lite.user("pat", "party")

    assert lite.user("pam", "party").get("task") == []
    assert pat.values(f"{task}/variables") == pat.values(f"{task}/form-variables") == {"why": "unset"}
    pat.get(f"{task}/variables/secret", 404)
    pat.get("task", 403, processVariables="secret_eq_1")
    assert list(pat.post(f"{task}/complete", withVariablesInReturn=True)) == ["why"]
    assert pat.get("task") == []


def test_four_eyes_binds_an_admin_and_a_service_on_every_route(lite):
    lite.started(ruled_task(process("p").user_task("make"), "check", rules={"fourEyes": "make"}).end())
    service = lite.user("app", "service")
    make = f"task/{lite.get('task')[0]['id']}"
    lite.post(f"{make}/claim")
    service.post(f"{make}/complete")
    bob = lite.user("bob", "admin")
    check = f"task/{bob.get('task')[0]['id']}"

    for maker in (lite, service):
        assert maker.get("task") == []
        for route in ("claim", "complete", "submit-form"):
            assert "four-eyes" in maker.post(f"{check}/{route}", 403)["message"]
    for route, body in [("claim", {}), ("assignee", {}), ("identity-links", {"type": "assignee"})]:
        bob.post(f"{check}/{route}", 403, userId="ada", **body)
    bob.post(f"{check}/complete")


def test_a_suspended_task_says_so_and_cannot_be_worked(lite):
    task, instance = open_task(lite)
    lite.put(f"process-instance/{instance}/suspended", suspended=True)

    assert (lite.column("suspended", "task", suspended="true"), lite.get("task", active="true")) == ([True], [])
    assert "suspended" in lite.post(f"{task}/claim", 409)["message"]


def test_a_party_cannot_guess_at_its_case_with_filters_or_sorting(lite):
    lite.started(process("p").user_task("review", assignee="pat").end(), "4711", secret=1)
    pat = lite.user("pat", "party")
    keys = [{f"processInstanceBusinessKey{how}": "4711"} for how in ("", "In", "Like", "NotEqual", "NotIn", "NotLike")]

    for path in ("task", "task/count", "history/task", "history/task/count"):
        for guess in [*keys, {"processVariables": "secret_eq_1"}, {"processDefinitionNameLike": "%"}]:
            pat.get(path, 403, **guess), pat.post(path, 403, **guess), lite.get(path, **guess)
    for path in ("task", "history/task"):
        pat.get(path, 400, sortBy="businessKey", sortOrder="asc")
        pat.post(path, 400, sorting=[{"sortBy": "processVariable", "sortOrder": "asc"}])
        pat.post(path, 400, orQueries=keys)
    pat.get("history/task", 403, processFinished="true")
    pat.get("task", 403, candidateUser="ada")
    assert pat.get("task", candidateUser="pat") == []
    assert len(pat.get("task", assignee="pat", processDefinitionKey="p")) == 1


def test_a_handlers_filters_find_nothing_in_a_case_that_is_not_theirs(lite):
    lite.started(process("p").user_task("review", groups="fraud").end(), "4711", secret=1)
    ann, bob = lite.user("ann", "handler", ["fraud"]), lite.user("bob", "handler")

    for path in ("task/count", "history/task/count"):
        secret = {"name": "secret", "operator": "eq", "value": 1}
        for guess in ({"processInstanceBusinessKey": "4711"}, {"processVariables": [secret]}):
            assert [user.post(path, **guess)["count"] for user in (ann, bob)] == [1, 0]
