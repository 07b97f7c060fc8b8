import json
import re
from collections import Counter

import pytest

from bpmn.analysis import check_diagram
from bpmn.diagram import read_diagram
from bpmn.errors import InvalidFiles
from orchestrator.solutions import find_solution, lint
from tests.conformance.test_betsy import rewritten
from tests.support.programs import ROOT, shared
from tests.support.traces import read_cases


def passes(read, *arguments):
    try:
        read(*arguments)
    except InvalidFiles:
        return False
    return True


def newly_refused(diagrams):
    return [name for name, xml in diagrams if passes(read_diagram, name, xml) and not passes(check_diagram, name, xml)]


def test_each_invalid_model_is_refused_or_its_constraint_is_listed_as_unenforced():
    folder = shared("corpora/betsy")
    paths = [folder / name for name in json.loads((folder / "expectations.json").read_text())["must_reject"]]

    accepted = Counter(path.parent.name for path in paths if passes(lint, find_solution(str(path))))

    manual = (
        (ROOT / "docs/reference/processes/checks.md").read_text().partition("## Constraints that are not enforced")[2]
    )
    rows = re.findall(r"^\| ([^|]+) \| (\d+) \|", manual, re.MULTILINE)
    listed = [([f"EXT{each}" if each.isdigit() else each for each in ids.split(", ")], int(n)) for ids, n in rows]
    assert sorted(each for ids, _ in listed for each in ids) == sorted(accepted)
    assert [(ids, sum(accepted[each] for each in ids)) for ids, _ in listed] == listed
    assert f"refuses {len(paths) - accepted.total()} of its {len(paths)}" in manual


def test_the_check_refuses_none_of_the_execution_cases():
    folder = shared("corpora/betsy")
    tests = json.loads((folder / "expectations.json").read_text())["tests"]

    assert newly_refused((test["file"], rewritten(folder / test["file"])) for test in tests) == []


@pytest.mark.parametrize("file", ["camunda-tests", "generated"])
def test_the_check_refuses_no_diagram_that_camunda_ran(file):
    cases = read_cases(shared(f"traces/{file}.jsonl.gz"))

    assert newly_refused((case["name"], xml.encode()) for case in cases for xml in case["resources"].values()) == []


def test_of_other_tools_diagrams_only_one_with_words_for_conditions_is_refused():
    paths = [*shared("corpora/wild").rglob("*.bpmn*"), *shared("corpora/miwg").rglob("*.bpmn*")]

    refused = newly_refused((f"{path.parent.name}/{path.name}", path.read_bytes()) for path in paths)

    assert refused == ["ARIS 10.2025.07/C.8.1-export.bpmn"]


def test_real_diagrams_raise_no_alarm_about_variables_or_joins():
    checked, alarms = 0, []
    for path in shared("corpora/wild").rglob("*.bpmn*"):
        warnings = lint(find_solution(str(path)))
        checked += 1
        alarms += [each for each in warnings if re.search("never set|did you mean|for ever", each.message)]

    assert (checked, alarms) == (154, [])
