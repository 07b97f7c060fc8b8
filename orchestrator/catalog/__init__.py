"""Stored, versioned files: what was deployed, and which version applies."""

from orchestrator.catalog.contents import calendar_of, decision_of, form_of, model_of, process_of
from orchestrator.catalog.lookup import Catalog, current, in_deployment, live
from orchestrator.catalog.storing import Artifact, Stored, next_revision, store

__all__ = [
    "Artifact",
    "Catalog",
    "Stored",
    "calendar_of",
    "current",
    "decision_of",
    "form_of",
    "in_deployment",
    "live",
    "model_of",
    "next_revision",
    "process_of",
    "store",
]
