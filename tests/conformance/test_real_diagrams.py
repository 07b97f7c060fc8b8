import re
from contextlib import suppress

import pytest
from django.db import transaction
from lxml import etree

from bpmn.diagram import read_diagram
from bpmn.errors import InvalidFiles
from tests.support.programs import shared
from tests.support.walking import walks
from workers.rig import running_rig

REMEDY = re.compile(r"; (add|write|set|remove|use|give|keep|fill)|must be|not valid JSON")


def diagrams(corpus):
    return sorted(shared(f"corpora/{corpus}").rglob("*.bpmn*"))


@pytest.mark.parametrize("dialect", ["camunda7", "camunda8", "flowable", "spiff"])
def test_every_wild_diagram_deploys(dialect, sqlite):
    for path in diagrams(f"wild/{dialect}"):
        # Each on its own, as several start on the same message.
        with transaction.atomic(), running_rig() as rig:
            rig.deploy({path.name: path.read_bytes()})
            transaction.set_rollback(True)


@pytest.mark.parametrize(
    ("corpus", "at_least", "share_reached"),
    [("wild", 154, 0.98), ("miwg", 90, 0.98), ("betsy/bpmn_constraints", 100, 0.95)],
)
def test_a_walk_with_stand_ins_goes_deep_and_meets_no_error_of_ours(corpus, at_least, share_reached):
    read = drawn = reached = processes = ended = 0
    for path in diagrams(corpus):
        with suppress(InvalidFiles):
            for elements, entered, finished in walks(path.name, path.read_bytes(), seeds=5):
                drawn, reached = drawn + len(elements), reached + len(entered)
                processes, ended = processes + 1, ended + finished
            read += 1
    print(f"{corpus}: {read} files, {reached} of {drawn} elements entered, {ended} of {processes} processes ended")
    assert read >= at_least
    assert reached >= share_reached * drawn


def test_every_interchange_diagram_is_read_or_told_what_to_add():
    for path in diagrams("miwg"):
        try:
            etree.fromstring(path.read_bytes())
            diagram = read_diagram(path.name, path.read_bytes())
        except etree.XMLSyntaxError:
            continue
        except InvalidFiles as refusal:
            for finding in refusal.findings:
                assert finding.line and finding.element and REMEDY.search(finding.message), (path, finding)
        else:
            assert diagram.processes or any("isExecutable" in each.message for each in diagram.warnings), path
