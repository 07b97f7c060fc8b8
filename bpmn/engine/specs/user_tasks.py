"""Work for people."""

from bpmn.diagram.human_work import HumanWork
from bpmn.engine import readings
from bpmn.engine.effects import TaskCreated
from bpmn.engine.specs.tasks import Activity
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import to_text


class UserTask(Activity[HumanWork]):
    def execute(self, token: Token) -> bool:
        work = self.work
        created = TaskCreated(
            token.call,
            token.id,
            self.element.id,
            name=to_text(readings.optional(work.name, token)),
            form=readings.text("the form", work.form, token) if work.form else None,
            assignee=self._assignee(token),
            candidate_users=readings.names("the candidate users", work.candidate_users, token),
            candidate_groups=readings.names("the candidate groups", work.candidate_groups, token),
            priority=readings.count("the priority", work.priority, token) if work.priority else 50,
            due=readings.moment("the due date", work.due, token),
        )
        is_offered = created.assignee or created.candidate_users or created.candidate_groups
        if (work.candidate_users or work.candidate_groups) and not is_offered:
            raise Fault("the candidates come to nobody, which would open the task to everyone; name one and retry")
        token.wait = "task"
        token.workflow.effects.append(created)
        return False

    def _assignee(self, token: Token) -> str | None:
        """A null leaves the task to its candidates. With none, it would open the task to everyone."""
        work = self.work
        has_candidates = work.candidate_users or work.candidate_groups
        if work.assignee is None or (has_candidates and readings.optional(work.assignee, token) in (None, "")):
            return None
        return readings.text("the assignee", work.assignee, token)
