"""Running sheets, and counting what they leave out."""

from collections.abc import Iterator, Mapping

from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.forms.form import InvalidAnswers
from orchestrator.catalog.models import Kind
from orchestrator.database import query
from orchestrator.monitors.models import RuleFailure
from orchestrator.rules import InvalidEvent
from orchestrator.solutions.sheets import sheets_among
from orchestrator.tables import name_key
from workers.scenarios.actions import DO
from workers.scenarios.cells import Cell, Mismatch
from workers.scenarios.expectations import CHECK
from workers.scenarios.pinning import pinned
from workers.scenarios.results import CaseResult, Coverage, Report
from workers.scenarios.scene import Scene, place_of
from workers.scenarios.script import Script, rules_of
from workers.scenarios.sheet import Case, Step, read_cases
from workers.scenarios.stage import OutOfTime, Stage
from workers.scenarios.theatre import Draft, Theatre

Reached = set[tuple[str, str, str]]
"""The kind and key of a process, decision or rule file, and the id of an element or rule."""


def run_sheets(theatre: Theatre, files: Mapping[str, bytes]) -> Report:
    draft = Draft(files)
    cases = cases_in(sheets_among(files))
    _, script = theatre.template(draft)
    reached: Reached = set()
    results = []
    for case in cases:
        results.append(run_case(theatre, draft, case, reached))
        if results[-1].failure and theatre.is_out_of_time:
            break
    return Report(results, list(coverage(script, reached)))


def cases_in(sheets: Mapping[str, bytes]) -> list[Case]:
    cases: list[Case] = []
    mistakes: list[Finding] = []
    for file, content in sheets.items():
        try:
            cases += read_cases(file, content)
        except InvalidFiles as invalid:
            mistakes += invalid.findings
    if mistakes:
        raise InvalidFiles(mistakes)
    return cases


def run_case(theatre: Theatre, draft: Draft, case: Case, reached: Reached) -> CaseResult:
    try:
        draft, steps = pinned(draft, case.steps)
        with theatre.stage_for(draft, steps) as stage:
            try:
                play(stage, steps)
            finally:
                if not theatre.is_out_of_time:
                    reached.update(reached_on(stage))
    except Mismatch as mismatch:
        return CaseResult(case.file, case.name, Finding(case.file, f"{case.name}: {mismatch}", mismatch.cell.address))
    return CaseResult(case.file, case.name, None)


def play(stage: Stage, steps: list[Step]) -> None:
    refused: Refused | None = None
    causes: dict[int, Cell] = {}
    for step in steps:
        if step.label == "Expect refusal":
            check_refusal(refused, step.cell)
            refused = None
        elif refused:
            raise refused
        elif step.label in DO:
            refused = act(stage, step)
            for incident in Scene(stage, narrowed=False).incidents():
                causes.setdefault(incident.id, step.cell)
            if failure := RuleFailure.objects.order_by("id").first():
                raise Mismatch(step.cell, f"this made {failure.rule} fail: {failure.reason}")
        else:
            CHECK[step.label](Scene(stage), step)
    if refused:
        raise refused
    scene = Scene(stage, narrowed=False)
    for incident in scene.incidents():
        if incident.id not in stage.expected_incidents:
            where = scene.named([place_of(incident)])
            raise Mismatch(causes[incident.id], f"this led to an incident at {where}: {incident.cause}")


class Refused(Mismatch):
    def __init__(self, cell: Cell, reason: Rejection) -> None:
        super().__init__(cell, f"this was refused: {reason}")
        self.reason = str(reason)


def act(stage: Stage, step: Step) -> Refused | None:
    stage.asked_about = None
    try:
        stage.check_time()
        DO[step.label](stage, step)
    except OutOfTime as error:
        raise Mismatch(step.cell, f"{error}, and had come this far") from None
    except Rejection as rejection:
        return Refused(blamed(step, rejection), rejection)
    return None


def blamed(step: Step, rejection: Rejection) -> Cell:
    """The cell of the value that was refused, where that can be told."""
    names = [rejection.field] if isinstance(rejection, InvalidEvent) else []
    names += rejection.errors if isinstance(rejection, InvalidAnswers) else []
    keys = set(map(name_key, names))
    return next((cell for name, cell in step.values.items() if name_key(name) in keys), step.cell)


def check_refusal(refused: Refused | None, cell: Cell) -> None:
    wanted = cell.text.casefold()
    if wanted in ("no", "false", "none"):
        if refused:
            raise refused
    elif refused is None:
        raise Mismatch(cell, "expected a refusal, but the action above was carried out")
    elif wanted not in ("yes", "true") and wanted not in refused.reason.casefold():
        raise Mismatch(cell, f"it was refused for another reason: {refused.reason}")


def reached_on(stage: Stage) -> Reached:
    scene = Scene(stage, narrowed=False)
    elements: Reached = {(Kind.PROCESS, *place) for place in scene.reached()}
    fired = query(
        """SELECT DISTINCT m.key, e.type, d.row FROM orchestrator_derivation d
        JOIN orchestrator_monitor m ON m.id = d.monitor_id JOIN orchestrator_event e ON e.position = d.position"""
    )
    elements |= {(Kind.RULES, key, f"{rule} {row}") for key, rule, row in fired}
    return elements | {(Kind.DECISION, each.decision, rule) for each in scene.decisions() for rule in each.rules}


def coverage(script: Script, reached: Reached) -> Iterator[Coverage]:
    parts: dict[tuple[str, str], dict[str, str]] = {}
    for place in script.elements:
        parts.setdefault((Kind.PROCESS, place.process), {})[place.element] = script.name_of(place)
    for key, decision in script.logic.items():
        for id, (number, description) in rules_of(decision).items():
            parts.setdefault((Kind.DECISION, key), {})[id] = f"rule {number}: {description}".removesuffix(": ")
    for key, rules in script.rule_sets.items():
        for rule, rows in rules.rules.items():
            names = {f"{rule} {row.number}": f"{rule}, row {row.number}" if len(rows) > 1 else rule for row in rows}
            parts.setdefault((Kind.RULES, key), {}).update(names)
    for (kind, key), names in parts.items():
        missed = {id: name for id, name in names.items() if (kind, key, id) not in reached}
        file = (
            script.logic[key].file
            if kind == Kind.DECISION
            else (script.files if kind == Kind.PROCESS else script.rule_files)[key]
        )
        yield Coverage(str(kind), key, file, len(names), missed)
