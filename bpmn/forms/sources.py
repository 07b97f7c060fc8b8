"""Forms that a diagram holds, or names by file. Each is stored as a form-js form of its own."""

from dataclasses import dataclass

from bpmn.feel import Variables


@dataclass(frozen=True)
class FormSource:
    key: str
    name: str
    element: str
    line: int | None
    schema: Variables | None = None
    """As form-js has it, if the diagram holds the form."""
    file: str | None = None
    """Or else a form-js form or a JSON Schema, deployed with the diagram."""
    ui_file: str | None = None
    above: tuple[Variables, ...] = ()
    """Components to show above those of a JSON Schema."""
