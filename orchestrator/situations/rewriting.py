"""A rule file with one parameter's value changed, and every other character as it was."""

import codecs
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from msgspec import json
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode

from bpmn.errors import NotFound, Rejection
from bpmn.feel import Value, YearsMonths, to_text, type_name
from bpmn.feel.text import to_literal
from orchestrator.rules.document import Entry, MistakeError, read_document, unknown
from orchestrator.rules.parameters import LENGTH, Parameter, parse_length, read_parameter, read_value
from orchestrator.situations.wording import said

TYPED_MAX = 4000
TEMPORAL = (date, datetime, time, timedelta, YearsMonths)
PLAIN = re.compile(r"-?\w+(\.\w+)?", re.ASCII)
WANTED = {
    "number": "a number, such as 2500 or 0.75",
    "boolean": "true or false",
    "days and time duration": "a length of time, such as 10 days, 6 hours or P1DT12H",
    "years and months duration": "a length in months or years, such as P3M",
    "date": "a date, such as 2024-05-31",
    "list": 'a list of the same kind of items, such as ["NO", "SE"] or [1, 2]',
    "context": "a context with the same members",
}


def with_value(content: bytes, name: str, typed: str) -> bytes:
    """`typed` is what a person would write: 2500, 10 days, some text, or a FEEL constant."""
    root = read_document(content)
    parameter = parameter_in(root, name)
    value, node = value_for(parameter, name, typed), parameter.entry.node
    assert node is not None
    utf_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    encoding = utf_16.get(content[:2], "utf-8")
    text = content.decode(encoding)
    start, end = node.start_mark.index, end_of(node, text)
    # A block list may start in its key's column, where a scalar may not.
    indent = "  " if text.startswith("- ", start) else ""
    changed = (text[:start] + indent + scalar_for(value) + text[end:]).encode(encoding)
    try:
        after = read_document(changed)
        written = parameter_in(after, name)
        if written.value == value and outline(after.node, written.entry.node) == outline(root.node, node):
            return changed
    except MistakeError:
        pass
    raise Rejection(f"{name} is written in a way that cannot be changed alone, as with an anchor; edit the file")


def parameter_in(root: Entry, name: str) -> Parameter:
    section = root.entries().get("parameters")
    entries = section.entries() if section else {}
    if name not in entries:
        raise NotFound(unknown("parameter", name, entries))
    return read_parameter(entries[name])


def value_for(parameter: Parameter, name: str, typed: str) -> Value:
    typed, old = typed.strip(), parameter.value
    if not typed or len(typed) > TYPED_MAX or not typed.isprintable():
        raise Rejection(f"{name} needs a value on one line, of up to {TYPED_MAX:,} printable characters")
    if type(old) is str:
        return typed
    try:
        value = read_value(Entry.holding(name, 0, as_constant(typed, old)))
    except (MistakeError, OverflowError):
        value = None
    if not is_like(value, old):
        raise Rejection(f"{name} must be {WANTED.get(type_name(old), f'a {type_name(old)}')}; found `{typed[:40]}`")
    return value


def as_constant(typed: str, old: Value) -> str:
    if type(old) is timedelta and LENGTH.fullmatch(typed.lower()):
        return typed
    if type(old) is bool:
        return typed.lower()
    return f'@"{typed}"' if type(old) in TEMPORAL and not typed.startswith("@") else typed


def is_like(value: Value, old: Value) -> bool:
    if type_name(value) != type_name(old):
        return False
    if type(old) is dict:
        return value.keys() == old.keys() and all(is_like(value[name], old[name]) for name in old)
    return type(old) is not list or not old or all(any(is_like(item, known) for known in old[:20]) for item in value)


def constant_for(value: Value) -> str:
    """In FEEL."""
    if type(value) is list:
        return f"[{', '.join(map(constant_for, value))}]"
    if type(value) is dict:
        names = {name: name if name.isidentifier() else to_literal(name) for name in value}
        return "{" + ", ".join(f"{names[name]}: {constant_for(member)}" for name, member in value.items()) + "}"
    return f'@"{to_text(value)}"' if type(value) in TEMPORAL else to_literal(value)


def as_typed(value: Value) -> str:
    """What, if typed, would leave it as it is."""
    if type(value) is timedelta and LENGTH.fullmatch(words := said(value)):
        return words
    return constant_for(value) if type(value) in (list, dict) else to_text(value)


def scalar_for(value: Value) -> str:
    """One YAML scalar, whatever the value holds."""
    is_word = type(value) is str and value[0].isalpha() and value not in ("true", "false")
    is_bare = (is_word and parse_length(value) is None) or type(value) in (int, Decimal, bool, timedelta, YearsMonths)
    text = to_text(value) if is_bare else constant_for(value)
    if PLAIN.fullmatch(text):
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.encode(text).decode()


def end_of(node: Node, text: str) -> int:
    """A block's own end lies after the blank lines and comments that follow it."""
    while isinstance(node, CollectionNode) and not node.flow_style and node.value:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def outline(node: Node | None, without: Node | None) -> object:
    if node is None or node is without:
        return None
    if isinstance(node, ScalarNode):
        return node.value
    if isinstance(node, MappingNode):
        return [(outline(key, without), outline(value, without)) for key, value in node.value]
    return tuple(outline(item, without) for item in node.value)
