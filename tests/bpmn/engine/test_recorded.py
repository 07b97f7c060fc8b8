"""What was recorded earlier must still hold: states from Camunda, and snapshots from our own releases."""

import json
from pathlib import Path

import pytest

from bpmn.engine import effects as fx
from bpmn.engine import step, variables
from bpmn.engine.commands import Complete, SetVariables
from bpmn.errors import NotFound, Rejection
from bpmn.feel import to_json
from tests.support.engine import MONDAY, Shelf
from tests.support.traces import read_cases, replay

HERE = Path(__file__).parent
SNAPSHOTS = [
    json.loads(line) for file in sorted(HERE.glob("snapshots-*.jsonl")) for line in file.read_text().splitlines()
]


@pytest.mark.parametrize("case", read_cases(HERE / "traces-sample.jsonl.gz"), ids=lambda case: case["name"])
def test_a_case_recorded_from_camunda_gives_the_same_states(case):
    replay(case)


def finish(xml, snapshot, waits):
    """Complete work before events, by element name. Nothing here depends on the numbers of new tokens."""
    shelf, waits, left = Shelf(xml.encode()), {token: (kind, element) for token, kind, element in waits}, []
    for _ in range(1000):
        token = min(
            waits, key=lambda token: (waits[token][0] not in ("JobCreated", "TaskCreated"), waits[token][1]), default=0
        )
        result = step(snapshot, Complete(token) if token else SetVariables({"alarm": True}), MONDAY, shelf)
        snapshot = result.snapshot
        for effect in result.effects:
            if isinstance(effect, fx.Wait):
                waits[effect.token] = type(effect).__name__, effect.element
            elif isinstance(effect, fx.WaitEnded):
                del waits[effect.token]
            elif isinstance(effect, fx.ElementLeft) and not effect.cancelled:
                left.append(effect.element)
            elif isinstance(effect, fx.ProcessEnded) and effect.call == 0:
                return {
                    "left": sorted(left),
                    "variables": json.loads(to_json(variables(snapshot))),
                    "waits": len(waits),
                }
    raise NotFound("the instance does not end")


@pytest.mark.parametrize("saved", SNAPSHOTS, ids=lambda saved: saved["name"])
def test_an_instance_saved_by_an_earlier_release_finishes_as_it_did_then(saved):
    """Never regenerate these files: add one when the format or the notes gain something."""
    assert finish(saved["xml"], saved["snapshot"], saved["waits"]) == saved["end"]


def test_a_snapshot_from_a_later_format_is_refused():
    with pytest.raises(Rejection, match="format 2"):
        step("[2,0,[],[]]", Complete(1), MONDAY, Shelf())
