"""Where each model stands."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from orchestrator.audit.models import AuditEntry
from orchestrator.catalog.models import ModelVersion
from orchestrator.rollout.changes import rollback_target
from orchestrator.rollout.models import Watch
from orchestrator.scoring.models import Trial
from orchestrator.scoring.versions import live_version, model_names, versions_of

ACTIONS = ("RegisterModel", "ShadowModel", "ShareModel", "StopTrial", "PromoteModel", "RollBackModel")
CHANGES_SHOWN = 100


@dataclass(frozen=True)
class Standing:
    key: str
    versions: list[ModelVersion]
    """The newest first."""
    live: ModelVersion | None
    trial: Trial | None
    rolls_back_to: ModelVersion | None
    drifting_since: datetime | None
    """Of the live version."""

    def role_of(self, version: ModelVersion) -> Literal["live", "shadow", "share", ""]:
        if self.trial and self.trial.version == version:
            return "share" if self.trial.share else "shadow"
        return "live" if version == self.live else ""


def standings() -> list[Standing]:
    return [standing_of(key) for key in model_names()]


def standing_of(key: str) -> Standing:
    versions, live = versions_of(key), live_version(key)
    trial = Trial.objects.filter(key=key).exclude(version=live).select_related("version").first()
    since = Watch.objects.filter(version=live).values_list("drifting_since", flat=True).first()
    return Standing(key, versions, live, trial, rollback_target(key), since)


def changes_to(key: str) -> list[AuditEntry]:
    """The newest first. Each has the `version` among its details."""
    return list(AuditEntry.objects.filter(action__in=ACTIONS, subject=f"model {key}").order_by("-id")[:CHANGES_SHOWN])
