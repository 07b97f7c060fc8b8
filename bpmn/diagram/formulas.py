"""Expressions and variable mappings, compiled where they are written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from bpmn.diagram import foreign
from bpmn.diagram.model import Assignment, Constant, Formula
from bpmn.diagram.tags import Refusal, Tag
from bpmn.expressions import OPENINGS, JavaCall, compile_condition, compile_names, compile_text
from bpmn.expressions.methods import METHODS
from bpmn.feel import Expression, ExpressionError, Value, to_text
from bpmn.feel.names import Route
from bpmn.scripts import Unavailable, compile_python

JUEL = re.compile(r"[$#]\{")
PYTHON = re.compile("python", re.IGNORECASE)
GETTER_CALL = re.compile(r"(?<![\w.])(?!execution\b|task\b)(\w+)\.((?:get|is)[A-Z]\w*)\(\)")
DATA_OBJECT = re.compile(r"(?:\b\w+:)?getDataObject\(\s*['\"]([^'\"`]+)['\"]\s*\)")
# The XPath that means the same in FEEL: a data object, on its own, negated, or compared with a literal.
SIMPLE_XPATH = re.compile(r"(not\(\s*)?`[^`]+`(\s*(!?=|[<>]=?)\s*('[^'\"\\]*'|[\d.]+|true\(\)|false\(\)))?\s*(?(1)\))")


def unreadable(tag: Tag, source: str, error: ExpressionError) -> Refusal:
    is_bare = not (source.startswith("=") or JUEL.search(source) or tag.file.is_spiff)
    advice = '; write it in FEEL, as in =level = "gold", or as ${...}' if is_bare else ""
    return Refusal(tag, f"cannot read the expression {source[:200]!r}: {error}{advice}")


def _compiled(tag: Tag, compiler: Callable[[str], Expression], source: str) -> Expression:
    try:
        compiled = compiler(source)
    except JavaCall as call:
        return foreign.answer(tag, source, foreign.java_job(tag, source, call))
    except Unavailable as error:
        return foreign.answer(tag, source, foreign.script_job(tag, "python", source, why=str(error)))
    except ExpressionError as error:
        raise unreadable(tag, source, error) from None
    if JUEL.search(source):
        note_juel(tag, source)
    return compiled


def note_juel(tag: Tag, source: str) -> None:
    tag.file.asks_execution |= "execution" in source or "task" in source
    for name, method in GETTER_CALL.findall(source):
        if (method, 0) not in METHODS:
            tag.warn(f"{name}.{method}() reads the variable {name}; if that is a Java bean, have a worker set it first")


def text(tag: Tag, source: str) -> Formula:
    """`=feel`, `${juel}`, or else the text itself."""
    return _compiled(tag, compile_text, source) if source.startswith("=") or JUEL.search(source) else Constant(source)


def attribute(tag: Tag | None, *names: str) -> Formula | None:
    source = tag.get(*names) if tag else None
    return text(tag, source) if tag and source else None


def expression(tag: Tag, source: str) -> Expression:
    """As `text`, but bare text is FEEL."""
    return _compiled(tag, compile_condition, source)


def python(tag: Tag, source: str) -> Expression:
    tag.file.asks_execution = True
    return _compiled(tag, compile_python, source)


def names(tag: Tag, source: str) -> Formula:
    """Names with commas between them. In Camunda 7, each may be an expression that gives several."""
    is_juel = JUEL.search(source) and not source.startswith("=")
    return _compiled(tag, compile_names, source) if is_juel else text(tag, source)


def variable(name: str) -> Expression:
    return Expression(name, lambda frame: frame[0].get(name), [((name,), False)], metered=False)


def combination(parts: Sequence[Formula], combine: Callable[[list[Value]], Value]) -> Expression:
    expressions = [part for part in parts if isinstance(part, Expression)]
    reads: list[tuple[Route, bool]] = [((name,), False) for part in expressions for name in part.names]
    reads += [(route, True) for part in expressions for route in part.needed]
    source = ", ".join(part.text for part in expressions)[:200]
    return Expression(source, lambda frame: combine([part(frame[0]) for part in parts]), reads, metered=False)


def content(tag: Tag | None) -> Expression | None:
    """The expression that an element holds, and that is worked out again and again, with no wait for a worker."""
    if tag is None:
        return None
    with foreign.asking(tag, None):
        return held(tag)


def held(tag: Tag, label: str = "") -> Expression | None:
    """The expression that an element holds, in the language that it names."""
    source, language = tag.text, tag.get("language", "scriptFormat") or ""
    if tag.get("resource", "camunda:resource"):
        return foreign.answer(tag, source, foreign.script_job(tag, language, source, label))
    if not source:
        return None
    if SIMPLE_XPATH.fullmatch(translated := DATA_OBJECT.sub(r"`\1`", source)) and translated != source:
        return expression(tag, re.sub(r"(true|false)\(\)", r"\1", translated).replace("'", '"'))
    # Modellers leave XPath, the schema's default, on expressions that are in the engine's own language.
    if not language or "xpath" in language.lower():
        if source.startswith(("=", *OPENINGS)) or (JUEL.search(source) and not tag.file.is_spiff):
            return _compiled(tag, compile_text, source)
        language = language or ("python" if tag.file.is_spiff else "feel")
    if re.search("feel|juel", language, re.IGNORECASE):
        return _compiled(
            tag, compile_text if "juel" in language.lower() and JUEL.search(source) else compile_condition, source
        )
    if PYTHON.search(language) and (tag.file.is_spiff or _is_one_expression(source)):
        compiled = python(tag, source)
        # SpiffArena puts a condition after Python's `if`, so an empty list is false.
        is_condition = tag.file.is_spiff and "condition" in tag.kind.lower()
        return combination([compiled], all) if is_condition else compiled
    return foreign.answer(tag, source, foreign.script_job(tag, language, source, label))


def _is_one_expression(source: str) -> bool:
    try:
        compile_python(source)
    except ExpressionError:
        return False
    return True


def mappings(tag: Tag, direction: str, place: foreign.Asking) -> tuple[Assignment, ...]:
    """An element's "input" or "output" mappings."""
    found: list[Assignment] = []
    for part in tag.all("zeebe:ioMapping", f"zeebe:{direction}"):
        found.append(Assignment(tuple(part.need("target").split(".")), text(part, part.get("source") or "")))
    for part in tag.all("camunda:inputOutput", f"camunda:{direction}Parameter"):
        with foreign.asking(tag, replace(place, earlier=found)):
            found.append(Assignment((part.need("name"),), _parameter(part, part.need("name")), hides=False))
    return tuple(found)


