"""What `${execution...}` and `${task...}` can learn about a visit."""

from bpmn.engine.tokens import Token
from bpmn.feel import Variables


def facts(token: Token) -> Variables:
    hook = token.task_spec.hook
    visit = token.scope if token.task_spec.listens else token
    element = (hook and hook.interrupted) or token.task_spec.element
    root_id, started_by = token.workflow.tasks[0].internal_data.get("origin", ("", None))
    answers: Variables = {}
    for outer in token.outwards():
        answers = outer.internal_data.get("answers", {}) | answers
        if outer.id <= 0:
            break
    found = {
        "id": f"{root_id}:{abs(visit.id)}",
        "rootProcessInstanceId": root_id,
        "businessKey": token.process.internal_data.get("key"),
        "currentActivityId": element.id,
        "currentActivityName": element.name,
        "eventName": hook.event if hook else None,
        "tenantId": None,
        "startedBy": started_by,
        "local": visit.data or visit.scope.data,
        "answers": answers,
    }
    # A called process gets its id only when it is stored.
    if not token.call:
        found["processInstanceId"] = root_id
    if hook and hook.of_task:
        found["assignee"] = (visit.internal_data | token.internal_data).get("assignee")
    return found
