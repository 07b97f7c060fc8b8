"""Past evaluations, with the decisions as they were then."""

from bpmn.dmn import Decision, Evaluation, records
from bpmn.engine.effects import DecisionEvaluated
from bpmn.errors import NotFound
from orchestrator import catalog


def evaluations_of(fact: DecisionEvaluated) -> list[tuple[Decision, Evaluation]]:
    """Those that it required, and last its own. There are none if the decision's deployment has been deleted."""
    try:
        version = catalog.current().version(records.version_in(fact.record) or 0)
    except NotFound:
        return []
    return records.evaluations_in(fact.record, catalog.decision_of(version), fact.rules, fact.result)
