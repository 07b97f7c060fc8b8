"""Work for people."""

from dataclasses import replace

from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Constant
from bpmn.engine import readings
from bpmn.engine.effects import TaskCreated
from bpmn.engine.scopes import view
from bpmn.engine.specs.tasks import Activity
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import Variables, to_text

SET_BY_LISTENERS = {
    "assignee": "assignee",
    "candidateUsers": "candidate_users",
    "candidateGroups": "candidate_groups",
    "priority": "priority",
    "dueDate": "due",
}


class UserTask(Activity[HumanWork]):
    def execute(self, token: Token) -> bool:
        overruled = token.internal_data.get("task", {})
        settings: Variables = {
            field: None if overruled[name] is None else Constant(overruled[name])
            for name, field in SET_BY_LISTENERS.items()
            if name in overruled
        }
        work = replace(self.work, **settings) if settings else self.work
        deadline = readings.deadline("the due date", work.due, work.calendar, token)
        follow_up = readings.deadline("the follow-up date", work.follow_up, work.calendar, token)
        is_checked = work.four_eyes_if is None or readings.holds(work.four_eyes_if, view(token))
        created = TaskCreated(
            token.call,
            token.id,
            self.element.id,
            name=to_text(readings.optional(work.name, token)),
            form=readings.text("the form", work.form, token) if work.form else None,
            assignee=self._assignee(work, token),
            candidate_users=readings.names("the candidate users", work.candidate_users, token),
            candidate_groups=readings.names("the candidate groups", work.candidate_groups, token),
            priority=readings.count("the priority", work.priority, token) if work.priority else 50,
            due=deadline.due if deadline else None,
            due_explained=deadline.explained if deadline else "",
            follow_up=follow_up.due if follow_up else None,
            escalate_to=readings.names("the groups to escalate to", work.escalate_to, token),
            four_eyes=work.four_eyes if is_checked else (),
        )
        is_offered = created.assignee or created.candidate_users or created.candidate_groups
        if (work.candidate_users or work.candidate_groups) and not is_offered:
            raise Fault("the candidates come to nobody, which would open the task to everyone; name one and retry")
        token.wait = "task"
        token.workflow.effects.append(created)
        return False

    def _assignee(self, work: HumanWork, token: Token) -> str | None:
        """A null leaves the task to its candidates. With none, it would open the task to everyone."""
        has_candidates = work.candidate_users or work.candidate_groups
        if work.assignee is None or (has_candidates and readings.optional(work.assignee, token) in (None, "")):
            return None
        return readings.text("the assignee", work.assignee, token)
