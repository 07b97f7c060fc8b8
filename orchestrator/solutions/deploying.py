"""Checking a solution, and making it live in one transaction."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from bpmn.errors import Finding, InvalidFiles, Rejection
from orchestrator import catalog, events, monitors
from orchestrator.audit.log import record
from orchestrator.catalog.models import Deployment, Kind, Version
from orchestrator.catalog.storing import lock_revision, repeated_files
from orchestrator.database import transactional
from orchestrator.events.filing import file_earlier_events
from orchestrator.people.actors import SYSTEM, Actor, Role
from orchestrator.processes import triggers
from orchestrator.processes.models import Trigger
from orchestrator.scoring.models import Trial
from orchestrator.solutions import sheets
from orchestrator.solutions.checks import Surroundings, errors_in, of_kind, warnings_in
from orchestrator.solutions.chosen_models import without_outdated_models
from orchestrator.solutions.files import SUFFIXES, Solution, is_sheet, stem_of
from orchestrator.solutions.parts import Part, Parts, read_parts


@dataclass(frozen=True)
class Deployed:
    deployment: Deployment
    new_versions: list[Version]
    warnings: list[Finding]
    new_sheets: list[str] = field(default_factory=list)
    removed_sheets: list[str] = field(default_factory=list)

    @property
    def has_changed(self) -> bool:
        return bool(self.new_versions or self.new_sheets or self.removed_sheets)


class Renew(Enum):
    """What gets a new version. A file has changed if the same source last deployed other bytes under its name."""

    WHAT_DIFFERS_FROM_LIVE = auto()
    ALL = auto()
    ALL_IF_A_FILE_CHANGED = auto()
    CHANGED_FILES = auto()


def lint(solution: Solution, topics: Collection[str] | None = None) -> list[Finding]:
    """Check it on its own. Returns the warnings, and raises with the errors."""
    parts, warnings = read_something(solution)
    return warnings + check(parts, Surroundings(), topics)


def lint_beside_live(solution: Solution, topics: Collection[str] | None = None) -> list[Finding]:
    """Like `lint`, but as a deployment here would check it."""
    parts, warnings = read_something(solution)
    live = live_versions()
    warnings += without_outdated_models(parts, live)[1]
    return warnings + check(parts, surroundings(live, parts), topics) + takeovers(str(solution.name), parts, live)


def deploy(
    solution: Solution,
    by: Actor = SYSTEM,
    *,
    topics: Collection[str] | None = None,
    strict: bool = False,
    source: str = "",
    renew: Renew = Renew.WHAT_DIFFERS_FROM_LIVE,
    replace_chosen: bool = False,
    before_commit: Callable[[Deployed], None] = lambda deployed: None,
) -> Deployed:
    """`before_commit` runs while other deployments are locked out, and undoes this one if it raises.

    A model that was promoted or rolled back to gives way to an earlier one only with `replace_chosen`.
    """
    by.require(Role.DESIGNER, Role.SERVICE)
    # A sheet may come alone to a solution that is there.
    only_sheets = bool(solution.files) and all(map(is_sheet, solution.files))
    parts, warnings = ({}, []) if only_sheets else read_something(solution)
    live = live_versions()
    solution = replace(solution, name=name_of(solution, parts, live))
    # Before the transaction, which would hold up all other work for as long as the sheets run.
    sheets.examine(solution, parts, live)

    @transactional
    def commit() -> Deployed:
        deployed = make_live(solution, parts, warnings, by, topics, strict, source, renew, replace_chosen)
        before_commit(deployed)
        return deployed

    deployed = commit()
    # Afterwards, as a long log is indexed in many transactions. The first job that needs the index waits for it.
    for part in of_kind(parts, Kind.RULES):
        events.index_keys(part.definition)
    while file_earlier_events():
        pass
    return deployed


def is_deployed(name: str) -> bool:
    return Deployment.objects.filter(solution=name).exists()


def live_versions() -> dict[tuple[str, str], Version]:
    return {(version.kind, version.key): version for kind in Kind for version in catalog.live(kind)}


def name_of(solution: Solution, parts: Parts, live: sheets.Live) -> str:
    if not parts:
        name = solution.name or sheets.solution_with_sheet(solution.files)
        if name is None or not is_deployed(name):
            raise Rejection("a scenario sheet needs its solution; deploy it together with the solution's files")
        return name
    replaced = [live[key] for key in parts if key in live]
    return solution.name or (replaced[0].deployment.solution if replaced else stem_of(first_file(parts)))


def first_file(parts: Parts) -> str:
    return next(iter(parts.values())).artifact.file


def read_something(solution: Solution) -> tuple[Parts, list[Finding]]:
    files = {name: content for name, content in solution.files.items() if not is_sheet(name)}
    parts, warnings = read_parts(Solution(solution.name, files))
    if not parts and warnings:
        raise InvalidFiles(warnings)
    if not parts:
        raise Rejection(f"there is nothing to deploy: no file's name ends in {', '.join(SUFFIXES)}")
    return parts, warnings


def check(parts: Parts, around: Surroundings, topics: Collection[str] | None) -> list[Finding]:
    if errors := list(errors_in(parts, around)):
        raise InvalidFiles(errors)
    return list(warnings_in(parts, around, topics))


def make_live(
    solution: Solution,
    parts: Parts,
    warnings: list[Finding],
    by: Actor,
    topics: Collection[str] | None,
    strict: bool,
    source: str,
    renew: Renew,
    replace_chosen: bool,
) -> Deployed:
    lock_revision()
    live = live_versions()
    name, files = str(solution.name), solution.files
    sets_sheets = solution.has_all_sheets or bool(sheets.sheets_among(files))
    old_sheets = sheets.stored_sheets(name) if sets_sheets else {}
    kept_sheets = sheets.sheets_after(solution, parts, live) if sets_sheets else {}
    if renew in (Renew.ALL_IF_A_FILE_CHANGED, Renew.CHANGED_FILES):
        repeated = repeated_files(name, source, files)
        if len(repeated) == len(files):
            return Deployed(Deployment.objects.get(id=max(repeated.values())), [], warnings)
        if renew == Renew.CHANGED_FILES:
            files = {file: content for file, content in files.items() if file not in repeated}
            parts = {key: part for key, part in parts.items() if files.keys() & sources_of(part)}
    brought = parts
    parts, passed_over = (parts, []) if replace_chosen else without_outdated_models(parts, live)
    warnings = warnings + check(parts, surroundings(live, parts), topics)
    if strict and warnings:
        raise InvalidFiles(warnings)
    warnings += passed_over
    if brought and not parts and kept_sheets == old_sheets:
        return Deployed(
            Deployment.objects.filter(solution=name).last() or Deployment.objects.latest("id"), [], warnings
        )
    revision = catalog.current().revision
    new_sheets = sorted(dict(kept_sheets.items() - old_sheets.items()))
    store = partial(catalog.store, name, other_files={**files, **kept_sheets}, by=by.name, source=source)
    artifacts = [part.artifact for part in parts.values()]
    stored = store(artifacts, even_if_unchanged=renew != Renew.WHAT_DIFFERS_FROM_LIVE)
    if kept_sheets != old_sheets and stored.deployment.id <= revision:
        # Sheets have no versions, so a change to them alone has not made a deployment yet.
        stored = store([])
    if old_sheets and not kept_sheets:
        Deployment.objects.filter(id=stored.deployment.id).update(ends_sheets=True)
    if stored.deployment.id > revision:
        record(by.name, "Deploy", f"solution {name}", deployment=stored.deployment.id)
    triggers.listen([version for version in stored.new_versions if version.kind == Kind.PROCESS])
    for version in stored.new_versions:
        if version.kind == Kind.RULES:
            monitors.take_over(version)
        elif version.kind == Kind.MODEL:
            Trial.objects.filter(key=version.key, version__number=version.number).delete()
    warnings += takeovers(name, {(v.kind, v.key): parts[v.kind, v.key] for v in stored.new_versions}, live)
    removed_sheets = sorted(old_sheets.keys() - kept_sheets.keys())
    return Deployed(stored.deployment, stored.new_versions, warnings, new_sheets, removed_sheets)


def takeovers(name: str, parts: Parts, live: sheets.Live) -> list[Finding]:
    owners = {key: live[key].deployment.solution for key in parts if key in live}
    return [
        Finding(
            parts[kind, key].artifact.file, f"replaces the {kind} of the solution {owner}, as names are global", key
        )
        for (kind, key), owner in owners.items()
        if owner != name
    ]


def sources_of(part: Part) -> set[str]:
    return {part.artifact.file, *dict(part.artifact.imports)}


def surroundings(live: dict[tuple[str, str], Version], parts: Parts) -> Surroundings:
    staying = {key: version for key, version in live.items() if key not in parts}
    starts = Trigger.objects.filter(kind="message").values_list("name", "version__key")
    return Surroundings(
        keys=staying.keys(),
        rules={v.file: events.rules_of(v) for v in staying.values() if v.kind == Kind.RULES},
        message_starts={name: process for name, process in starts if (Kind.PROCESS, process) in staying},
        processes=lambda: [catalog.process_of(v) for v in staying.values() if v.kind == Kind.PROCESS],
        model_inputs=lambda key: catalog.model_of(staying[Kind.MODEL, key]).inputs,
    )
