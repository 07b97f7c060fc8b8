"""XML with one spelling for each dialect, which remembers what was read so that the rest can be refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lxml import etree

from bpmn.diagram.extensions import HARMLESS, HARMLESS_IF_EMPTY, WITHOUT_EFFECT
from bpmn.errors import Finding, InvalidFiles
from bpmn.forms import FormSource

if TYPE_CHECKING:
    from bpmn.diagram.foreign import Asking

NESTING_MAX = 100
BPMN = "http://www.omg.org/spec/BPMN/20100524/MODEL"
PREFIXES = {
    BPMN: "",
    "http://camunda.org/schema/zeebe/1.0": "zeebe:",
    "http://camunda.org/schema/1.0/bpmn": "camunda:",
    "http://operaton.org/schema/1.0/bpmn": "camunda:",
    "http://activiti.org/bpmn": "camunda:",
    "http://flowable.org/bpmn": "camunda:",
    "http://spiffworkflow.org/bpmn/schema/1.0/core": "spiffworkflow:",
    "http://www.jboss.org/drools": "drools:",
}
# SpiffArena gives a loop's input and output item one id when they have one name.
NOT_REFERRED_TO = ("inputDataItem", "outputDataItem")
# What a modeler's panel calls the attributes that it leaves empty at first.
PANEL_FIELDS = {
    ("zeebe:calledDecision", "decisionId"): "Decision ID",
    ("zeebe:calledDecision", "resultVariable"): "Result variable",
    ("zeebe:calledElement", "processId"): "Process ID",
    ("zeebe:loopCharacteristics", "inputCollection"): "Input collection",
    ("zeebe:loopCharacteristics", "outputElement"): "Output element",
    ("zeebe:script", "expression"): "FEEL expression",
    ("zeebe:taskDefinition", "type"): "Job type",
}


class Refusal(Exception):
    def __init__(self, tag: "Tag", message: str) -> None:
        self.finding = tag.finding(message)


@dataclass
class File:
    name: str
    dialects: set[str]
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    by_id: dict[str, "Tag"] = field(default_factory=dict)
    associated: dict[str, list[str]] = field(default_factory=dict)
    forms: list[FormSource] = field(default_factory=list)
    process: str = ""
    """The id of the one that is being read."""
    is_spiff: bool = False
    asks_execution: bool = False
    asking: "Asking | None" = None
    correlation_properties: list["Tag"] = field(default_factory=list)


class Tag:
    """An element. Those under `extensionElements` count as its children; those of drawing tools are left out."""

    def __init__(
        self, file: File, element: etree._Element, kind: str, owner: str | None = None, depth: int = 0
    ) -> None:
        self.file = file
        self.kind = kind
        self.line: int | None = element.sourceline  # type: ignore[assignment]
        self.code = element.text or ""
        """With its indentation."""
        self.text = self.code.strip()
        self.attributes = {
            name: str(value).strip() for key, value in element.attrib.items() if (name := _spelling(str(key)))
        }
        self.id = self.attributes.get("id", "")
        is_part = ":" in kind or kind.endswith(("Definition", "Characteristics", "Expression", "ondition"))
        self.owner = owner if owner and (is_part or kind.startswith("time")) else self.id or owner
        self.unread = {name for name, value in self.attributes.items() if ":" in name and value}
        self.was_read = ":" not in kind
        if (
            self.id
            and ":" not in kind
            and file.by_id.setdefault(self.id, self) is not self
            and kind not in NOT_REFERRED_TO
        ):
            self.report(f"the id {self.id} is also used on line {file.by_id[self.id].line}; give each its own")
        if depth > NESTING_MAX:
            raise InvalidFiles([self.finding(f"elements may be nested {NESTING_MAX} deep at most")])
        self.children = list(self._wrap(element, depth + 1))

    def _wrap(self, parent: etree._Element, depth: int) -> Iterator["Tag"]:
        for element in parent:
            kind = _spelling(element.tag)
            if kind == "extensionElements":
                yield from self._wrap(element, depth)
            elif kind:
                yield Tag(self.file, element, kind, None if self.kind == "definitions" else self.owner, depth)

    def get(self, *names: str) -> str | None:
        """The first of these attributes that is not empty."""
        self.unread.difference_update(names)
        return next(filter(None, map(self.attributes.get, names)), None)

    def need(self, name: str) -> str:
        if value := self.get(name):
            return value
        if field := PANEL_FIELDS.get((self.kind, name)):
            raise Refusal(self, f"its {field} is empty; fill it in ({name} on {self.kind})")
        raise Refusal(self, f"{self.kind} needs the attribute {name}; add it")

    def properties(self) -> dict[str, str]:
        """The extension properties, which every modeler lets a designer add."""
        found = self.all("zeebe:properties", "zeebe:property") + self.all("camunda:properties", "camunda:property")
        return {name: part.get("value") or "" for part in found if (name := part.get("name"))}

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.get(name)
        if value not in (None, "true", "false", "1", "0"):
            raise Refusal(self, f"{name} must be true or false, not {value!r}")
        return default if value is None else value in ("true", "1")

    def number(self, name: str, least: int) -> int | None:
        value = self.get(name)
        if value is not None and not (value.isdecimal() and len(value) < 10 and int(value) >= least):
            raise Refusal(self, f"{name} must be a whole number of at least {least}, not {value!r}")
        return None if value is None else int(value)

    def all(self, *path: str) -> list["Tag"]:
        found = [child for child in self.children if child.kind == path[0]]
        for child in found:
            child.was_read = True
        return [below for child in found for below in child.all(*path[1:])] if path[1:] else found

    def one(self, *path: str) -> "Tag | None":
        found = self.all(*path)
        if len(found) > 1:
            raise Refusal(found[1], f"{path[-1]} is given twice; keep one")
        return found[0] if found else None

    def lookup(self, reference: str, kind: str = "") -> "Tag":
        """The element that a reference names. It may carry a namespace prefix."""
        found = self.file.by_id.get(reference) or self.file.by_id.get(reference.rpartition(":")[2])
        if found is None or not found.kind.endswith(kind):
            raise Refusal(
                self, f"there is no {kind or 'element'} with the id {reference} in this file; add it, or choose another"
            )
        return found

    def finding(self, message: str) -> Finding:
        return Finding(self.file.name, message, self.owner, self.line)

    def report(self, message: str) -> None:
        self.file.errors.append(self.finding(message))

    def warn(self, message: str) -> None:
        self.file.warnings.append(self.finding(message))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Note a refusal and go on, so that one upload shows every fault."""
        try:
            yield
        except Refusal as refusal:
            self.file.errors.append(refusal.finding)
            self._give_up()

    def pass_over(self, why: str) -> None:
        self.warn(why)
        self._give_up()

    def _give_up(self) -> None:
        self.was_read = True
        self.unread.clear()
        for child in self.children:
            child._give_up()

    def refuse_unread(self) -> None:
        is_empty = self.kind in HARMLESS_IF_EMPTY and not (self.text or self.children or self.attributes)
        unread = sorted(self.unread) if self.was_read else [] if is_empty else [self.kind]
        for name in unread:
            if name in WITHOUT_EFFECT:
                self.warn(f"{name} has no effect here: {WITHOUT_EFFECT[name]}")
            elif name not in HARMLESS:
                self.report(f"{name} is not supported here; remove it, or do its work in a service task")
        if self.was_read:
            for child in self.children:
                child.refuse_unread()


def _spelling(qualified: str) -> str | None:
    namespace, brace, name = qualified[1:].partition("}")
    if not brace:
        return qualified
    return PREFIXES[namespace] + name if namespace in PREFIXES else None
