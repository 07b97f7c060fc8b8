"""YAML as text with line numbers. Nothing is constructed from it, so a tag runs no code and `no` stays a word."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

# Aliases count each time that they are used, so a small file cannot stand for a huge one.
SIZE_MAX = 200_000
NESTING_MAX = 20
ENTRIES_MAX = 500


class MistakeError(Exception):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    if close := get_close_matches(name[:100], choices, n=1):
        return f"unknown {what} `{name[:100]}`; did you mean `{close[0]}`?"
    hint = f"use one of {', '.join(choices[:20])}" if choices else "none is declared"
    return f"unknown {what} `{name[:100]}`; {hint}"


class Entry:
    """A value, under the name and on the line that the user gave it."""

    def __init__(self, name: str, line: int, node: Node | None) -> None:
        self.name, self.line, self.node = name, line, node

    @classmethod
    def holding(cls, name: str, line: int, text: str) -> "Entry":
        return cls(name, line, ScalarNode("", text))

    def named(self, name: str) -> "Entry":
        return Entry(name, self.line, self.node)

    def mistake(self, message: str) -> MistakeError:
        return MistakeError(self.line, message)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, SequenceNode)

    def text(self) -> str:
        if not isinstance(self.node, ScalarNode):
            raise self.mistake(f"`{self.name}` must be one value; put it in quotes if it starts with [ or {{")
        if not self.node.value.strip() or not " ".join(self.node.value.split()).isprintable():
            raise self.mistake(f"`{self.name}` needs a value, in printable characters")
        return str(self.node.value).strip()

    def choice(self, what: str, known: Collection[str]) -> str:
        if self.text() not in known:
            raise self.mistake(unknown(what, self.text(), known))
        return self.text()

    def choices(self, what: str, known: Collection[str]) -> tuple[str, ...]:
        """One, or a list of them."""
        if not self.items():
            raise self.mistake(f"`{self.name}` needs at least one {what}")
        return tuple(dict.fromkeys(item.choice(what, known) for item in self.items()))

    def items(self) -> list["Entry"]:
        nodes: list[Any] = self.node.value if isinstance(self.node, SequenceNode) else [self.node]
        return [Entry(self.name, line_of(node) if self.is_list else self.line, node) for node in nodes]

    def entries(self) -> dict[str, "Entry"]:
        if self.node is None or self.node.value == "":
            return {}
        if not isinstance(self.node, MappingNode):
            raise self.mistake(f"`{self.name}` must be a mapping, such as {{name: value}}")
        if len(self.node.value) > ENTRIES_MAX:
            raise self.mistake(f"`{self.name}` may have {ENTRIES_MAX} entries; split it")
        entries: dict[str, Entry] = {}
        for key, node in self.node.value:
            name = Entry("a name", line_of(key), key).text()
            if name in entries:
                raise MistakeError(line_of(key), f"`{name}` is already given on line {entries[name].line}; keep one")
            entries[name] = Entry(name, line_of(key), node)
        return entries

    def options(self, required: Collection[str] = (), optional: Collection[str] = ()) -> dict[str, "Entry"]:
        entries, known = self.entries(), [*required, *optional]
        for name, entry in entries.items():
            if name not in known:
                raise entry.mistake(unknown("key", name, known))
        for name in required:
            if name not in entries:
                raise self.mistake(f"`{name}` is missing; add it")
        return entries


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def read_document(content: bytes) -> Entry:
    if len(content) > SIZE_MAX:
        raise MistakeError(None, f"a rule file may have {SIZE_MAX:,} bytes, and this has {len(content):,}; split it")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = NESTING_MAX
    try:
        root = yaml.compose(content)
    except MaxDepthExceededError as error:
        raise too_deep(error.problem_mark.line + 1) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # the last three: escapes and directives
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        reason = problem or str(error).partition("\n")[0]
        raise MistakeError(mark and mark.line + 1, f"this is not valid YAML: {reason}") from None
    if root is not None:
        check_size(root)
    return Entry("the file", 1, root)


def check_size(root: Node) -> None:
    size, pending = 0, [(root, 1)]
    while pending:
        node, depth = pending.pop()
        size += len(node.value) or 1
        if depth > NESTING_MAX:
            raise too_deep(line_of(node))
        if size > SIZE_MAX:
            raise MistakeError(line_of(node), f"its aliases make the file longer than {SIZE_MAX:,} bytes; use fewer")
        if isinstance(node, MappingNode):
            pending.extend((child, depth + 1) for pair in node.value for child in pair)
        elif isinstance(node, SequenceNode):
            pending.extend((child, depth + 1) for child in node.value)


def too_deep(line: int) -> MistakeError:
    return MistakeError(line, f"the file is nested more than {NESTING_MAX} deep; flatten it")
