"""Rules, run on the log: one monitor for each rule file, whose output commits together with its place in the log."""

from orchestrator.monitors import ticks
from orchestrator.monitors.progress import behind, derived_after, failures_after, log_end, outcomes_after, stuck
from orchestrator.monitors.takeovers import take_over
from orchestrator.monitors.watching import Watchers

__all__ = [
    "Watchers",
    "behind",
    "derived_after",
    "failures_after",
    "log_end",
    "outcomes_after",
    "stuck",
    "take_over",
    "ticks",
]
