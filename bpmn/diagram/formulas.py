"""Expressions and variable mappings, compiled where they are written."""

import re
from collections.abc import Callable

from bpmn.diagram.model import Assignment, Constant, Formula
from bpmn.diagram.tags import Refusal, Tag
from bpmn.expressions import compile_condition, compile_names, compile_text
from bpmn.feel import Expression, ExpressionError, Value, to_text

JUEL = re.compile(r"[$#]\{")


def _compiled(tag: Tag, compiler: Callable[[str], Expression], source: str) -> Expression:
    try:
        return compiler(source)
    except ExpressionError as error:
        raise Refusal(tag, f"cannot read the expression {source[:200]!r}: {error}") from None


def text(tag: Tag, source: str) -> Formula:
    """`=feel`, `${juel}`, or else the text itself."""
    return _compiled(tag, compile_text, source) if source.startswith("=") or JUEL.search(source) else Constant(source)


def attribute(tag: Tag | None, *names: str) -> Formula | None:
    source = tag.get(*names) if tag else None
    return text(tag, source) if tag and source else None


def expression(tag: Tag, source: str) -> Expression:
    """As `text`, but bare text is FEEL."""
    return _compiled(tag, compile_condition, source)


def names(tag: Tag, source: str) -> Formula:
    """Names with commas between them. In Camunda 7, each may be an expression that gives several."""
    is_juel = JUEL.search(source) and not source.startswith("=")
    return _compiled(tag, compile_names, source) if is_juel else text(tag, source)


def script(tag: Tag, language: str, source: str) -> Formula:
    check_language(tag, language)
    return template(tag, source) if "juel" in language.lower() else expression(tag, source)


def variable(name: str) -> Formula:
    return lambda scope: scope.get(name)


def content(tag: Tag | None) -> Expression | None:
    """The expression that an element holds, such as a condition."""
    if tag is None or not tag.text:
        return None
    language = tag.get("language", "scriptFormat") or ("python" if "spiffworkflow:" in tag.file.dialects else "feel")
    # Modellers leave XPath, the schema's default, on expressions that are in the engine's own language.
    is_marked = tag.text.startswith(("=", "${", "#{")) and (not tag.get("language") or "xpath" in language.lower())
    if not is_marked:
        check_language(tag, language)
    return expression(tag, tag.text)


def check_language(tag: Tag, language: str) -> None:
    if not re.search("feel|juel", language, re.IGNORECASE):
        raise Refusal(tag, f"{language} is not supported; write this in FEEL or as ${{...}}")


def mappings(tag: Tag, direction: str) -> tuple[Assignment, ...]:
    """An element's "input" or "output" mappings."""
    return (
        *(
            Assignment(tuple(mapping.need("target").split(".")), text(mapping, mapping.get("source") or ""))
            for mapping in tag.all("zeebe:ioMapping", f"zeebe:{direction}")
        ),
        *(
            Assignment((parameter.need("name"),), _parameter(parameter), hides=False)
            for parameter in tag.all("camunda:inputOutput", f"camunda:{direction}Parameter")
        ),
    )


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


def _parameter(tag: Tag) -> Formula:
    if not tag.children:
        return template(tag, tag.text) if tag.text else Constant(None)
    return _structure(tag.children[0])


def _structure(tag: Tag) -> Formula:
    tag.was_read = True
    match tag.kind:
        case "camunda:value":
            return _parameter(tag)
        case "camunda:list":
            items = [_structure(child) for child in tag.children]
            return lambda scope: [item(scope) for item in items]
        case "camunda:map":
            entries = [(template(entry, entry.need("key")), _parameter(entry)) for entry in tag.all("camunda:entry")]
            return lambda scope: {_key(key(scope)): entry(scope) for key, entry in entries}
        case "camunda:script":
            return script(tag, tag.need("scriptFormat"), tag.text)
    raise Refusal(tag, f"{tag.kind} is not supported in a parameter")


def _key(value: Value) -> str:
    if value is None:
        raise ExpressionError("the key of a map's entry must be a text, but is null")
    return to_text(value)
