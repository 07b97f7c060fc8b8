"""Drift past the limit is an event, once for each episode."""

import logging
from decimal import Decimal

from bpmn.errors import Rejection
from orchestrator import clock, events
from orchestrator.catalog.models import ModelVersion
from orchestrator.events import log
from orchestrator.rollout.drift import drift_of
from orchestrator.rollout.models import Watch
from orchestrator.rules import EventType

logger = logging.getLogger(__name__)

EVENT_TYPE = "ModelDrift"
# An episode ends well below the limit, or a figure that hovers there would begin many.
CALM_SHARE = 0.5


def notice(version: ModelVersion) -> None:
    """Call it in the transaction that has added to the version's roll-ups."""
    report, watch = drift_of(version), Watch.objects.filter(version=version)
    ranked = sorted((*report.inputs, report.score), key=lambda each: -each.beyond_chance)
    worst = ranked[0]
    if worst.beyond_chance < report.limit * CALM_SHARE and any(each.psi is not None for each in ranked):
        watch.exclude(drifting_since=None).update(drifting_since=None)
    elif worst.past_limit and (calm := watch.filter(drifting_since=None).first()):
        watch.update(drifting_since=clock.now(), episodes=calm.episodes + 1)
        psi = Decimal(f"{worst.psi:.3f}")
        inputs = ", ".join(each.name for each in ranked if each.past_limit)
        fields = {"model": version.key, "model_version": version.name, "input": worst.name, "inputs": inputs}
        fields["because"] = f"What {version.name} sees has drifted: {inputs}. The PSI of {worst.name} is {psi}."
        envelope = {"type": EVENT_TYPE, "id": f"drift-{version.id}-{calm.episodes + 1}", "time": clock.now()}
        _log({**envelope, **fields, "psi": psi, "limit": Decimal(str(report.limit)), "rows": report.rows})


def _log(event: dict[str, object]) -> None:
    """It is logged even if no rule file declares it, declares it otherwise, or publishes it in vain."""
    if EVENT_TYPE in events.event_types():
        [result] = events.log_events([event])
        if not isinstance(result, Rejection):
            return
        logger.error("the event %s is logged, but not published: %s", EVENT_TYPE, result)
    log.append([log.check(event, {EVENT_TYPE: EventType(EVENT_TYPE, {})}, log.latest_time_us())], None, {})
