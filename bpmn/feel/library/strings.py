"""Functions of strings. Patterns run on RE2, whose time is linear in the text."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any
from uuid import uuid4

import re2

from bpmn.errors import Rejection
from bpmn.feel.exchange import from_json, to_json
from bpmn.feel.library.signatures import builtin
from bpmn.feel.limits import fault, spend, spend_on_text, spend_on_value
from bpmn.feel.text import paid, to_text
from bpmn.feel.values import Number, Value, truncated

REFERENCE = re.compile(r"\$(\d)|\\([\\$])")
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|.)")
PATTERN_SPACE = re.compile(r"(\[(?:\\.|[^\]\\])*\]?)|\s+")
MATCH_OPERATIONS = 20
# Finding out that a pattern is too large takes milliseconds.
REFUSAL_OPERATIONS = 50_000


def on_text(declaration: str, implementation: Callable[..., Value]) -> None:
    """Registers a function whose work grows with its first argument."""

    @builtin(declaration)
    def call(text: str, *others: Value) -> Value:
        spend_on_text(len(text))
        return implementation(text, *others)


builtin("string length(string: string)")(len)
on_text("upper case(string: string)", str.upper)
on_text("lower case(string: string)", str.lower)
on_text("trim(string: string)", str.strip)
on_text("is blank(string: string)", lambda text: not text.strip())
on_text("to base64(value: string)", lambda text: b64encode(text.encode()).decode())
on_text("contains(string: string, match: string)", str.__contains__)
on_text("starts with(string: string, match: string)", str.startswith)
on_text("ends with(string: string, match: string)", str.endswith)
on_text("substring before(string: string, match: string)", lambda text, match: text[: max(text.find(match), 0)])
on_text(
    "substring after(string: string, match: string)", lambda text, match: text.partition(match)[2] if match else text
)
on_text("from base64(value: string)", lambda text: b64decode(text, validate=True).decode())


@builtin("uuid()")
def new_uuid() -> str:
    spend(MATCH_OPERATIONS)
    return str(uuid4())


@builtin("to json(value: any)")
def json_text(value: Value) -> str:
    spend_on_value([value])
    return paid(to_json(value))


@builtin("from json(json: string)", "from json(value: string)")
def json_value(text: str) -> Value:
    paid(text)
    try:
        return from_json(text)
    except Rejection as rejection:
        return fault(str(rejection))


@builtin("string(from: any)")
def string(value: Value) -> str | None:
    text = to_text(value)
    spend_on_text(len(text))
    return None if value is None else text


@builtin("substring(string: string, start position: number, length: number|null?)")
def substring(text: str, position: Number, length: Number | None = None) -> str | None:
    spend_on_text(len(text))
    if not truncated(position):
        return None
    rest = text[truncated(position) - 1 if position > 0 else truncated(position) :]
    return rest if length is None else rest[: max(truncated(length), 0)]


@builtin(
    "string join(list: list, delimiter: string|null?)",
    "string join(list: list, delimiter: string|null, prefix: string, suffix: string)",
)
def string_join(items: list[Value], delimiter: str | None = None, prefix: str = "", suffix: str = "") -> str | None:
    spend(len(items))
    parts = [item for item in items if item is not None]
    if any(type(part) is not str for part in parts):
        return None
    spend_on_text(sum(map(len, parts)) + len(parts) * len(delimiter or "") + len(prefix) + len(suffix))
    return prefix + (delimiter or "").join(parts) + suffix


@lru_cache(maxsize=128)
def regex(pattern: str, flags: str = "") -> Any:
    """Raises ValueError for a pattern or flag that RE2 does not have."""
    if not set(flags) <= set("smixq"):
        raise ValueError(f"unknown flags: {flags}")
    if "q" in flags:
        pattern = re2.escape(pattern)
    elif "x" in flags:
        pattern = PATTERN_SPACE.sub(lambda match: match[1] or "", pattern)
    pattern = ESCAPE.sub(lambda escape: rf"\x{{{escape[1]}}}" if escape[1] else escape[0], pattern)
    options = re2.Options()
    options.log_errors, options.max_mem = False, 1 << 20
    try:
        return re2.compile("".join(f"(?{flag})" for flag in flags if flag in "smi") + pattern, options)
    except re2.error:
        spend(REFUSAL_OPERATIONS)
        raise ValueError(f"{pattern!r} is not a pattern that RE2 can run") from None


def prepared(pattern: str, flags: str | None, text: str) -> Any:
    """The compiled pattern, with the worst case of running it over the text paid for."""
    spend(MATCH_OPERATIONS + len(pattern))
    compiled = regex(pattern, flags or "")
    spend(compiled.programsize * (1 + len(text) // 64))
    return compiled


def occurrences(text: str, pattern: str, flags: str | None = None) -> Iterator[Any]:
    for match in prepared(pattern, flags, text).finditer(text):
        # A pattern such as `a*b|a` reads all the rest of the text to settle each match.
        spend(MATCH_OPERATIONS + (len(text) - match.end()) // 512)
        yield match


@builtin("matches(input: string, pattern: string, flags: string|null?)")
def matches(text: str, pattern: str, flags: str | None = None) -> bool:
    return prepared(pattern, flags, text).search(text) is not None


@builtin("extract(string: string, pattern: string)")
def extract(text: str, pattern: str) -> list[str]:
    return [match.group() for match in occurrences(text, pattern)]


@builtin("split(string: string, delimiter: string)")
def split(text: str, delimiter: str) -> list[str]:
    parts, start = [], 0
    for match in occurrences(text, delimiter):
        if match.end() > start and match.start() < len(text):
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


@builtin("replace(input: string, pattern: string, replacement: string, flags: string|null?)")
def replace(text: str, pattern: str, replacement: str, flags: str | None = None) -> str:
    parts, start = [], 0
    for match in occurrences(text, pattern, flags):
        parts += [text[start : match.start()], expand(replacement, [match.group(), *match.groups()])]
        start = match.end()
    spend_on_text(sum(map(len, parts)) + len(text) - start)
    return "".join(parts) + text[start:]


def expand(replacement: str, groups: list[str | None]) -> str:
    def group(reference: re.Match[str]) -> str:
        text = reference[2] or (groups[int(reference[1])] if int(reference[1]) < len(groups) else None) or ""
        spend(1 + len(text))
        return text

    spend(len(replacement))
    return REFERENCE.sub(group, replacement)
