"""Changing one parameter of a live rule file, as an ordinary deployment."""

from bpmn.errors import Conflict, InvalidFiles, Rejection
from orchestrator.audit.log import entries, record
from orchestrator.audit.models import AuditEntry
from orchestrator.catalog.models import Kind, Version
from orchestrator.events import rules_of
from orchestrator.people.actors import Actor, Role
from orchestrator.rules import read_rules
from orchestrator.situations.files import find_file
from orchestrator.situations.rewriting import as_typed, with_value
from orchestrator.solutions.deploying import Deployed, deploy
from orchestrator.solutions.files import Solution, is_sheet

ACTION = "SetParameter"
REASON_MAX = 500


def set_parameter(file: str, name: str, typed: str, seen: int, by: Actor, reason: str = "") -> Version:
    """`seen` is the number of the version whose value is to be replaced. Returns the one that is live afterwards."""
    by.require(Role.DESIGNER, Role.SERVICE)
    if len(reason) > REASON_MAX or not " ".join(reason.split()).isprintable():
        raise Rejection(f"a reason has up to {REASON_MAX} printable characters")
    version = find_file(file).version
    stale = Conflict(f"{version.file} has changed since version {seen}; look at its parameters again")
    if version.number != seen:
        raise stale
    content = with_value(version.content(), name, typed)
    old, new = (rules.parameters[name].value for rules in (rules_of(version), read_rules(version.file, content)))
    if old == new:
        return version

    def before_commit(deployed: Deployed) -> None:
        if [(made.kind, made.key, made.number) for made in deployed.new_versions] != [(Kind.RULES, file, seen + 1)]:
            raise stale
        change = {"parameter": name, "before": as_typed(old), "after": as_typed(new), "version": seen + 1}
        record(by.name, ACTION, subject_of(file), reason, **change)

    solution = Solution(version.deployment.solution, {version.file: content})
    try:
        return deploy(solution, by, before_commit=before_commit).new_versions[0]
    except InvalidFiles as invalid:
        if not any(is_sheet(finding.file) for finding in invalid.findings):
            raise
        raise Rejection(
            f"a scenario sheet fails with {name} at {as_typed(new)[:40]}. Pin the value that the sheet assumes with "
            f"a `Parameters` step, or change the sheet together with the rule file in Design.\n{invalid}"
        ) from None


def subject_of(file: str) -> str:
    return f"rules {file}"


def changes_to(file: str, limit: int) -> list[AuditEntry]:
    """The newest first."""
    return list(entries(action=ACTION).filter(subject=subject_of(file))[:limit])
