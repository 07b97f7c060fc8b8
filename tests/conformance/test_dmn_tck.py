"""The models of the DMN Technology Compatibility Kit, and decisions and forms that people have published."""

from datetime import UTC, datetime

from lxml import etree

from bpmn.dmn import DmnFiles, read_decisions
from bpmn.errors import Rejection
from bpmn.feel import NOW, ExpressionError, to_text
from bpmn.forms import read_form
from tests.support.programs import shared
from tests.support.tck import agrees, scalar

PASSES_MIN = 3294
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


def verdicts(level):
    """For each case, its name and what went wrong, if anything."""
    for sheet in sorted(shared(f"corpora/dmn-tck/compliance-level-{level}").glob("*/*-test-*.xml")):
        root = etree.parse(sheet).getroot()
        files = DmnFiles({path.name: path.read_bytes() for path in sheet.parent.glob("*.dmn")})
        nodes = {
            node.name: node for node in files.read(root.findtext("{*}modelName")).nodes.values() if node.kind != "input"
        }
        for case in root.iterfind("{*}testCase"):
            faults = (fault_in(case, result, nodes) for result in case.iterfind("{*}resultNode"))
            yield f"{sheet.parent.name} {case.get('id')}", next(filter(None, faults), None)


def fault_in(case, result, nodes):
    """An error is right only where the kit expects one."""
    scope = {node.get("name"): value_in(node) for node in case.iterfind("{*}inputNode")} | {NOW: datetime.now(UTC)}
    name, service = result.get("name"), case.get("invocableName")
    try:
        outcome = nodes[service or name].evaluate(scope, faults=[])
    except ExpressionError as error:
        return None if result.get("errorResult") == "true" else str(error)
    found = outcome.rows[0][name] if service else outcome.result
    return None if agrees(found, value_in(result.find("{*}expected"))) else f"{name} gave {to_text(found)}"


def test_every_level_2_case_is_right():
    found = list(verdicts(2))

    assert (len(found), [case for case in found if case[1]]) == (116, [])


def test_nearly_all_cases_are_right_through_whole_models(capsys):
    found = [*verdicts(2), *verdicts(3)]
    failed = [case for case in found if case[1]]

    with capsys.disabled():
        print(f"\nDMN TCK: {len(found) - len(failed)} of {len(found)}")
    assert len(found) == 3391
    assert len(found) - len(failed) >= PASSES_MIN, failed


def refused(read, pattern):
    for path in shared("corpora/wild").rglob(pattern):
        try:
            read(path.name, path.read_bytes())
        except Rejection:
            yield path.name


def test_published_decisions_are_read_unless_they_need_a_java_plugin():
    assert sorted(refused(read_decisions, "*.dmn")) == ["Example.dmn", "determineBeverages.dmn"]


def test_published_forms_are_read():
    assert len(list(shared("corpora/wild").rglob("*.form"))) - len(list(refused(read_form, "*.form"))) >= 11
