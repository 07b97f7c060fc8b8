"""BPMN XML in any dialect, read into one checked definition. Nothing after this knows which tool drew the file."""

from bpmn.diagram.model import Diagram, Element, Process, Reference, StartTrigger
from bpmn.diagram.reader import read_diagram

__all__ = ["Diagram", "Element", "Process", "Reference", "StartTrigger", "read_diagram"]
