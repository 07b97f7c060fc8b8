"""Making a draft live, and going back. Each does only what its user has been shown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bpmn.errors import Conflict, Finding, InvalidFiles, Rejection
from orchestrator.audit.log import record
from orchestrator.catalog.models import Deployment, Kind
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.solutions import sheets
from orchestrator.solutions.deploying import Deployed, deploy, lint_beside_live, live_versions, read_something
from orchestrator.solutions.drafts import editing
from orchestrator.solutions.drafts.deployed import deployed_files, last_deployment
from orchestrator.solutions.drafts.differences import FileChange, changes_between
from orchestrator.solutions.drafts.models import SolutionDraft
from orchestrator.solutions.files import Solution, is_sheet, kind_of

Topics = Collection[str] | None


@dataclass(frozen=True)
class Checked:
    errors: list[Finding]
    warnings: list[Finding]


@dataclass(frozen=True)
class Plan:
    """What would happen to a live solution."""

    solution: str
    files: Mapping[str, bytes]
    live: Mapping[str, bytes]
    last_deployment: int
    overwritten: list[FileChange]
    """What was deployed since the draft began, in files that the draft has otherwise."""

    @property
    def changes(self) -> list[FileChange]:
        return changes_between(self.live, self.files)

    @property
    def fingerprint(self) -> str:
        hashes = sorted((name, editing.digest(content)) for name, content in self.files.items())
        return editing.digest(repr((self.last_deployment, hashes)).encode())


def check(draft: SolutionDraft, topics: Topics = None) -> Checked:
    try:
        return Checked([], lint_beside_live(Solution(draft.solution, editing.contents(draft)), topics))
    except InvalidFiles as invalid:
        return Checked(invalid.findings, [])
    except Rejection as rejection:
        return Checked([Finding(draft.solution, str(rejection))], [])


def runnable(draft: SolutionDraft) -> dict[str, bytes]:
    """Its files, and the live ones that they would run beside."""
    files = editing.contents(draft)
    parts, _ = read_something(Solution(draft.solution, files))
    return sheets.staying_files(draft.solution, parts, live_versions()) | files


def deployed_since(draft: SolutionDraft) -> list[Deployment]:
    return list(Deployment.objects.filter(solution=draft.solution, id__gt=draft.base).order_by("id"))


def plan_of(draft: SolutionDraft) -> Plan:
    files, last = editing.contents(draft), last_deployment(draft.solution)
    live = deployed_files(draft.solution)
    meanwhile = changes_between(deployed_files(draft.solution, draft.base), live) if last > draft.base else []
    overwritten = [each for each in meanwhile if files.get(each.name) != live.get(each.name)]
    # Leaving out any other file removes nothing.
    overwritten = [each for each in overwritten if each.name in files or is_sheet(each.name)]
    return Plan(draft.solution, files, live, last, overwritten)


@transactional
def catch_up(id: int, by: Actor) -> None:
    """Take in what was deployed meanwhile, for each file that the draft has not changed itself."""
    draft = editing.lock_draft(id, by)
    plan, base = plan_of(draft), deployed_files(draft.solution, draft.base)
    untouched = {name for name in {*plan.live, *base} if plan.files.get(name) == base.get(name)}
    editing.put(id, {name: plan.live[name] for name in untouched & plan.live.keys()}, by)
    for file in editing.listed(draft).filter(name__in=untouched - plan.live.keys()):
        editing.delete(id, file.id, by)
    if all(each.name in untouched for each in plan.overwritten):
        SolutionDraft.objects.filter(id=id).update(base=plan.last_deployment)


def publish(
    id: int, seen: str, by: Actor, *, overwrite: bool = False, reason: str = "", topics: Topics = None
) -> Deployed:
    """`seen` is the fingerprint of the plan that was shown."""
    draft = editing.find_draft(id, by)
    plan = plan_of(draft)
    if plan.overwritten and not overwrite and seen == plan.fingerprint:
        names = ", ".join(each.name for each in plan.overwritten)
        raise Conflict(f"the live {names} changed after this draft began; take that in, or agree to replace it")
    deployed = carry_out(plan, seen, by, "Publish", reason, topics, replaced=[each.name for each in plan.overwritten])
    base = deployed.deployment.id if deployed.has_changed else plan.last_deployment
    SolutionDraft.objects.filter(id=id).update(base=base)
    return deployed


def plan_back_to(deployment: Deployment) -> Plan:
    solution = deployment.solution
    last = last_deployment(solution)
    return Plan(solution, deployed_files(solution, deployment.id), deployed_files(solution), last, [])


def roll_back(deployment: Deployment, seen: str, by: Actor, *, reason: str = "", topics: Topics = None) -> Deployed:
    """The files of that time become the newest versions. Instances stay on theirs."""
    return carry_out(plan_back_to(deployment), seen, by, "RollBack", reason, topics, to=deployment.id)


def carry_out(
    plan: Plan, seen: str, by: Actor, action: str, reason: str, topics: Topics, **details: object
) -> Deployed:
    stale = Conflict("the files or the live solution have changed since this page was shown; look at the changes again")
    if seen != plan.fingerprint:
        raise stale

    def before_commit(deployed: Deployed) -> None:
        later = Deployment.objects.filter(solution=plan.solution, id__gt=plan.last_deployment)
        if later.count() > deployed.has_changed:
            raise stale
        if deployed.has_changed:
            record(by.name, action, f"solution {plan.solution}", reason, deployment=deployed.deployment.id, **details)

    solution = Solution(plan.solution, plan.files, has_all_sheets=True)
    # Its user has been shown that the model changes, and has asked for just that.
    is_deliberate = action == "RollBack" or any(kind_of(each.name) == Kind.MODEL for each in plan.overwritten)
    return deploy(solution, by, topics=topics, replace_chosen=is_deliberate, before_commit=before_commit)
