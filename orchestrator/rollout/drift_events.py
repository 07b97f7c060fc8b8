"""Drift past the limit is an event, once for each episode."""

import logging
from decimal import Decimal

from bpmn.errors import Rejection
from orchestrator import clock, events
from orchestrator.catalog.models import ModelVersion
from orchestrator.database import transactional
from orchestrator.events import log
from orchestrator.rollout.drift import Drift, DriftReport, drift_of
from orchestrator.rollout.models import Watch
from orchestrator.rules import EventType

logger = logging.getLogger(__name__)

EVENT_TYPE = "ModelDrift"
# An episode ends well below the limit, or a figure that hovers there would begin many.
CALM_SHARE = 0.5


def notice(version: ModelVersion) -> None:
    """It takes a lock only when an episode begins or ends."""
    watch = Watch.objects.defer("bins").get(version=version)
    report = drift_of(version)
    ranked = sorted((*report.inputs, report.score), key=lambda each: -each.beyond_chance)
    if watch.drifting_since is None:
        if ranked[0].past_limit:
            _begin_episode(version, watch.episodes + 1, report, ranked)
    elif ranked[0].beyond_chance < report.limit * CALM_SHARE and any(each.psi is not None for each in ranked):
        transactional(Watch.objects.filter(version=version, episodes=watch.episodes).update)(drifting_since=None)


@transactional
def _begin_episode(version: ModelVersion, number: int, report: DriftReport, ranked: list[Drift]) -> None:
    now, worst = clock.now(), ranked[0]
    if not Watch.objects.filter(version=version, episodes=number - 1).update(drifting_since=now, episodes=number):
        return
    psi, inputs = Decimal(f"{worst.psi:.3f}"), ", ".join(each.name for each in ranked if each.past_limit)
    _log(
        {
            "type": EVENT_TYPE,
            "id": f"drift-{version.id}-{number}",
            "time": now,
            "model": version.key,
            "model_version": version.name,
            "input": worst.name,
            "inputs": inputs,
            "psi": psi,
            "limit": Decimal(str(report.limit)),
            "rows": report.rows,
            "because": f"What {version.name} sees has drifted: {inputs}. The PSI of {worst.name} is {psi}.",
        }
    )


def _log(event: dict[str, object]) -> None:
    """It is logged even if no rule file declares it, declares it otherwise, or publishes it in vain."""
    if EVENT_TYPE in events.event_types():
        [result] = events.log_events([event])
        if not isinstance(result, Rejection):
            return
        logger.error("the event %s is logged, but not published: %s", EVENT_TYPE, result)
    log.append([log.check(event, {EVENT_TYPE: EventType(EVENT_TYPE, {})}, log.latest_time_us())], None, {})
