"""From a table to events in the log: which column gives which field, the order of the rows, and their labels."""

from orchestrator.ingestion.layout import Layout, lay_out
from orchestrator.ingestion.loading import Load, Tally

__all__ = ["Layout", "Load", "Tally", "lay_out"]
