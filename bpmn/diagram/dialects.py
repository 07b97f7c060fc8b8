"""Telling which engine a file was drawn for."""

import re

from lxml import etree

from bpmn.diagram.tags import BPMN, PREFIXES, File
from bpmn.feel import ExpressionError
from bpmn.scripts import Unavailable, compile_python, compile_python_script

# What a condition has in Python, and cannot have in FEEL.
PYTHON_MARKS = re.compile(r"==|\b(True|False|None)\b|^not\s+\w")
STRINGS = re.compile(r'"[^"]*"')


def recognise(name: str, root: etree._Element) -> File:
    used = {etree.QName(element).namespace for element in root.iter("{*}*")} | set(root.nsmap.values())
    file = File(name, {PREFIXES[namespace] for namespace in used if namespace in PREFIXES})
    # SpiffArena declares its namespace only once something in the file needs it.
    if not file.dialects & {"spiffworkflow:", "drools:"} and not _uses_camunda(root) and _has_python(root):
        file.dialects.add("spiffworkflow:")
    file.is_spiff = "spiffworkflow:" in file.dialects
    return file


def _uses_camunda(root: etree._Element) -> bool:
    marks = (f"{{{namespace}}}" for namespace, prefix in PREFIXES.items() if prefix == "zeebe:")
    is_zeebe = next(root.iter(*(f"{mark}*" for mark in marks)), None) is not None
    return is_zeebe or any(re.search(r"^\s*[$#]\{", text) for text in root.itertext() if isinstance(text, str))


def _has_python(root: etree._Element) -> bool:
    timers = root.iter(*(f"{{{BPMN}}}time{form}" for form in ("Date", "Duration", "Cycle")))
    if any((timer.text or "").lstrip().startswith(("'", '"')) for timer in timers):
        return True
    for element in root.iter(f"{{{BPMN}}}script", f"{{{BPMN}}}conditionExpression"):
        text, parent = (element.text or "").strip(), element.getparent()
        if element.get("language") or parent is None or parent.get("scriptFormat"):
            continue
        try:
            if element.tag == f"{{{BPMN}}}script":
                if compile_python_script(text).sets != frozenset():
                    return True
            elif PYTHON_MARKS.search(STRINGS.sub("", text)) and not compile_python(text).names & {
                "true",
                "false",
                "null",
            }:
                return True
        except Unavailable:
            return True
        except ExpressionError:
            continue
    return False
