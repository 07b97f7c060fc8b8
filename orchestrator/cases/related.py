"""Other cases about the same subject, or with the same terminal or counterparty.

A handler sees a case only through a task. Of the others they learn how they ended, and nothing that anyone typed.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from django.db.models import Max

from bpmn.engine.effects import VariablesChanged
from bpmn.feel import Variables, loads, to_text
from bpmn.forms.form import dig
from orchestrator import catalog
from orchestrator.cases.answers import as_offered, outcome_question
from orchestrator.cases.case import Case
from orchestrator.database import query
from orchestrator.people.actors import Actor, Role
from orchestrator.people.models import User
from orchestrator.processes import access, history, links, listing
from orchestrator.processes.models import Instance, State, Step, Task
from orchestrator.processes.tasks import deployed_form

EARLIER_SHOWN = 5
LINKS_SHOWN = 12
LINKED_READ = 20
LINKED_SHOWN = 3


@dataclass(frozen=True)
class Other:
    instance: Instance
    task: int | None
    """Through which the actor may open it."""
    ending: str
    choice: str = ""


@dataclass(frozen=True)
class Shared:
    name: str
    value: str
    listed: list[Other]
    endings: list[tuple[str, int]]
    """Of the rest, which the actor may not open or which do not fit."""
    has_more: bool


def earlier_cases(case: Case, actor: Actor) -> list[Other]:
    root = case.task.root
    if not root.business_key:
        return []
    wanted = listing.Filter(process=root.process, business_key=root.business_key, before=root.id)
    found = list(listing.matching(wanted).filter(root=None)[:EARLIER_SHOWN])
    ids = [instance.id for instance in found]
    doors, choices = doors_to(ids, actor), choices_in(ids, case.deployed)
    return [Other(i, doors.get(i.id), ending_of(i, case.deployed), choices.get(i.id, "")) for i in found]


def linked_cases(case: Case, actor: Actor) -> list[Shared] | None:
    """None if the process names nothing to look for."""
    root = case.task.root
    paths = catalog.process_of(case.deployed.version(root.version_id)).properties.get(links.PROPERTY)
    own = list(islice(links.links_in(case.variables, paths), LINKS_SHOWN)) if paths else []
    if not own:
        return [] if paths else None
    # One short walk of the index for each link, however many cases share it.
    latest = "SELECT name, value, root_id FROM orchestrator_link WHERE name = %s AND value = %s ORDER BY root_id DESC"
    sql = " UNION ALL ".join(f"SELECT * FROM ({latest} LIMIT {LINKED_READ + 1}) l{n}" for n in range(len(own)))
    rows = query(sql, *(part for link in own for part in link))
    instances = Instance.objects.defer("snapshot").in_bulk({id for *_, id in rows})
    doors = doors_to(instances, actor)

    def is_listed_elsewhere(other: Instance) -> bool:
        is_alike = (other.process, other.business_key) == (root.process, root.business_key)
        return other.id == root.id or (is_alike and bool(root.business_key) and other.id < root.id)

    def shared(name: str, value: str) -> Shared:
        ids = sorted((id for *link, id in rows if link == [name, value] and id in instances), reverse=True)
        found = [instances[id] for id in ids if not is_listed_elsewhere(instances[id])]
        others = [Other(i, doors.get(i.id), ending_of(i, case.deployed)) for i in found]
        listed = [other for other in others if other.task][:LINKED_SHOWN]
        endings = Counter(other.ending for other in others if other not in listed)
        return Shared(name.replace(".", " "), value, listed, endings.most_common(), len(ids) > LINKED_READ)

    return [found for link in own if (found := shared(*link)).listed or found.endings]


def doors_to(roots: Collection[int], actor: Actor) -> dict[int, int]:
    return dict(access.visible_to(actor).filter(root__in=list(roots)).values_list("root").annotate(Max("id")))


def ending_of(instance: Instance, deployed: catalog.Catalog) -> str:
    if instance.state != State.COMPLETED:
        return "Open" if instance.state == State.ACTIVE else "Cancelled"
    end = catalog.process_of(deployed.version(instance.version_id)).elements.get(instance.end_element or "")
    return end.name if end and end.name else "Completed"


def choices_in(roots: list[int], deployed: catalog.Catalog) -> dict[int, str]:
    """For each case, the outcome that was last chosen at the first of its handlers' steps that asks for one."""
    parties = User.objects.filter(access.holding(Role.PARTY)).values("username")
    done = Task.objects.filter(root__in=roots, state=State.COMPLETED).select_related("instance")
    done = done.exclude(assignee__in=parties).exclude(completed_by__in=parties)
    answers = submitted_in(roots)
    first: dict[int, str] = {}
    choices = {}
    for task in done.defer("instance__snapshot").order_by("id"):
        question = outcome_question(form) if (form := deployed_form(deployed, task)) else None
        # Options that come from a variable are the case's data, not the form's words.
        if (
            question
            and question[1].settings.get("values")
            and first.setdefault(task.root_id, task.element) == task.element
        ):
            path, field = question
            choices[task.root_id] = to_text(as_offered(field, dig(answers.get(task.id), path)))
    return choices


def submitted_in(roots: list[int]) -> dict[int, Variables]:
    """By task, the variables that completing it set. The rest of each history stays unread."""
    submitted = {}
    for stored in Step.objects.filter(root__in=roots, action="CompleteTask").values_list("facts", flat=True):
        facts = [history.KINDS[letter](*fields) for letter, *fields in loads(stored)]
        changes = [fact.variables for fact in facts if isinstance(fact, VariablesChanged)]
        task = next((fact.details["task"] for fact in facts if isinstance(fact, history.Noted)), 0)
        submitted[task] = {name: value for changed in reversed(changes) for name, value in changed.items()}
    return submitted
