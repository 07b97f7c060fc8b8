"""The models of the DMN Technology Compatibility Kit, and decisions and forms that people have published."""

from collections import Counter

from lxml import etree

from bpmn.dmn import read_decisions
from bpmn.errors import InvalidFiles, Rejection
from bpmn.forms import read_form
from tests.support.programs import shared
from tests.support.tck import agrees, scalar

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"


def value_in(element):
    if (items := element.find("{*}list")) is not None:
        return [value_in(item) for item in items.iterfind("{*}item")]
    if components := element.findall("{*}component"):
        return {component.get("name"): value_in(component) for component in components}
    value = element.find("{*}value")
    if value is None or value.get(f"{XSI}nil") == "true":
        return None
    return scalar(value.get(f"{XSI}type").partition(":")[2], value.text)


def verdicts(sheet):
    root = etree.parse(sheet).getroot()
    model, cases = sheet.parent / root.findtext("{*}modelName"), root.findall("{*}testCase")
    try:
        decisions = {decision.name: decision for decision in read_decisions(model.name, model.read_bytes())}
    except InvalidFiles:
        return ["refused"] * len(cases)
    return ["right" if passes(case, decisions) else f"wrong in {model.name}" for case in cases]


def passes(case, decisions):
    scope = {node.get("name"): value_in(node) for node in case.iterfind("{*}inputNode")}
    return all(
        agrees(decisions[node.get("name")].evaluate(scope).result, value_in(node.find("{*}expected")))
        for node in case.iterfind("{*}resultNode")
    )


def readable(read, pattern):
    count = 0
    for path in shared("corpora/wild").rglob(pattern):
        try:
            read(path.name, path.read_bytes())
        except Rejection:
            continue
        count += 1
    return count


def test_level_2_cases_are_right_but_for_those_that_invoke_a_knowledge_model():
    sheets = shared("corpora/dmn-tck/compliance-level-2").glob("*/*-test-*.xml")

    assert Counter(verdict for sheet in sheets for verdict in verdicts(sheet)) == {"right": 113, "refused": 3}


def test_published_files_are_read_or_refused_by_name():
    assert readable(read_decisions, "*.dmn") >= 25
    assert readable(read_form, "*.form") >= 11
