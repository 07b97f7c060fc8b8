import csv
import io
from datetime import timedelta
from decimal import Decimal

from bpmn.feel import Range
from orchestrator.people.actors import Role
from orchestrator.processes import CompleteTask, SetVariables, history
from orchestrator.processes.commands import MigrateInstance, MigrationPlan
from orchestrator.reports import event_log as exporting
from orchestrator.reports import figures
from orchestrator.reports.event_log import event_log
from orchestrator.reports.following import catch_up
from orchestrator.reports.periods import Period
from orchestrator.reports.variables import changes_in, variables_at
from tests.support.diagrams import after, process
from tests.support.instances import deploy, open_task, person, started
from workers.rig import running_rig

REVIEW = process("claim").user_task(
    "review", name="=Review", inputs={"limit": "=5"}, on_timeout=after("P1D").end("late")
)
CLAIM = REVIEW.exclusive("route").user_task("pay").end("paid")


def test_variables_are_known_as_of_any_step_with_who_changed_them(rig):
    run = started(rig, CLAIM, amount=1, note="x")
    rig.do(SetVariables(run.id, {"amount": 2}, ("note",), actor=person("bo", Role.ADMIN)))
    run.complete("review", verdict="ok")
    steps = history.steps_of(run.id)

    def known(step=None):
        return [(each.name, each.value, each.element, each.actor) for each in variables_at(steps, step=step)]

    limit = ("limit", 5, "review", "(system)")
    assert known(steps[0].id) == [("amount", 1, None, "(system)"), ("note", "x", None, "(system)"), limit]
    assert known(steps[1].id) == [("amount", 2, None, "bo"), limit]
    assert known() == [("amount", 2, None, "bo"), ("verdict", "ok", None, "(system)")]
    assert [(c.before, c.value) for c in changes_in(steps) if c.name == "amount"] == [(None, 1), (1, 2)]


def test_no_value_keeps_a_step_out_of_the_reports(rig, caplog):
    odd = {"huge": Decimal("9e6000"), "long": 10**30, "nul": "a\0b", "$": {"$": 1}, "span": Range(1, 2, True, True)}
    deploy(rig, CLAIM)
    run = rig.start("claim")
    rig.do(SetVariables(run.id, odd | {"b": b"x", "wait": timedelta(1), "n" * 5000: "t" * 50_000}))
    run.complete("review")
    catch_up()

    assert (figures.live_counts(figures.versions_of("claim")), caplog.records) == ({"pay": 1}, [])


def test_a_migrated_instance_counts_on_each_version_for_what_it_did_there(rig):
    deploy(rig, process("claim").user_task("review").end("paid"))
    read_before = rig.start("claim")
    catch_up()
    read_after = rig.start("claim")
    deploy(rig, process("claim").user_task("check").end("paid"))
    old, new = figures.versions_of("claim")
    rig.advance(hours=1)
    for run in (read_before, read_after):
        rig.do(MigrateInstance(run.id, MigrationPlan(old, new, {"review": "check"})))
    catch_up()
    assert (figures.live_counts([old]), figures.live_counts([new])) == ({}, {"check": 2})

    read_after.complete("check")
    catch_up()
    assert (figures.heat([old]).entered, figures.heat([new]).entered) == ({"start": 2, "review": 2}, {"paid": 1})
    assert figures.heat([new]).completed["check"].mean == timedelta(hours=1)
    assert [row[1] for row in event_log("claim") if row[0] == read_after.id] == ["start", "review", "paid"]


def test_the_event_log_has_a_row_for_each_visit(rig, monkeypatch):
    monkeypatch.setattr(exporting, "BATCH", 1)
    first = started(rig, CLAIM)
    rig.advance(hours=1)
    rig.do(CompleteTask(open_task().id, actor=person("ann")))
    second = rig.start("claim")
    rig.advance(days=1)

    rows = [(row[0], row[6], row[2], row[3][8:16], row[4][8:16], row[5]) for row in list(event_log("claim"))[1:]]
    assert rows[:3] == [
        (first.id, "start", "complete", "07T09:00", "07T09:00", ""),
        (first.id, "review", "complete", "07T09:00", "07T10:00", "ann"),
        (first.id, "pay", "start", "07T10:00", "07T10:00", ""),
    ]
    assert (second.id, "review", "ate_abort", "07T10:00", "08T10:00", "") in rows
    later = Period(second.stored().started_at)
    assert {row[0] for row in list(event_log("claim", period=later))[1:]} == {second.id}


def test_the_commands_export_expire_and_erase(sqlite, casewright):
    with running_rig() as rig:
        rig.now = rig.now.replace(year=2001)
        deploy(rig, CLAIM)
        rig.start("claim", "=cmd()")
        rig.advance(days=2)
        rig.start("claim", "K-77")

    rows = list(csv.DictReader(io.StringIO(casewright("export", "claim").stdout.removeprefix("\ufeff"))))
    assert (rows[1]["concept:name"], rows[1]["case:business_key"]) == ("'=Review", "'=cmd()")

    listed = casewright("retention", "--process", "claim", "--days", 30, "--now").stdout
    assert listed.splitlines()[1].split() == ["process", "claim", "30", "1"]

    assert "still running" in casewright("erase", "K-77").stdout
    assert "instances 1" in casewright("erase", "K-77", "--yes", "--cancel-running").stdout
    assert rig.runs("claim") == []
