from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from bpmn.errors import Rejection
from bpmn.feel import YearsMonths
from orchestrator.processes import SetVariables, StartProcess, apply
from orchestrator.repair.models import Batch
from orchestrator.streams.lag import note_lag
from tests.support.cases import MARKUP, signed_in
from tests.support.diagrams import path, process
from tests.support.instances import deploy, started
from tests.support.rules import deploy_rules
from webapp.operate import migration_views
from webapp.operate.repair_forms import literal, value_of


@pytest.fixture
def admin(rig):
    return signed_in("root", "admin")


def filled(page, moves=(), **typed):
    """The repair form, as a browser would send it."""
    fields = [field for field, _ in page.context["fields"]]
    columns = {name: [getattr(field, name) for field in fields] for name in ("scope", "name", "was")}
    values = [typed.get(field.name, field.text) for field in fields]
    return columns | {"value": values, "move": list(moves), "mark": page.context["bench"].stage.mark}


def reviewed_and_applied(admin, run, form):
    address = f"/operate/instances/{run.id}/repair/review"
    seen = admin.post(address, form).context["reviewed"]
    return admin.post(address, form | {"reviewed": seen, "apply": "true", "reason": "typed wrongly"})


@pytest.mark.parametrize(
    "value",
    [
        {"a b": [None, True, Decimal("-0.10000000000000000001"), 2**62, "042", '"\\\n\t\x01é😀', MARKUP], "in": {}},
        [
            date(2030, 1, 31),
            time(9, 30),
            datetime(2030, 1, 31, 9, 30, 0, 5, UTC),
            timedelta(hours=-30),
            YearsMonths(14),
        ],
    ],
)
def test_a_value_that_is_shown_for_editing_reads_back_as_itself(value):
    assert value_of("x", literal(value)) == value


@pytest.mark.parametrize("typed", ["SE", '{"a": b}', "[1,", "1 / 0", '@"soon"'])
def test_what_is_no_value_is_refused_rather_than_stored_as_null(typed):
    with pytest.raises(Rejection, match="the value of land cannot be read"):
        value_of("land", typed)


def test_only_what_was_edited_is_written_in_its_own_scope(rig, admin):
    inner = path().start("in").user_task("look").end("out")
    run = started(rig, process("a").subprocess("sub", inner, inputs={"local": "=1"}).end(), sum=1, old=2, kept=b"x")
    form = filled(admin.get(f"/operate/instances/{run.id}/repair"), local="5") | {"remove": "0 old"}

    changes = admin.post(f"/operate/instances/{run.id}/repair/review", form).context["difference"].variables
    assert run.variables == {"sum": 1, "old": 2, "kept": b"x"}
    reviewed_and_applied(admin, run, form)

    assert [(each.name, each.kind) for each in changes] == [("old", "removed"), ("local", "changed")]
    assert run.variables == {"sum": 1, "kept": b"x"}


def test_nothing_is_applied_that_was_not_reviewed_or_has_no_reason(rig, admin):
    run = started(rig, process("a").user_task("look").end(), sum=1)
    page, address = admin.get(f"/operate/instances/{run.id}/repair"), f"/operate/instances/{run.id}/repair/review"
    seen = {"reviewed": admin.post(address, filled(page, sum="2")).context["reviewed"], "apply": "true"}

    assert "changed since you saw it" in admin.post(address, filled(page, sum="20") | seen | {"reason": "why"}).text
    assert "Give a reason" in admin.post(address, filled(page, sum="2") | seen | {"reason": " "}).text
    assert run.variables == {"sum": 1}


def test_a_repair_of_what_has_moved_is_refused_and_staged_again_without_undoing_the_move(rig, admin):
    run = started(rig, process("a").user_task("look").end(), sum=1, land="SE")
    form = filled(admin.get(f"/operate/instances/{run.id}/repair"), sum="2")
    rig.do(SetVariables(run.id, {"land": "NO"}))

    assert "has moved" in admin.post(f"/operate/instances/{run.id}/repair/review", form).text
    reviewed_and_applied(admin, run, filled(admin.post(f"/operate/instances/{run.id}/repair", form)))

    assert run.variables == {"sum": 2, "land": "NO"}


def test_a_move_that_would_strand_a_join_is_refused_with_the_reason(rig, admin):
    both = (
        process("a").parallel("fork").user_task("left").parallel("join").end().at("fork").user_task("right").to("join")
    )
    page = admin.get(f"/operate/instances/{(run := started(rig, both)).id}/repair")
    form = filled(page, [f"cancel {page.context['bench'].tokens[0].token}"])

    assert "would wait for ever" in admin.post(f"/operate/instances/{run.id}/repair/review", form).text
    assert run.waiting_at() == {"left", "right"}


def test_a_dry_run_goes_on_in_parts_and_the_batch_takes_only_what_it_covered(rig, admin, monkeypatch):
    monkeypatch.setattr(migration_views, "TRIED_AT_ONCE", 2)
    deploy(rig, process("a").user_task("first").user_task("old").end())
    runs = [rig.start("a") for _ in range(3)]
    for run in runs[::2]:
        run.complete("first")
    source = runs[0].stored().version_id
    deploy(rig, process("a").user_task("first").user_task("new").end())

    part = admin.post("/operate/migration/dry-run", {"source": source}).context
    apply([StartProcess(source)])
    whole = admin.post("/operate/migration/dry-run", dict(part["fields"]) | {"so_far": part["so_far"]}).context
    admin.post("/operate/migration/start", dict(whole["fields"]) | {"map": "old new"})
    rig.settle()

    assert (part["tried"], whole["tried"], whole["after"]) == (2, 3, None)
    assert [blocker[1:] for blocker in whole["blockers"]] == [(2, [runs[0].id, runs[2].id])]
    assert [run.waiting_at() for run in runs] == [{"new"}, {"first"}, {"new"}]
    assert Batch.objects.get().total == 3


def test_a_called_instance_is_repaired_in_its_own_scope(rig, admin):
    deploy(rig, process("inner").user_task("look").user_task("again").end())
    outer = started(rig, process("outer").call("ask", "inner", inputs={"given": "=7"}).end(), sum=1)
    [inner] = rig.runs("inner")
    page = admin.get(f"/operate/instances/{inner.id}/repair")

    reviewed_and_applied(
        admin, inner, filled(page, [f"cancel {page.context['bench'].only_token}", "after look"], given="8")
    )

    assert (inner.variables["given"], inner.waiting_at(), outer.variables) == (8, {"again"}, {"sum": 1})
    latest = admin.get(f"/operate/instances/{outer.id}").context["history"][0]
    assert latest.entry.remarks[0].endswith(" look")
    assert (latest.entry.phrase, [each.id for each in latest.others]) == ("Repaired", [inner.id])


def test_the_overview_shows_kafka_lag_and_does_not_trust_an_old_figure(rig, admin):
    deploy_rules("events: {Pay: {fields: {card: string}}}\nconsume: {pay: {event: Pay}}")
    note_lag({("pay", 0): (5, 1005), ("pay", 1): (0, 200), ("dropped", 0): (0, 9000)})
    assert "1,200 records" in admin.get("/operate/").text

    note_lag({("pay", 0): (1005, 1005), ("pay", 1): (200, 200)})
    assert "Every consumer keeps up" in admin.get("/operate/").text
    rig.advance(minutes=5)
    assert "From Kafka topic pay: see that a bridge runs" in admin.get("/operate/").text
    assert "Not measured for" in admin.get("/operate/workers").text
