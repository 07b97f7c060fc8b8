"""A folder goes on holding the model that it was made with. Deploying it again must not undo a promotion."""

import hashlib

from bpmn.errors import Finding
from orchestrator.catalog.models import Kind, Version
from orchestrator.solutions.parts import Parts
from orchestrator.solutions.sheets import Live


def without_outdated_models(parts: Parts, live: Live) -> tuple[Parts, list[Finding]]:
    """Where the live model was promoted or rolled back to, only one that has never been live replaces it."""
    kept, warnings = dict(parts), []
    for (kind, key), part in parts.items():
        chosen = live.get((kind, key))
        if kind != Kind.MODEL or chosen is None or not chosen.deployment.chooses_model:
            continue
        sha256 = hashlib.sha256(part.artifact.content).hexdigest()
        if known := Version.objects.filter(kind=kind, key=key, blob=sha256).first():
            del kept[kind, key]
            if known.number != chosen.number:
                stays = f"version {chosen.number} stays live, as {chosen.deployment.deployed_by} chose it"
                remedy = f"to use this file, promote version {known.number}"
                warnings.append(Finding(part.artifact.file, f"{stays}; {remedy}", key))
    return kept, warnings
