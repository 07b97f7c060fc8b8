"""Rule files: event types, windows, features and rules, read and evaluated. Pure: no database and no clock."""

from orchestrator.rules.event_types import Event, EventType, InvalidEvent
from orchestrator.rules.features import FeatureSet
from orchestrator.rules.fields import Field
from orchestrator.rules.labels import label_event
from orchestrator.rules.rule_file import Publication, RuleFile, read_rules

__all__ = [
    "Event",
    "EventType",
    "FeatureSet",
    "Field",
    "InvalidEvent",
    "Publication",
    "RuleFile",
    "label_event",
    "read_rules",
]