def fields(tag: Tag) -> tuple[Assignment, ...]:
    """What would be injected into a Java class, as inputs of the job that stands for it."""
    found = []
    for field in tag.all("camunda:field"):
        body = field.one("camunda:string") or field.one("camunda:expression")
        source = body.text if body else field.get("stringValue", "expression") or ""
        found.append(Assignment((field.need("name"),), template(field, source), hides=False))
    return tuple(found)


def template(tag: Tag, source: str) -> Formula:
    """Camunda 7's text, in which a leading `=` is only a character."""
    if not JUEL.search(source):
        return Constant(source)
    return text(tag, "${'='}" + source[1:] if source.startswith("=") else source)


def _parameter(tag: Tag, name: str) -> Formula:
    if not tag.children:
        return template(tag, tag.text) if tag.text else Constant(None)
    return _structure(tag.children[0], name)


def _structure(tag: Tag, name: str) -> Formula:
    tag.was_read = True
    match tag.kind:
        case "camunda:value":
            return _parameter(tag, name)
        case "camunda:list":
            return combination([_structure(child, name) for child in tag.children], list)
        case "camunda:map":
            entries = tag.all("camunda:entry")
            parts = [part for each in entries for part in (template(each, each.need("key")), _parameter(each, name))]
            return combination(parts, lambda values: dict(zip(map(_key, values[::2]), values[1::2], strict=True)))
        case "camunda:script":
            is_juel = "juel" in tag.need("scriptFormat").lower() and tag.text
            return template(tag, tag.text) if is_juel else held(tag, name) or Constant(None)
    raise Refusal(tag, f"{tag.kind} is not supported in a parameter")


def _key(value: Value) -> str:
    if value is None:
        raise ExpressionError("the key of a map's entry must be a text, but is null")
    return to_text(value)
