"""A receipt as one JSON document."""

from dataclasses import asdict

from bpmn.dmn import Decision, Evaluation
from bpmn.feel import Variables
from orchestrator.catalog.models import Version
from orchestrator.processes.decisions import evaluations_of
from orchestrator.receipts.cases import CaseOutcome
from orchestrator.receipts.parts import Features, Ruling, Scoring
from orchestrator.receipts.receipt import Receipt, Run, Way
from orchestrator.receipts.recomputing import Recomputed


def document_of(receipt: Receipt, recomputed: Recomputed | None = None) -> Variables:
    origin = receipt.origin
    return {
        "position": receipt.position,
        "event": receipt.event,
        "event_state": receipt.fate,
        "derived": origin and {"rule": origin.rule, "because": origin.because, "causes": origin.causes},
        "note": receipt.absence or None,
        "instances": list(map(instance, receipt.runs)),
        "cases": list(map(case, receipt.cases)),
        "recomputed": recomputed and {"state": recomputed.state, "checks": list(map(asdict, recomputed.checks))},
    }


def instance(run: Run) -> Variables:
    stored = run.tree.instance
    return {
        "id": stored.id,
        "process": file(run.version),
        "business_key": stored.business_key,
        "state": stored.state,
        "outcome": run.tree.ending,
        "started": stored.started_at,
        "ended": stored.ended_at,
        "features": [when(part) | {"values": part.values} for part in run.parts if isinstance(part, Features)],
        "scores": [when(part) | score(part) for part in run.parts if isinstance(part, Scoring)],
        "decisions": [when(part) | ruling(part) for part in run.parts if isinstance(part, Ruling)],
        "left_out": len(run.all_parts) - len(run.parts),
        "paths": list(map(path, run.ways)),
        "steps": [
            {"at": entry.at, "by": entry.actor, "what": entry.phrase, "element": entry.element} for entry in run.entries
        ],
    }


def file(version: Version) -> Variables:
    return {"key": version.key, "version": version.number, "sha256": version.sha256}


def when(part: Features | Scoring | Ruling) -> Variables:
    return {"element": part.act.name, "at": part.act.at}


def score(part: Scoring) -> Variables:
    shadow = part.record and part.record.shadow
    return {
        "score": part.score,
        "model_version": part.model_version or None,
        "model_sha256": part.model and part.model.sha256,
        "inputs": part.features,
        "reasons": part.raw_reasons,
        "reasons_recorded": part.explanation is not None,
        "shadow": part.record and shadow and {"model_version": shadow.name, "score": part.record.shadow_score},
    }


def ruling(part: Ruling) -> Variables:
    *required, own = [evaluation(*pair) for pair in evaluations_of(part.fact)] or [{}]
    known = {"key": part.fact.decision, "rules": [{"id": id} for id in part.fact.rules]}
    return (
        known | own | (file(part.version) if part.version else {}) | {"result": part.fact.result, "required": required}
    )


def evaluation(decision: Decision, evaluated: Evaluation) -> Variables:
    table, inputs = decision.table, evaluated.inputs
    if table and isinstance(inputs, list):
        inputs = dict(zip((column.label for column in table.inputs), inputs, strict=False))
    rules = [
        {
            "id": rule.id,
            "number": number,
            "when": [cell.text if cell else "-" for cell in rule.inputs],
            "then": [cell.text if cell else "-" for cell in rule.outputs],
            "description": rule.description,
        }
        for number, rule in enumerate(table.rules if table else (), 1)
        if rule.id in evaluated.rules
    ]
    return {"key": decision.key, "name": decision.name, "inputs": inputs, "rules": rules, "result": evaluated.result}


def path(way: Way) -> Variables:
    passed = [{"id": id, "name": name} for id, name in way.passed]
    return {"process": file(way.version), "passed": passed, "waits_at": list(way.leg.path.active)}


def case(outcome: CaseOutcome) -> Variables:
    tree = outcome.tree
    return {
        "instance": tree.instance.id,
        "process": tree.instance.process,
        "outcome": tree.ending,
        "alert": outcome.alert and outcome.alert.number,
        "decisions": list(map(asdict, outcome.decisions)),
        "waits_for": [task.name or task.element for task in outcome.waiting],
        "typed_answers_withheld": tree.is_closed_to_reader,
    }
