"""XML that can be read, but only by dropping part of what it says, or that is sure to end in an incident."""

import re
from collections.abc import Iterator, Mapping

from lxml.etree import _Element as Node

from bpmn.analysis.places import finding_at, kind_of
from bpmn.diagram.nodes import FLOW_NODES
from bpmn.diagram.tags import BPMN
from bpmn.errors import Finding

CONDITIONS = ("condition", "conditionExpression", "completionCondition", "loopCondition", "activationCondition")
NEVER_DATA = (*FLOW_NODES, "participant", "process", "lane", "sequenceFlow", "itemDefinition")
LITERAL = re.compile(r"""(?:=|[$#]\{)?\s*(?:-?\d+(?:\.\d+)?|"[^"]*")\s*\}?""")
PROSE = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+)* [^\W\d_]+[.?]?")
OPERATORS = {"and", "or", "not", "in", "is", "if", "instance", "between", "satisfies"}
TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


def contradictions(file: str, root: Node, processes: list[Node]) -> Iterator[Finding]:
    kinds = {id: kind_of(node) for node in root.iter(f"{{{BPMN}}}*") if (id := node.get("id"))}
    for process in processes:
        targets = {flow.get("targetRef") for flow in process.iter(f"{{{BPMN}}}sequenceFlow")}
        for node in process.iter(f"{{{BPMN}}}*"):
            if fault := _fault(node, kinds, targets):
                yield finding_at(file, node, fault)


def _fault(node: Node, kinds: Mapping[str, str], targets: set[str | None]) -> str | None:
    kind, text = kind_of(node), (node.text or "").strip()
    parts = [kind_of(child) for child in node]
    if {"standardLoopCharacteristics", "multiInstanceLoopCharacteristics"} <= set(parts):
        return "an activity is either a loop or a multi-instance; keep one, or put one in a subprocess with the other"
    if kind == "receiveTask" and node.get("instantiate") in ("true", "1") and node.get("id") in targets:
        return "a receive task that starts the process can have no incoming flow; remove the flow, or instantiate"
    if kind == "adHocSubProcess" and "extensionElements" not in parts and set(parts).isdisjoint(FLOW_NODES):
        return "this ad-hoc subprocess has nothing to choose from; add an activity"
    if kind in ("dataInputAssociation", "dataOutputAssociation"):
        return _association_fault(node, parts, kinds)
    if kind in ("loopDataInputRef", "loopDataOutputRef") and kinds.get(text) == "itemDefinition":
        return f"{kind} names the type {text}, which holds no items; use a data input or a variable's name"
    if kind in CONDITIONS and LITERAL.fullmatch(text):
        return f"{text[:100]} is never true or false; write a condition, such as =amount > 100"
    if kind in (*CONDITIONS, "loopCardinality") and _is_prose(node, text):
        return f"{text[:100]!r} is a description, which cannot be worked out; write an expression that begins with ="
    return None


def _association_fault(node: Node, parts: list[str], kinds: Mapping[str, str]) -> str | None:
    owner = next(node.iterancestors()).get("id")
    for end in node.iterchildren(f"{{{BPMN}}}sourceRef", f"{{{BPMN}}}targetRef"):
        # Some modelers name the activity itself for its own end.
        if (kind := kinds.get(id := (end.text or "").strip())) in NEVER_DATA and id != owner:
            return f"a data association leads to the {kind} {id}, which is not data; use a data object, input or output"
    if parts.count("sourceRef") > 1 and "transformation" not in parts and "assignment" not in parts:
        return "a data association with several sources does not say how to combine them; add a transformation"
    return None


def _is_prose(node: Node, text: str) -> bool:
    """BPMN takes an expression as natural language unless it is marked as formal. Many tools leave the mark out."""
    is_formal = node.get("language") or "Formal" in node.get(TYPE, "")
    return not is_formal and PROSE.fullmatch(text) is not None and OPERATORS.isdisjoint(text.split())
