from dataclasses import replace
from datetime import timedelta

import pytest
from django.apps import apps

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from orchestrator import solutions
from orchestrator.events import log_events
from orchestrator.events.models import Delivery, Event, Key
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import SendMessage, StartProcess, apply
from orchestrator.processes.models import Instance, Receipt, Step
from orchestrator.repair.switches import suspend_process
from orchestrator.reports import cycles, figures
from orchestrator.reports.following import catch_up
from orchestrator.retention import deleting, expiring, policies
from orchestrator.retention.deleting import dependants
from orchestrator.retention.policies import WindowsNeedMore, set_period
from tests.support.diagrams import message, process
from tests.support.instances import at_once, deploy, open_incidents, person
from tests.support.subjects import add_evidence

QUICK = process("quick").end("done")
RULES = "events:\n  Login:\n    fields: {user: string}\n"


def clean_up():
    """Returns the number of batches."""
    catch_up()
    return sum(1 for _ in iter(expiring.expire, False))


def keys():
    return sorted(Instance.objects.values_list("business_key", flat=True))


def test_nothing_is_deleted_unless_someone_has_set_a_period(rig):
    rig.deploy({"quick.bpmn": QUICK.xml().replace(b"<process ", b'<process camunda:historyTimeToLive="180" ')})
    rig.start("quick", "old")
    rig.advance(days=5000)

    assert (clean_up(), keys()) == (0, ["old"])

    set_period("process", "quick", 1, SYSTEM)
    set_period("process", "quick", None, SYSTEM)
    assert (clean_up(), keys()) == (0, ["old"])


def test_an_instance_goes_with_all_that_hangs_on_it_once_it_has_been_over_for_the_period(rig):
    claim = process("claim", message("Claim")).call("checking", "check").end("done")
    deploy(rig, claim, process("check").user_task("review").end("checked"))
    set_period("process", "claim", 30, SYSTEM)
    rig.do(SendMessage("Claim", "A", {"amount": 1}, id="m1"))
    [run] = rig.runs("claim")
    add_evidence(run.id, "a note")
    rig.advance(days=100)
    clean_up()
    run.complete("review")
    rig.advance(days=29, hours=23)
    clean_up()
    assert (Instance.objects.count(), Receipt.objects.count()) == (2, 1)

    rig.advance(hours=1)
    clean_up()

    assert [model for model in (Instance, *(each.model for each in dependants())) if model.objects.exists()] == []
    times = cycles.cycle_times(figures.versions_of("claim"))
    assert (times.total.count, times.percentiles[50]) == (1, timedelta(days=100))


def test_an_ended_instance_stays_while_it_has_an_undelivered_message(rig, settings):
    settings.LIMITS = replace(settings.LIMITS, call_depth=2)
    deploy(rig, process("echo", message("Again")).end("done", message("Again")))
    rig.send("Again")
    [incident] = open_incidents()
    set_period("process", "echo", 1, SYSTEM)
    rig.advance(days=2)
    clean_up()

    assert [run.id for run in rig.runs("echo")] == [incident.root_id]


def test_a_called_instance_stays_as_long_as_its_root(rig):
    deploy(rig, process("parent").call("calling", "quick").end("done"), QUICK)
    rig.start("parent", "kept"), rig.start("quick", "gone")
    set_period("process", "quick", 1, SYSTEM)
    rig.advance(days=2)
    clean_up()

    assert sorted(Instance.objects.values_list("process", flat=True)) == ["parent", "quick"]
    assert "gone" not in keys()


def test_clean_up_proceeds_in_small_batches_and_keeps_up_while_work_goes_on(rig, monkeypatch):
    monkeypatch.setattr(deleting, "BATCH", 50)
    deploy(rig, QUICK)
    apply([StartProcess("quick", business_key="old")] * 520)
    catch_up()
    rig.advance(days=2)
    set_period("process", "quick", 1, SYSTEM)

    gone = []
    while (before := keys().count("old")) and expiring.expire():
        gone.append(before - keys().count("old"))
        rig.start("quick", "new")
        catch_up()

    assert gone == [50] * 10 + [20]
    assert (keys(), Step.objects.count(), clean_up()) == (["new"] * 11, 11, 0)


def test_several_schedulers_delete_each_instance_once(rig, monkeypatch):
    monkeypatch.setattr(deleting, "BATCH", 7)
    deploy(rig, QUICK)
    # The threads below go by the real clock.
    rig.now = rig.now.replace(year=2001)
    apply([StartProcess("quick")] * 100)
    set_period("process", "quick", 1, SYSTEM)

    at_once(clean_up, clean_up, clean_up)

    assert (keys(), policies.standings()[0].policy.deleted) == ([], 100)


def test_every_table_that_points_at_an_instance_or_a_task_is_covered_through_an_index():
    covered = {each.model: each for each in dependants()}
    hints = ("root", "instance", "task", "case", "job", "incident", "step")
    for model in set(apps.get_app_config("orchestrator").get_models()) - {Instance}:
        if any(field.name.removesuffix("_id") in hints for field in model._meta.concrete_fields if not field.choices):
            assert model in covered, f"{model.__name__} needs a hot_link to its instance, or retention leaves its rows"
    for model, each in covered.items():
        meta, link = model._meta, each.link
        indexes = [index.fields for index in (*meta.indexes, *meta.constraints) if not index.condition]
        leading = {fields[0] for fields in (*indexes, getattr(meta.pk, "field_names", [meta.pk.name]))}
        assert link.db_index or link.unique or leading & {link.name, link.attname}, f"{link} needs an index"


