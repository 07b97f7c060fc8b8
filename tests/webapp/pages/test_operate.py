from html import unescape

import pytest

from orchestrator.processes import StartProcess, apply, listing
from tests.support.cases import signed_in
from tests.support.diagrams import after, message, process
from tests.support.instances import deploy, open_incidents, started
from workers.rig import running_rig


@pytest.fixture
def rig(database):
    with running_rig() as rig:
        yield rig


@pytest.fixture
def admin(rig):
    return signed_in("root", "admin")


def listed(client, **filters):
    return [row.instance.id for row in client.get("/operate/instances", filters).context["rows"]]


def deciding(key):
    """Stops unless `fine` is set."""
    return process(key).exclusive("is_fine").when("=fine").user_task("look").end().at("is_fine").otherwise().end("no")


def test_filters_combine(rig, admin):
    deploy(rig, deciding("a"), deciding("b"))
    ended, waiting, stopped = (rig.start("a", "k", **v).id for v in ({"fine": False}, {"fine": True}, {}))
    cancelled = rig.start("b", "other", fine=True).id
    admin.post(f"/operate/instances/{cancelled}/cancel", {"reason": "A test run"})

    assert listed(admin) == [cancelled, stopped, waiting, ended]
    assert listed(admin, process="a") == listed(admin, business_key="k") == [stopped, waiting, ended]
    assert listed(admin, state="active") == listed(admin, state="active", business_key="k") == [stopped, waiting]
    assert listed(admin, state="completed") == [ended]
    assert listed(admin, state="cancelled") == listed(admin, state="cancelled", process="b") == [cancelled]
    assert listed(admin, incident="on", process="a") == [stopped]
    assert listed(admin, incident="on", process="b") == listed(admin, business_key="k", process="b") == []
    assert "A test run" in admin.get(f"/operate/instances/{cancelled}").text
    tallies = admin.get("/operate/").context["tallies"]
    assert [(t.version.key, t.active, t.incidents, t.started) for t in tallies] == [("a", 2, 1, 3), ("b", 0, 0, 1)]


def test_paging_neither_skips_nor_repeats_while_instances_start(rig, admin, monkeypatch):
    deploy(rig, process("a").end())
    ids = [placed.instance for placed in apply([StartProcess("a")] * 70)]
    first = admin.get("/operate/instances").context
    rig.start("a")

    assert [row.instance.id for row in first["rows"]] + listed(admin, before=first["older"]) == ids[::-1]
    monkeypatch.setattr(listing, "COUNT_MAX", 60)
    assert ">60+<" in admin.get("/operate/").text


def test_an_instance_says_why_it_waits(rig, admin):
    waits = process("a").parallel("fork").service_task("block", "block-card").end()
    waits.at("fork").user_task("look", groups="legal", on_timeout=after("PT1H").end()).end()
    run = started(rig, waits.at("fork").catch("paid", message("Paid")).end(), business_key="042")

    page = unescape(admin.get(f"/operate/instances/{run.id}").text)

    for reason in ("No worker for block-card", "offered to legal", "2030-01-07 10:00", "“Paid” with the key “042”"):
        assert reason in page


def test_an_instance_is_drawn_on_its_own_version(rig, admin):
    run = started(rig, process("a").user_task("old_step").end())
    deploy(rig, process("a").user_task("new_step").end())

    diagram = admin.get(f"/operate/instances/{run.id}").context["diagram"]

    assert "new_step" not in diagram["xml"]
    assert diagram["marks"] == {"taken": {"start": 1, "start-old_step": 1}, "active": {"old_step": 1}, "failed": {}}


def test_a_called_instance_keeps_its_variables_after_its_end(rig, admin):
    deploy(rig, process("inner").script("sum", "=6 * 7", "answer").end())
    outer = started(rig, process("outer").call("ask", "inner").end())

    [called] = admin.get(f"/operate/instances/{outer.id}").context["called"]

    assert admin.get(f"/operate/instances/{called.id}").context["variables"] == {"answer": 42}


def test_retrying_a_cause_leaves_other_causes_and_later_incidents(rig, admin):
    deploy(rig, deciding("a"), deciding("b"))
    runs = [rig.start("a"), rig.start("a"), rig.start("b")]
    largest, _ = admin.get("/operate/incidents").context["groups"]
    assert (largest.count, listed(admin, cause=largest.newest)) == (2, [runs[1].id, runs[0].id])
    runs.append(rig.start("a"))
    untouched = {incident.id for run in runs[2:] for incident in run.incidents()}
    before = {incident.id for incident in open_incidents()}

    assert "Retried 2 incidents" in admin.post(f"/operate/incidents/{largest.newest}/retry", follow=True).text
    assert before & {incident.id for incident in open_incidents()} == untouched


def test_cancelling_what_has_ended_says_so(rig, admin):
    run = started(rig, process("a").end())

    assert "has ended" in admin.post(f"/operate/instances/{run.id}/cancel", follow=True).text
