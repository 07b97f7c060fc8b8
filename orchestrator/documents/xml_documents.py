"""From XML to the same fields that JSON would give, guided by what the types declare."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import IO, Any

from bpmn.errors import TooLarge
from orchestrator.documents.xml_elements import Element, InvalidXml, elements, parse
from orchestrator.rules import EventType, Field
from orchestrator.rules.event_types import READABLE_ENVELOPE
from orchestrator.tables import records

NAMES_MAX = 10_000
# What is in these belongs to the document itself.
GROUPS = ("header", "head", "body")
ANY, TEXT = Field("any"), Field("string")
# Tags or places, of which one text may hold several.
WORDS = Field("list")
# An element's own text goes to the first member.
MARK_FIELDS = {
    "phase": TEXT,
    "corrects": TEXT,
    "anomalies": Field("list", item=Field("context", members=(("message", TEXT), ("field", TEXT)))),
    "trail": Field("list", item=Field("context", members=(("note", TEXT), ("field", TEXT)))),
    "sources": ANY,
}
DATE_WITH_ZONE = re.compile(r"(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)")

name_key = lru_cache(maxsize=4096)(records.name_key)
Opener = Callable[[], IO[bytes]]


class XmlDocuments:
    """Each with its line. It reads the content once to find them, and once each time that it is gone through."""

    def __init__(
        self, opened: Opener, types: Mapping[str, EventType], encoding: str | None = None, mapped: Collection[str] = ()
    ) -> None:
        """`mapped` has the names that stand for fields without being theirs."""
        self.opened, self.encoding = opened, encoding
        self.types = {name_key(name): known for name, known in types.items()}
        self.fields = {key: fields_of(known) for key, known in self.types.items()}
        members, around = self.survey()
        self.names = self.find_names(members, around, mapped)
        # The root is the document, and not a wrapper that happens to hold only one.
        self.is_one = next(iter(members)) in self.names

    def find_names(
        self, members: dict[str, set[str]], around: set[str], mapped: Collection[str]
    ) -> dict[str, str | None]:
        """The elements that are documents, each with its type if it has to be told one."""
        if typed := {name for name, held in members.items() if held and name_key(name) in self.types}:
            # One that is misspelled must be refused, and not passed over as a part of the envelope.
            return dict.fromkeys(typed | {n for n in members if n not in around and self.likeness(members[n]) > 1})
        best = max(members, key=lambda name: self.likeness(members[name], mapped))
        if not self.likeness(members[best], mapped):
            expected = ", ".join(f"<{known.name}>" for known in list(self.types.values())[:10])
            raise InvalidXml(f"the XML holds no element that is named like a type or has its fields: {expected}")
        return {best: next(iter(self.types.values())).name if len(self.types) == 1 else None}

    def likeness(self, members: set[str], mapped: Collection[str] = ()) -> int:
        given = members & set(map(name_key, mapped))
        return len(given) + max((len(members & set(map(name_key, t.fields))) for t in self.types.values()), default=0)

    def survey(self) -> tuple[dict[str, set[str]], set[str]]:
        """By an element's name, those of its attributes and children. Then the elements around typed ones."""
        members: dict[str, set[str]] = defaultdict(set)
        around: set[str] = set()
        path: list[str] = []
        seen: set[str] = set()

        def on_start(element: Element) -> None:
            seen.update((element.name, *element.attributes))
            if len(seen) > NAMES_MAX:
                raise TooLarge(f"the XML has more than {NAMES_MAX:,} different names")
            if path:
                members[path[-1]].add(name_key(element.name))
            # A field may be named like a type, but holds only text.
            if element.attributes and name_key(element.name) in self.types:
                around.update(path)
            if path and name_key(path[-1]) in self.types:
                around.update(path[:-1])
            path.append(path[-1] if path and name_key(element.name) in GROUPS else element.name)
            members[path[-1]].update(map(name_key, element.attributes))

        def on_end() -> None:
            path.pop()

        with self.opened() as file:
            for _ in parse(file, self.encoding, on_start, on_end):
                pass
        return members, around

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with self.opened() as file:
            for element in elements(file, self.encoding, self.names):
                yield element.line, self.document(element)

    def document(self, element: Element) -> dict[str, Any]:
        parts = ungrouped(element, self.fields.get(name_key(element.name), {}))
        said = next((part.text for part in parts if name_key(part.name) == "type"), "")
        name = next(
            (n for n in (element.name, said, self.names[element.name]) if n and name_key(n) in self.types), None
        )
        fields = members_of(parts, self.fields[name_key(name)] if name else READABLE_ENVELOPE)
        type_name = self.types[name_key(name)].name if name else said or element.name
        if said and name_key(said) != name_key(type_name):
            fields["type_given"] = fields["type"]
        return fields | {"type": type_name}


