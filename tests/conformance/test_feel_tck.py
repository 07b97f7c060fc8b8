"""The FEEL expressions of the DMN Technology Compatibility Kit."""

import json
from datetime import UTC, datetime

from bpmn.feel import NOW, ExpressionError, compile_expression
from tests.support.programs import shared
from tests.support.tck import agrees, scalar

PASSES_MIN = 3060


def value_of(typed):
    if typed is None:
        return None
    if typed["t"] == "list":
        return [value_of(item) for item in typed["v"]]
    if typed["t"] == "context":
        return {key: value_of(item) for key, item in typed["v"].items()}
    return scalar(typed["t"], typed["v"])


def failures(cases):
    """A refusal is right only where the kit expects an error."""
    for case in cases:
        inputs = {name: value_of(typed) for name, typed in case["inputs"].items()}
        try:
            found = compile_expression(case["expr"], inputs)(inputs | {NOW: datetime(2030, 1, 1, tzinfo=UTC)})
        except ExpressionError as error:
            if not case["errorResult"]:
                yield case, error
        else:
            if not agrees(found, value_of(case["expected"])):
                yield case, found


def test_nearly_all_of_the_kits_expressions_give_its_results():
    cases = json.loads(shared("corpora/dmn-tck/feel-expressions.json").read_text())

    failed = [(case["expr"], found) for case, found in failures(cases)]

    assert len(cases) - len(failed) >= PASSES_MIN, failed
