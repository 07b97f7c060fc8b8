"""Diagrams as pictures: a layout for a file that lacks one, and SVG. Any well-formed file will do."""

from bpmn.pictures.layout import with_layout
from bpmn.pictures.requirements import with_requirements_layout
from bpmn.pictures.svg import Marks, to_svg

__all__ = ["Marks", "to_svg", "with_layout", "with_requirements_layout"]
