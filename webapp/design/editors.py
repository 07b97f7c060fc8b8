"""Which editor opens a file, and what it is given."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from django.template.loader import render_to_string
from lxml import etree

from bpmn.errors import InvalidFiles, Rejection
from bpmn.pictures import with_layout, with_requirements_layout
from bpmn.xml import parse_xml
from orchestrator.catalog.models import Kind
from orchestrator.solutions.drafts.differences import is_text
from orchestrator.solutions.drafts.texts import text_of
from orchestrator.solutions.files import kind_of, stem_of

STARTERS = {
    ".bpmn": "Process",
    ".dmn": "Decision",
    ".form": "Form",
    ".rules.yaml": "Rule file",
    ".calendar.yaml": "Calendar",
    ".scenarios.csv": "Scenario sheet",
}
ZEEBE, CAMUNDA = "http://camunda.org/schema/zeebe/1.0", "http://camunda.org/schema/1.0/bpmn"
OTHER_ENGINES = ("activiti.org", "flowable.org", "spiffworkflow.org")
# dmn-js reads only DMN 1.3.
DMN_MODEL = re.compile(r"""(?<=["'])https?://www\.omg\.org/spec/DMN/\d{8}/(?:MODEL/|dmn\.xsd|(DMNDI)/)(?=["'])""")


@dataclass(frozen=True)
class Opened:
    editor: str
    """bpmn, dmn, form or text; nothing for a file that is not text."""
    text: str = ""
    camunda: int | None = None
    """Whose properties a diagram's panel offers."""
    note: str = ""


def opened(name: str, content: bytes, as_text: bool = False) -> Opened:
    if not is_text(name):
        return Opened("")
    kind = None if as_text else kind_of(name)
    try:
        if kind == Kind.PROCESS:
            camunda = camunda_version(parse_xml(name, content))
            note = "" if camunda else "Another engine's settings are kept, but only the text shows them."
            return Opened("bpmn", with_layout(name, content), camunda, note)
        if kind == Kind.DECISION:
            text = etree.tostring(parse_xml(name, content), encoding="unicode")
            current = DMN_MODEL.sub(lambda old: f"https://www.omg.org/spec/DMN/20191111/{old[1] or 'MODEL'}/", text)
            note = "" if current == text else "Once you change this file here, it is saved as DMN 1.3."
            return Opened("dmn", with_requirements_layout(name, current.encode()), note=note)
    except InvalidFiles:
        return Opened("text", text_of(content), note="This file cannot be drawn until its text is mended.")
    with suppress(ValueError, RecursionError):
        if kind == Kind.FORM and isinstance(schema := json.loads(content), dict):
            return Opened("form", json.dumps({"type": "default"} | schema))
    return Opened("text", text_of(content))


def camunda_version(root: etree._Element) -> int | None:
    """By the namespaces that the file uses, or else by those that it declares."""
    used = {etree.QName(name).namespace for tag in root.iter(etree.Element) for name in (tag, *tag.attrib)}
    for namespaces in (used, set(root.nsmap.values())):
        if ZEEBE in namespaces or CAMUNDA in namespaces:
            return 8 if ZEEBE in namespaces else 7
        if any(engine in (namespace or "") for namespace in namespaces for engine in OTHER_ENGINES):
            return None
    return 8


def starter(title: str, suffix: str) -> tuple[str, bytes]:
    """The name and first content of a new file."""
    if suffix not in STARTERS:
        raise Rejection(f"a new file is one of {', '.join(STARTERS)}")
    file = f"{title.removesuffix(suffix)}{suffix}"
    name = stem_of(file)
    id = re.sub(r"\A(?![a-z])", "id_", re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_"))
    return file, render_to_string(f"design/starters/new{suffix}", {"name": name, "id": id}).encode()
