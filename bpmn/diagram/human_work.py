"""Who works a user task, by when, and how urgently, in every dialect."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches

from bpmn.diagram import formulas
from bpmn.diagram.lanes import lane_candidates
from bpmn.diagram.model import Formula
from bpmn.diagram.tags import Refusal, Tag
from bpmn.diagram.task_forms import read_form
from bpmn.feel import Expression

PROPERTIES = ("calendar", "escalateTo", "falsePositive", "fourEyes", "fourEyesIf")


@dataclass(frozen=True)
class HumanWork:
    name: Formula
    form: Formula | None
    assignee: Formula | None
    candidate_users: Formula | None
    candidate_groups: Formula | None
    priority: Formula | None
    due: Formula | None
    follow_up: Formula | None
    calendar: Formula | None
    escalate_to: Formula | None
    four_eyes: tuple[str, ...]
    """The tasks whose completers may not take this one."""
    four_eyes_elsewhere: tuple[str, ...]
    """Those of them that are in other files, as `process/task`."""
    four_eyes_if: Expression | None
    false_positive: Expression | None


def read_human_work(tag: Tag, lane: str | None) -> HumanWork:
    assignment, schedule = tag.one("zeebe:assignmentDefinition"), tag.one("zeebe:taskSchedule")
    ours = _properties(tag)
    checked = ours.get("fourEyes", "").replace(",", " ").split()

    def condition(name: str) -> Expression | None:
        return formulas.expression(tag, ours[name]) if name in ours else None

    def setting(zeebe: Tag | None, name: str) -> Formula | None:
        return formulas.attribute(zeebe, name) or formulas.attribute(tag, f"camunda:{name}")

    def candidates(name: str, standard: str) -> Formula | None:
        written = tag.get(f"camunda:{name}") or standard
        return formulas.attribute(assignment, name) or (formulas.names(tag, written) if written else None)

    owners = _resources(tag, "potentialOwner")
    users = ",".join(owner[5:-1] for owner in owners if owner.startswith("user("))
    groups = ",".join(re.sub(r"^group\((.*)\)$", r"\1", owner) for owner in owners if not owner.startswith("user("))
    performer = next(iter(_resources(tag, "humanPerformer")), "").removeprefix("user(").removesuffix(")")
    work = HumanWork(
        name=formulas.template(tag, tag.get("name") or tag.id),
        form=read_form(tag),
        assignee=setting(assignment, "assignee") or (formulas.text(tag, performer) if performer else None),
        candidate_users=candidates("candidateUsers", users),
        candidate_groups=candidates("candidateGroups", groups),
        priority=setting(tag.one("zeebe:priorityDefinition"), "priority"),
        due=setting(schedule, "dueDate"),
        follow_up=setting(schedule, "followUpDate"),
        calendar=read_calendar_name(tag),
        escalate_to=formulas.names(tag, ours["escalateTo"]) if "escalateTo" in ours else None,
        four_eyes=tuple(id.rpartition("/")[2] if "/" in id else tag.lookup(id, "userTask").id for id in checked),
        four_eyes_elsewhere=tuple(id for id in checked if "/" in id),
        four_eyes_if=condition("fourEyesIf"),
        false_positive=condition("falsePositive"),
    )
    if work.four_eyes_if and not work.four_eyes:
        raise Refusal(tag, "casewright:fourEyesIf needs casewright:fourEyes, which names the other tasks")
    if work.escalate_to and not work.due:
        raise Refusal(tag, "casewright:escalateTo needs a due date")
    if lane and not (work.assignee or work.candidate_users or work.candidate_groups):
        users_of_lane, groups_of_lane = lane_candidates(tag, lane)
        return replace(work, candidate_users=users_of_lane, candidate_groups=groups_of_lane)
    return work


def read_calendar_name(tag: Tag) -> Formula | None:
    """Of a user task or a timer event, whose durations are then working time."""
    written = tag.properties().get("casewright:calendar")
    return formulas.text(tag, written) if written else None


def _properties(tag: Tag) -> dict[str, str]:
    """A slip in a name must not switch a control off."""
    found = {}
    for name, value in tag.properties().items():
        if name.lower().startswith("casewright:"):
            short = name.removeprefix("casewright:")
            if short not in PROPERTIES and (meant := get_close_matches(name.partition(":")[2], PROPERTIES, 1, 0.7)):
                raise Refusal(tag, f"there is no property {name}; did you mean casewright:{meant[0]}?")
            if value:
                found[short] = value
    return found


def _resources(tag: Tag, role: str) -> list[str]:
    names = [part.lookup(part.text, "resource").get("name") or part.text for part in tag.all(role, "resourceRef")]
    for assignment in tag.all(role, "resourceAssignmentExpression"):
        names += [name.strip() for part in assignment.children for name in re.split(r",(?![^{]*\})", part.text)]
    return [name for name in names if name]
