from orchestrator.processes import SetVariables
from orchestrator.processes.models import Instance
from orchestrator.reports import following
from tests.support.diagrams import process
from tests.support.instances import deploy
from webapp.engine_rest import instances
from webapp.engine_rest.filters import Comparison

READ = instances.BY_VARIABLES["variables"]


def candidates(name, operator, value):
    rows = READ.narrowed(Instance.objects.order_by("id"), [Comparison(name, operator, value)])
    return "".join(rows.values_list("business_key", flat=True))


def test_a_variable_filter_reads_only_the_snapshots_that_can_match_and_never_misses_a_change(rig, monkeypatch):
    deploy(rig, process("loan").user_task("check").end("done"))
    runs = [rig.start("loan", key, amount=amount) for key, amount in zip("abc", (1, 2**60 + 1, "x"), strict=True)]

    assert (candidates("amount", "eq", "x"), candidates("amount", "gt", 2**60)) == ("c", "b")
    assert (candidates("amount", "like", "x%"), candidates("amount", "neq", "x")) == ("c", "abc")

    monkeypatch.setattr(following, "ROUNDS_FOR_A_READER", 0)
    rig.do(SetVariables(runs[0].id, {"amount": "x"}))
    assert candidates("amount", "eq", "x") == "abc"
