"""Rules, run on the log: one monitor for each rule file, whose output commits together with its place in the log."""

from orchestrator.monitors.takeovers import take_over
from orchestrator.monitors.watching import Watchers

__all__ = ["Watchers", "take_over"]
