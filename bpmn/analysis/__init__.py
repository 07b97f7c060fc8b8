"""What can be said about diagrams without running them, beyond what it takes to read them."""

from bpmn.analysis.diagrams import check_diagram

__all__ = ["check_diagram"]
