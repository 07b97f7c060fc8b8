import json
from datetime import UTC, datetime

from tests.support.replays import edited
from tests.support.screening import SHOP, pay
from workers.rig import running_rig


def test_a_replay_reports_as_json_and_leaves_nothing_behind(sqlite, casewright, tmp_path):
    with running_rig() as rig:
        rig.now = datetime(2024, 5, 1, tzinfo=UTC)
        rig.deploy(SHOP)
        run = pay(rig, "p1", "C1", 60)
        pay(rig, "p2", "C2", 70)
    (draft := tmp_path / "screen.bpmn").write_bytes(edited(SHOP, ("&gt; 100", "&gt; 50"))["screen.bpmn"])
    (scratch := tmp_path / "scratch").mkdir()
    casewright.env["TMPDIR"] = str(scratch)

    report = json.loads(
        casewright("replay", draft, "--from", "2024-05-01", "--to", "2024-05-01T01:30Z", "--json").stdout
    )

    [change] = report["changes"]
    assert (change["live"], change["draft"], change["count"]) == ("paid", "held", 1)
    assert change["examples"][0] | {"instance": run.id, "event": "Pay p1", "amount": 60} == change["examples"][0]
    assert (rig.runs("case"), list(scratch.iterdir())) == ([], [])
