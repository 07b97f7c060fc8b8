"""Named thresholds, which an analyst can change without reading the rules."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from bpmn.feel import ExpressionError, Value, compile_expression, parse_duration
from orchestrator.rules.document import Entry
from orchestrator.rules.fields import NUMBER

LENGTH = re.compile(r"(\d{1,8}) *(week|day|hour|minute|second)s?", re.ASCII)
NEARLY_A_NUMBER = re.compile(r"[-+]?\d+(\.\d{3})*([,_]\d+)+(\.\d+)?|[-+]?\d+([.,]\d+)? ?%", re.ASCII)


@dataclass(frozen=True)
class Parameter:
    value: Value
    entry: Entry
    """Where the value is written."""
    label: str
    description: str = ""


def read_parameter(entry: Entry) -> Parameter:
    parts = entry.options(["value"], ["label", "description"]) if entry.is_mapping else {"value": entry}
    label = parts["label"].text() if "label" in parts else entry.name
    return Parameter(read_value(parts["value"]), parts["value"], label, description_in(parts))


def read_value(entry: Entry) -> Value:
    """A number, true or false, a length such as P10D, or else a FEEL constant. A bare word is text."""
    if entry.is_list:
        return [read_value(item) for item in entry.items()]
    if entry.is_mapping:
        return {name: read_value(member) for name, member in entry.entries().items()}
    text = entry.text()
    if (length := parse_length(text)) is not None:
        return length
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if NEARLY_A_NUMBER.fullmatch(text):
        # As text it would be neither above nor below any number, and a rule would never fire.
        advice = f"write a number as in 1234.5 or 0.05, and text as '\"{text[:40]}\"'"
        raise entry.mistake(f"`{entry.name}` is {text[:40]}, which is not a plain number; {advice}")
    if not (NUMBER.fullmatch(text) or text[0] in '"@[{'):
        return text
    try:
        expression = compile_expression(text.removeprefix("+"))
        if not expression.names:
            return expression({})
    except ExpressionError as error:
        raise entry.mistake(f"{entry.name}: {error}") from None
    raise entry.mistake(f"a parameter is a constant, but this reads `{min(expression.names)}`; put text in quotes")


def parse_length(text: str) -> Value:
    """`P20D`, or `20 days`. None for anything else."""
    if words := LENGTH.fullmatch(text.lower()):
        return timedelta(**{f"{words[2]}s": int(words[1])})
    return parse_duration(text)


def resolved(entry: Entry, parameters: Mapping[str, Parameter]) -> Entry:
    """A length or a count may be given by a parameter's name."""
    return parameters[entry.text()].entry.named(entry.name) if entry.text() in parameters else entry


def description_in(options: dict[str, Entry]) -> str:
    return " ".join(options["description"].text().split()) if "description" in options else ""
