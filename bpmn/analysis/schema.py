"""BPMN's own XML schema. Real tools stray from it harmlessly, so only a misspelling is an error."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from threading import Lock

from lxml import etree
from lxml.etree import _Element as Node

from bpmn.analysis.places import finding_at, kind_of
from bpmn.diagram.tags import BPMN
from bpmn.errors import Finding

FINDINGS_MAX = 20
# libxml2 finds the place of each fault by counting its siblings.
SIBLING_STEPS_MAX = 300_000_000
LAYOUT = "{http://www.omg.org/spec/BPMN/20100524/DI}BPMNDiagram"
NAMESPACE = re.compile(r"\{[^}]*\}|##other")
REMEDIES = {
    "This element is not expected": "move it to where the schema has it, or remove it",
    "is not allowed": "remove it",
    "is required but missing": "add it",
    "Missing child": "add it",
}
# A schema keeps the log of its last validation.
_validating = Lock()


@cache
def _folder() -> Path:
    """The schema's files come with SpiffWorkflow."""
    package = find_spec("SpiffWorkflow")
    assert package and package.origin
    return Path(package.origin).parent / "bpmn" / "parser" / "schema"


@cache
def _schema() -> etree.XMLSchema:
    return etree.XMLSchema(etree.parse(str(_folder() / "BPMN20.xsd")))


@cache
def _names(what: str) -> frozenset[str]:
    """Of each "element" or "attribute" that the schema declares."""
    trees = (etree.parse(str(_folder() / name)) for name in ("BPMN20.xsd", "Semantic.xsd"))
    return frozenset(each.get("name", "") for tree in trees for each in tree.iter(f"{{*}}{what}"))


@lru_cache(maxsize=1024)
def _meant(what: str, name: str) -> str | None:
    return next(iter(get_close_matches(name, _names(what), 1, 0.85)), None)


def misspellings(file: str, processes: list[Node]) -> Iterator[Finding]:
    """What is misspelt would be passed over, and a flow would lose its condition."""
    strange = (each for process in processes for each in _strange_names(process))
    for node, what, name in islice(strange, 50 * FINDINGS_MAX):
        if meant := _meant(what, name[:100]):
            yield finding_at(file, node, f"BPMN has no {what} {name[:100]}; write {meant}")


def _strange_names(node: Node) -> Iterator[tuple[Node, str, str]]:
    if kind_of(node) not in _names("element"):
        yield node, "element", kind_of(node)
    elif kind_of(node) not in ("extensionElements", "documentation"):
        names = (str(name) for name in node.attrib)
        yield from ((node, "attribute", name) for name in names if "}" not in name and name not in _names("attribute"))
        for child in node.iterchildren(f"{{{BPMN}}}*"):
            yield from _strange_names(child)


def deviations(file: str, root: Node) -> Iterator[Finding]:
    """Takes the layout and the extensions out of `root`, as they are each tool's own affair."""
    etree.strip_elements(root, LAYOUT, f"{{{BPMN}}}extensionElements", with_tail=False)
    for text in list(root.iter(f"{{{BPMN}}}documentation", f"{{{BPMN}}}text")):
        del text[:]
    nodes = list(root.iter())
    if sum(1 + len(node.attrib) for node in nodes) * max(map(len, nodes)) > SIBLING_STEPS_MAX:
        yield finding_at(file, root, "this is too large to be checked against BPMN's schema; split it")
        return
    with _validating:
        _schema().validate(root)
        faults = list(_schema().error_log)  # type: ignore[call-overload]
    first: dict[str, etree._LogEntry] = {}
    for fault in faults:
        first.setdefault(NAMESPACE.sub("", fault.message).partition(" Expected is one of")[0].rstrip("."), fault)
    by_path = {root.getroottree().getpath(node): node for node in nodes} if first else {}
    for message, fault in islice(first.items(), FINDINGS_MAX):
        remedy = next((remedy for sign, remedy in REMEDIES.items() if sign in message), "correct it")
        words = f"this breaks BPMN's schema, so other tools may refuse it: {message[:300]}; {remedy}"
        yield finding_at(file, by_path.get(fault.path, root), words)
