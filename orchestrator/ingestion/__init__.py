"""From tables to events, for the log or a backtest: which column gives which field, the rows' order, their labels."""

from orchestrator.ingestion.files import open_events
from orchestrator.ingestion.layout import Layout, lay_out
from orchestrator.ingestion.loading import Load, log_merged
from orchestrator.ingestion.merging import Source, as_logged
from orchestrator.ingestion.reading import Tally

__all__ = ["Layout", "Load", "Source", "Tally", "as_logged", "lay_out", "log_merged", "open_events"]
