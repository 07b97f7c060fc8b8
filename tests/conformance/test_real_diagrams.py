import pytest

from bpmn.diagram import read_diagram
from bpmn.engine.commands import Cancel, Start
from bpmn.errors import InvalidFiles
from tests.support.engine import Run, Shelf
from tests.support.programs import shared


@pytest.mark.parametrize(("corpus", "at_least"), [("wild", 70), ("miwg", 70), ("betsy/bpmn_constraints", 100)])
def test_other_peoples_diagrams_start_or_are_refused_by_line(corpus, at_least):
    read = 0
    for path in sorted(shared(f"corpora/{corpus}").rglob("*.bpmn*")):
        shelf = Shelf()
        try:
            shelf.processes = read_diagram(path.name, path.read_bytes()).processes
        except InvalidFiles as refusal:
            assert all(finding.line for finding in refusal.findings), path
            continue
        read += 1
        for version, process in enumerate(shelf.processes):
            for trigger in process.starts:
                run = Run(shelf).do(Start(version, element=trigger.element))
                assert run.ended or run.do(Cancel()).ended, path
    assert read >= at_least
