from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from bpmn.errors import Rejection
from orchestrator.processes import SetVariables, listing
from orchestrator.reports import cycles, figures, finding, sieves
from orchestrator.reports.conditions import parse_condition
from orchestrator.reports.following import catch_up
from orchestrator.reports.periods import Period
from tests.support.diagrams import process
from tests.support.instances import deploy

LOAN = process("loan").user_task("check").user_task("sign").end("done")


@pytest.fixture(params=[{}, {"FEW": 2}, {"FEW": 0}], ids=["from the finest", "intersecting", "walking"])
def loans(rig, request, monkeypatch):
    for name, value in request.param.items():
        monkeypatch.setattr(sieves, name, value)
    searchable = '<extensionElements><zeebe:properties><zeebe:property name="casewright:search" value="by.city"/>'
    xml = LOAN.xml().replace(b"<startEvent", f"{searchable}</zeebe:properties></extensionElements><startEvent".encode())
    rig.deploy({"loan.bpmn": xml})
    runs = {
        "a": rig.start("loan", "a", amount=100, country="SE", code="042", name="Anna Berg", due=date(2030, 1, 31)),
        "b": rig.start("loan", "b", amount=Decimal("0.7"), country="NO", code=42, vip=True, card=4111111111111111111),
        "c": rig.start("loan", "c", amount=5000, country="SE", code="42", by={"city": "Oslo"}, note=None),
        "d": rig.start("loan", "d", amount="many", card=4111111111111111112, due=datetime(2030, 2, 1, 8, tzinfo=UTC)),
    }
    runs["b"].complete("check")
    runs["c"].complete("check")
    runs["c"].complete("sign")
    return runs


def found(*conditions, **wanted):
    catch_up()
    wanted = finding.Search("loan", conditions=tuple(map(parse_condition, conditions)), **wanted)
    return "".join(row.instance.business_key for row in finding.read_page(wanted).rows)


def test_running_and_finished_instances_are_found_by_their_variables(loans):
    expected = {
        ("country = SE",): "ca",
        ("country = SE", "amount > 100"): "c",
        ("amount >= 0.7", "amount < 5000"): "ba",
        ("amount = 0.70",): "b",
        ("country != SE",): "b",
        ("code = 42",): "cb",
        ('code = "42"',): "c",
        ("code = 042",): "a",
        ("name ~ berg",): "a",
        ("name ~ %",): "",
        ("vip = true",): "b",
        ("note = null",): "c",
        ("card = 4111111111111111111",): "b",
        ("due <= 2030-01-31",): "a",
        ("due > 2030-02-01T08:30+01:00",): "d",
        ("by.city = Oslo",): "c",
        ("never = 1",): "",
    }
    assert {conditions: found(*conditions) for conditions in expected} == expected
    assert found("country = SE", state="active") == "a"


@pytest.mark.parametrize("loans", [{}], indirect=True, ids=["from the finest"])
def test_only_the_latest_value_is_found(loans, rig):
    assert found("country = SE") == "ca"
    rig.do(SetVariables(loans["a"].id, {"country": "DK", "amount": [1], "by": {"city": "Oslo"}}, ("name",)))

    assert [found(each) for each in ("country = SE", "country = DK", "amount = 100", "name ~ A")] == ["c", "a", "", ""]
    assert found("by.city = Oslo") == "ca"


def test_instances_are_found_by_where_they_are_and_have_been(loans, rig):
    assert (found(at="check"), found(at="sign"), found(passed="sign"), found(passed="Sign")) == ("da", "b", "cb", "")
    assert found("country = NO", passed="sign") == "b"
    [version] = figures.versions_of("loan")
    assert found(path=cycles.commonest_paths([version])[0].path) == found(ended=Period.last(hours=1)) == "c"

    deploy(rig, process("loan").user_task("check").end("done"))
    rig.start("loan", "e")
    assert (found(at="check"), found(at="check", version=version)) == ("eda", "da")


@pytest.mark.parametrize(
    ("condition", "reason"),
    [("amount", "write a variable"), ("amount > lots", "needs a number or a date"), ("by.street = x", "casewright:")],
)
def test_a_condition_that_cannot_be_answered_is_refused(sqlite, condition, reason):
    with pytest.raises(Rejection, match=reason):
        listing.matching(finding.Search(conditions=(parse_condition(condition),)))
