"""Who works a user task, by when, and how urgently, in every dialect."""

import re
from dataclasses import dataclass, replace

from bpmn.diagram import formulas
from bpmn.diagram.model import (
    Constant,
    Formula,
)
from bpmn.diagram.tags import Tag
from bpmn.diagram.task_forms import read_form


@dataclass(frozen=True)
class HumanWork:
    name: Formula
    form: Formula | None
    assignee: Formula | None
    candidate_users: Formula | None
    candidate_groups: Formula | None
    priority: Formula | None
    due: Formula | None


def read_human_work(tag: Tag, lane: str | None) -> HumanWork:
    assignment = tag.one("zeebe:assignmentDefinition")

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
        due=setting(tag.one("zeebe:taskSchedule"), "dueDate"),
    )
    if lane and not (work.assignee or work.candidate_users or work.candidate_groups):
        return replace(work, candidate_groups=Constant([lane]))
    return work


def _resources(tag: Tag, role: str) -> list[str]:
    names = [part.lookup(part.text, "resource").get("name") or part.text for part in tag.all(role, "resourceRef")]
    for assignment in tag.all(role, "resourceAssignmentExpression"):
        names += [name.strip() for part in assignment.children for name in re.split(r",(?![^{]*\})", part.text)]
    return [name for name in names if name]
