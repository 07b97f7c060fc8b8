"""What has changed in a file, in its own terms: elements, rules, fields or lines."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from lxml import etree

from bpmn.errors import InvalidFiles
from bpmn.pictures.document import Tag, kind_of
from bpmn.xml import parse_xml
from orchestrator.catalog.models import Kind
from orchestrator.solutions import files
from orchestrator.solutions.drafts.texts import text_of

Verb = Literal["added", "changed", "removed"]

TEXT_SUFFIXES = (".bpmn", ".bpmn2", ".dmn", ".xml", ".form", ".json", ".yaml", ".yml", ".csv", ".tsv")
# Aligning lines takes time that grows with the square of their number.
LINES_ALIGNED_MAX = 2000
# Where things are drawn, and what only repeats the ends of the flows.
UNSAID = ("BPMNDiagram", "DMNDI", "incoming", "outgoing", "sourceRef", "targetRef")
# An editor leaves out what is the default.
DEFAULTS = {
    "cancelActivity": "true",
    "isInterrupting": "true",
    "eventGatewayType": "Exclusive",
    "hitPolicy": "UNIQUE",
    "typeLanguage": "http://www.w3.org/2001/XMLSchema",
    "expressionLanguage": "http://www.w3.org/1999/XPath",
}
# These have ids, but read best as a part of what holds them.
INNER = ("Entry", "Expression", "Definition", "Values", "Requirement", "Characteristics", "Condition", "variable")


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    facts: dict[str, str]


@dataclass(frozen=True)
class Change:
    verb: Verb
    id: str
    kind: str
    name: str
    facts: list[tuple[str, str, str]] = field(default_factory=list)
    """Each with its value before and after."""


@dataclass(frozen=True)
class FileChange:
    name: str
    before: bytes | None
    after: bytes | None

    @property
    def verb(self) -> Verb:
        return "added" if self.before is None else "removed" if self.after is None else "changed"

    @property
    def is_text(self) -> bool:
        return is_text(self.name)

    @cached_property
    def changes(self) -> list[Change]:
        """None are listed for a whole file, or where only the layout or the spelling of the file differs."""
        if self.before is None or self.after is None or not self.is_text:
            return []
        with suppress(InvalidFiles, ValueError, RecursionError):
            if files.kind_of(self.name) in (Kind.PROCESS, Kind.DECISION):
                return list(compared(elements_in(self.name, self.before), elements_in(self.name, self.after)))
            if files.kind_of(self.name) == Kind.FORM:
                return list(compared(fields_in(self.before), fields_in(self.after)))
        return list(changed_lines(text_of(self.before).splitlines(), text_of(self.after).splitlines()))


def is_text(name: str) -> bool:
    return name.lower().endswith(TEXT_SUFFIXES)


def changes_between(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[FileChange]:
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    return [FileChange(name, before.get(name), after.get(name)) for name in names]


def compared(before: Mapping[str, Item], after: Mapping[str, Item]) -> Iterator[Change]:
    for id, new in after.items():
        old = before.get(id, Item("", "", {}))
        pairs = ((name, old.facts.get(name, ""), new.facts.get(name, "")) for name in old.facts | new.facts)
        facts = [(name, was, now) for name, was, now in pairs if was != now]
        if id not in before:
            yield Change("added", id, new.kind, new.name)
        elif facts:
            yield Change("changed", id, new.kind, new.name, facts)
    yield from (Change("removed", id, old.kind, old.name) for id, old in before.items() if id not in after)
    # A table's first hit, and a form's look, depend on the order.
    ordered = {id for id in before.keys() & after.keys() if after[id].kind in ("rule", "field")}
    for was, now in zip((id for id in before if id in ordered), (id for id in after if id in ordered), strict=True):
        if was != now:
            yield Change("changed", now, after[now].kind, after[now].name, [("comes before", "", after[was].name)])
            break


def elements_in(file: str, content: bytes) -> dict[str, Item]:
    items: dict[str, Item] = {}

    def read(tag: Tag, path: str, facts: dict[str, str]) -> None:
        attributes = {etree.QName(name).localname: str(value) for name, value in tag.attrib.items()}
        if key := path and (attributes.pop("key", "") or attributes.pop("target", "") or attributes.pop("name", "")):
            path = f"{path} {key}"
        said = {"": (tag.text or "").strip(), **attributes, "id": "", "exporter": "", "exporterVersion": ""}
        said = {name: value for name, value in said.items() if value and value != DEFAULTS.get(name)}
        said = said or ({} if len(tag) else {"": "present"})
        facts |= {f"{path} {name}".strip(): value for name, value in said.items() if path or name}
        counts: dict[str, int] = {}
        for child in tag.iterchildren(etree.Element):
            kind = kind_of(child)
            number = counts[kind] = counts.get(kind, 0) + 1
            if kind in UNSAID:
                continue
            if kind == "rule":
                cells = " | ".join(cell.findtext("{*}text", "").strip() or "-" for cell in child.iterfind("*[{*}text]"))
                add(child, child.get("id") or f"{tag.get('id')} {number}", kind, f"{number}: {cells}")
            elif (id := child.get("id")) and not kind.endswith(INNER):
                add(child, id, kind, child.get("name") or child.get("label") or id)
            elif kind in ("extensionElements", "text"):
                read(child, path, facts)
            else:
                is_named = {"key", "target", "name"} & set(child.attrib)
                is_numbered = not is_named and (number > 1 or kind.endswith("Entry"))
                read(child, f"{path} {kind} {number if is_numbered else ''}".strip(), facts)

    def add(tag: Tag, id: str, kind: str, name: str) -> None:
        words = re.sub("(?=[A-Z])", " ", kind).lower()
        items[id] = Item(words, name, {"kind": words})
        read(tag, "", items[id].facts)

    add(parse_xml(file, content), "", "file", file)
    return items


def fields_in(content: bytes) -> dict[str, Item]:
    items: dict[str, Item] = {}

    def add(component: Any, place: str) -> None:
        if not isinstance(component, dict):
            raise ValueError("not a form")
        # The editor makes up ids and rows for a form that has none.
        said = {key: value for key, value in component.items() if key not in ("components", "layout", "exporter")}
        facts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in said.items()}
        id = facts.pop("id", "") if place else ""
        name = facts.get("label") or facts.get("key") or facts.get("text") or facts.get("id") or id
        items[f"{facts['key']} in {place.rpartition('/')[0]}" if "key" in facts else id or place] = Item(
            "field" if place else "form", name, facts
        )
        children = component.get("components")
        for number, child in enumerate(children if isinstance(children, list) else []):
            add(child, f"{id or place}/{number}")

    add(json.loads(content), "")
    return items


def changed_lines(before: list[str], after: list[str]) -> Iterator[Change]:
    if max(len(before), len(after)) > LINES_ALIGNED_MAX:
        yield Change("changed", "", "file", f"from {len(before):,} to {len(after):,} lines, too many to compare")
        return
    for what, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if what != "equal":
            for offset, (was, now) in enumerate(zip_longest(before[start:end], after[new_start:new_end])):
                verb: Verb = "added" if was is None else "removed" if now is None else "changed"
                number = (start if now is None else new_start) + offset + 1
                yield Change(verb, "", "line", str(number), [("", was or "", now or "")])