def logins(rig, *ages_in_days):
    events = [{"type": "Login", "id": f"d{age}", "time": rig.now - timedelta(age), "user": "u"} for age in ages_in_days]
    assert not any(isinstance(result, Exception) for result in log_events(events))


def with_window(rig, last):
    rig.deploy({"login.rules.yaml": f"{RULES}windows:\n  recent: {{of: Login, by: user, last: {last}}}\n".encode()})


def events_left():
    clean_up()
    return sorted(Event.objects.values_list("event_id", flat=True))


def test_old_events_go_with_their_keys(rig, monkeypatch):
    monkeypatch.setattr(expiring, "EVENTS_BATCH", 2)
    with_window(rig, "P7D")
    logins(rig, 50, 1, 40, 9, 11)
    set_period("event", "Login", 10, SYSTEM)

    assert (events_left(), Key.objects.count()) == (["d1", "d9"], 2)


@pytest.mark.parametrize(("last", "need"), [("P30D", "30 days"), (3, "however old")])
def test_a_period_that_would_cut_a_window_short_needs_consent(rig, last, need):
    with_window(rig, last)
    logins(rig, 20, 1)

    with pytest.raises(WindowsNeedMore, match=f"recent .*{need}"):
        set_period("event", "Login", 10, SYSTEM)
    assert events_left() == ["d1", "d20"]

    set_period("event", "Login", 10, SYSTEM, shorten_windows=True)
    assert events_left() == ["d1"]


@pytest.mark.parametrize(("last", "left"), [("P30D", ["d20"]), (3, ["d20", "d40"])])
def test_a_window_that_comes_after_the_period_keeps_its_events_and_says_so(rig, last, left):
    with_window(rig, "P7D")
    set_period("event", "Login", 10, SYSTEM)
    with_window(rig, last)
    logins(rig, 40, 20)

    assert events_left() == left
    assert [need.window for need in policies.standings()[0].obstacles] == ["recent"]


def test_an_event_stays_while_the_instance_that_it_started_runs(rig):
    check = process("check", message("Login")).user_task("look").end("done")
    rig.deploy({"check.bpmn": check.xml(), "a.rules.yaml": f"{RULES}publish:\n  Login: {{message: Login}}\n".encode()})
    logins(rig, 20)
    set_period("event", "Login", 10, SYSTEM)
    assert events_left() == ["d20"]

    rig.runs("check")[0].complete("look")
    rig.advance(hours=1)
    assert events_left() == []


def test_an_event_stays_while_its_message_is_held(rig):
    check = process("check", message("Login")).end("done")
    rig.deploy({"check.bpmn": check.xml(), "a.rules.yaml": f"{RULES}publish:\n  Login: {{message: Login}}\n".encode()})
    suspend_process("check", True, SYSTEM)
    logins(rig, 20)
    set_period("event", "Login", 10, SYSTEM)
    assert events_left() == ["d20"]

    suspend_process("check", False, SYSTEM)
    rig.advance(hours=1)
    assert (events_left(), len(rig.runs("check"))) == ([], 1)


def test_an_event_stays_until_it_has_been_posted(rig):
    rig.deploy({"a.rules.yaml": RULES.encode()})
    logins(rig, 20, 30)
    unsent = Event.objects.get(event_id="d20").position
    Delivery.objects.create(position=unsent, route="{}", attempts=1, available_at=rig.now + timedelta(days=1))
    set_period("event", "Login", 10, SYSTEM)

    assert (events_left(), Delivery.objects.count()) == (["d20"], 1)


def test_only_an_admin_sets_a_period_and_only_a_sound_one(rig):
    deploy(rig, QUICK)
    with pytest.raises(Forbidden):
        set_period("process", "quick", 1, person("ann"))
    with pytest.raises(NotFound, match="no process 'qiuck'"):
        set_period("process", "qiuck", 1, SYSTEM)
    with pytest.raises(Rejection, match="from 1 to"):
        set_period("process", "quick", 0, SYSTEM)


def test_a_deployment_that_cannot_be_removed_keeps_all_its_instances(rig):
    child = rig.deploy({"child.bpmn": process("child").user_task("work").end("done").xml()}).deployment.id
    deploy(rig, process("parent").call("calling", "child").end("done"))
    rig.start("child", "alone")
    parent = rig.start("parent")

    with pytest.raises(Conflict, match=f"cancel {parent.id} first"):
        solutions.remove(child, SYSTEM, cascade=True)
    assert Instance.objects.count() == 3

    parent.complete("work")
    solutions.remove(child, SYSTEM, cascade=True)
    assert [run.id for run in rig.runs("parent") + rig.runs("child")] == [parent.id]
    assert figures.live_counts(figures.versions_of()) == {}