def fields_of(known: EventType) -> dict[str, Field]:
    marks = {name: field for name, field in MARK_FIELDS.items() if known.heading and name in known.heading.marks}
    words = {name: WORDS for name in known.word_lists if known.fields.get(name) in (WORDS, Field("list", False))}
    return READABLE_ENVELOPE | known.fields | words | marks


def parts_of(element: Element) -> list[Element]:
    """An attribute counts as a child that holds its text."""
    attributes = [Element(name, {}, element.line, content=[text]) for name, text in element.attributes.items()]
    return attributes + element.children


def ungrouped(element: Element, declared: Mapping[str, Field]) -> list[Element]:
    groups = set(GROUPS) - declared.keys()
    parts = []
    for part in parts_of(element):
        parts += parts_of(part) if name_key(part.name) in groups and not part.text else [part]
    return parts


def members_of(parts: list[Element], declared: Mapping[str, Field]) -> dict[str, Any]:
    """Names match whatever their letter case, hyphens and underscores, and a list's also in the singular."""
    names = {name_key(singular(name)): name for name, field in declared.items() if field.kind == "list"}
    names |= {name_key(name): name for name in declared}
    found: dict[str, list[Element]] = defaultdict(list)
    for part in parts:
        found[part.name if part.name in declared else names.get(name_key(part.name), part.name)].append(part)
    members: dict[str, Any] = {}
    for name, same in found.items():
        field = declared.get(name, ANY)
        if field is WORDS and len(same) == 1 and name_key(same[0].name) == name_key(name) and same[0].text:
            members[name] = same[0].text
        elif field.kind == "list":
            members[name] = items_of(name, same, field.item or ANY)
        elif len(same) > 1:
            members[name] = [value_of(each, field) for each in same]
        else:
            members[name] = value_of(same[0], field)
            if is_single(field):
                members |= {
                    key: text for of, text in same[0].attributes.items() if (key := f"{name}_{of}") not in found
                }
    return members


def items_of(name: str, same: list[Element], item: Field) -> list[Any] | None:
    """They are repeated in place, or stand in one element that has the list's name."""
    first, inner = same[0], {name_key(child.name) for child in same[0].children}
    if len(same) == 1 and name_key(first.name) == name_key(name) and not first.text:
        if first.is_nil:
            return None
        is_item = inner & {name_key(member) for member, _ in item.members} or len(inner) > 1
        if not is_item and (inner or not first.attributes or not item.members):
            same = first.children
    return [value_of(each, item) for each in same]


def value_of(element: Element, field: Field) -> Any:
    if element.is_nil:
        return None
    if is_single(field) and not (element.children and not element.text):
        text = element.all_text().strip()
        dated = DATE_WITH_ZONE.fullmatch(text) if field.kind == "date" else None
        return dated[1] if dated else text or None
    if not element.attributes and not element.children and not (field.members and element.text):
        return element.text or None
    if field.kind == "list":
        return [value_of(child, field.item or ANY) for child in element.children]
    members = members_of(parts_of(element), dict(field.members))
    if element.text:
        lacking = (name for name, _ in field.members if name not in members)
        members[next(lacking, "text" if "text" not in members else "text_content")] = element.text
    return members


def is_single(field: Field) -> bool:
    return field.kind not in ("list", "context", "point", "any")


def singular(name: str) -> str:
    return f"{name[:-3]}y" if name.endswith("ies") else name.removesuffix("s")
