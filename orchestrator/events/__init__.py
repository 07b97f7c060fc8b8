"""The append-only log of events, the features that are computed from it, and what is still to be delivered."""

from orchestrator.events.declared import event_types, rules_of
from orchestrator.events.features import compute_features
from orchestrator.events.keys import index_keys
from orchestrator.events.log import Logged, log_events
from orchestrator.events.recent import recent_events

__all__ = ["Logged", "compute_features", "event_types", "index_keys", "log_events", "recent_events", "rules_of"]
