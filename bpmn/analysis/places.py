"""Findings about a piece of XML."""

from lxml.etree import _Element as Node

from bpmn.diagram.nodes import SUBPROCESSES
from bpmn.errors import Finding


def kind_of(node: Node) -> str:
    return node.tag.rpartition("}")[2]


def finding_at(file: str, node: Node, message: str) -> Finding:
    """It names the element that a modeler shows, which is the last with an id before a process or subprocess."""
    owner = node
    for parent in node.iterancestors():
        is_inside = owner.get("id") and not kind_of(owner).endswith(("Characteristics", "Expression", "ondition"))
        if kind_of(parent) in ("definitions", "process") or (is_inside and kind_of(parent) in SUBPROCESSES):
            break
        owner = parent
    named = next(filter(None, (each.get("id") for each in (owner, *owner.iterancestors()))), None)
    return Finding(file, message, named, node.sourceline)  # type: ignore[arg-type]
