from datetime import timedelta
from functools import partial

import pytest

from bpmn.errors import Forbidden, NotFound, Rejection
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, apply
from orchestrator.processes.commands import SuspendInstance
from orchestrator.processes.task_commands import SnoozeTask
from orchestrator.queues import listing, saved
from orchestrator.queues.counting import count_each, count_own_queues
from orchestrator.queues.selection import Queue, Selection, selection_for
from orchestrator.queues.taking import next_for, take_next
from tests.support.cases import task_of
from tests.support.instances import at_once, person
from tests.support.tasks import alert

ANN, BOB = person("ann", groups=["fraud"]), person("bob", groups=["fraud"])
LEAD, OUTSIDER = person("lea", Role.LEAD, ["fraud"]), person("out", groups=["legal"])


def subjects(queue, actor=ANN, page=1, **filters):
    return [row.title for row in listing.read_page(selection_for(actor, queue, filters), actor, page).rows]


def test_overdue_comes_first_then_priority_then_due_time(rig):
    cases = [("calm", "0.1", ""), ("later", "0.9", "PT9H"), ("late", "0.1", "PT1H"), ("sooner", "0.9", "PT8H")]
    apply([alert(card, score, due=due) for card, score, due in [("undated", "0.9", ""), *cases]])
    rig.advance(hours=2)

    assert subjects("available") == ["late", "sooner", "later", "undated", "calm"]
    assert take_next(ANN) == task_of("late")


def test_each_task_is_in_its_queue_and_the_counts_agree_with_the_lists(rig):
    apply([alert(card, due="PT1H") for card in ("free", "mine", "bobs", "asleep", "my idea", "bobs idea", "paused")])
    rig.advance(hours=2)
    for card, actor in [("mine", ANN), ("bobs", BOB)]:
        rig.do(ClaimTask(task_of(card), actor=actor))
    for card, actor in [("my idea", ANN), ("bobs idea", BOB)]:
        rig.do(CompleteTask(task_of(card), {"verdict": "fraud"}, actor=actor))
    rig.do(SnoozeTask(task_of("asleep"), rig.now + timedelta(hours=1), actor=ANN))
    rig.do(SuspendInstance(rig.runs("desk")[-1].id))

    lists = {queue: subjects(queue) for queue in ("mine", "approvals", "snoozed", "available")}
    assert list(lists.values()) == [["mine"], ["bobs idea"], ["asleep"], ["free", "bobs idea"]]
    counts = count_own_queues(ANN, rig.now)
    assert [(tally.total, tally.overdue) for tally in counts.values()] == [(1, 1), (1, 0), (1, 1), (2, 1), (2, 1)]
    assert count_each(list(counts), ANN, rig.now) == list(counts.values())
    assert (subjects("done"), len(subjects("open")), len(subjects("open", LEAD))) == (["my idea"], 4, 6)
    assert (subjects("open", OUTSIDER, team="fraud"), take_next(OUTSIDER)) == ([], None)

    rig.advance(hours=1)
    assert subjects("snoozed") == [] and "asleep" in subjects("available")


def test_search_finds_subjects_business_values_and_case_numbers_and_takes_wildcards_as_text(rig):
    apply([alert("AB-x%"), alert("ab-xy", country="Österreich"), alert("cd")])
    number = rig.runs("desk")[2].id

    found = [subjects("available", q=q) for q in ("Ab-", "x%", "öSTERR ab", f"#{number}", "a_")]

    assert found == [["AB-x%", "ab-xy"], ["AB-x%"], ["ab-xy"], ["cd"], []]
    assert take_next(ANN, Selection(Queue.AVAILABLE, q="cd")) == task_of("cd")


def test_a_party_has_no_filters_and_a_bad_filter_is_named(rig):
    assert selection_for(person("pat", Role.PARTY), "mine", {"q": "secret"}) == Selection(Queue.MINE)
    with pytest.raises(NotFound):
        selection_for(ANN, "all", {})
    for name, bad in [("min_score", "nan"), ("q", "a\0"), ("due_within_h", "9" * 30), ("began_from", "soon")]:
        with pytest.raises(Rejection, match=name):
            selection_for(ANN, "open", {name: bad})


@pytest.mark.parametrize("counted_max", [10, 1000])
def test_pages_run_on_from_the_overdue_to_the_rest(rig, monkeypatch, counted_max):
    monkeypatch.setattr(listing, "COUNTED_MAX", counted_max)
    apply([alert(f"c{n}", due="PT1H" if n >= 5 else "PT9H") for n in range(60)])
    rig.advance(hours=2)

    assert subjects("available") + subjects("available", page=99) == [f"c{n % 60}" for n in range(5, 65)]


def test_what_was_created_handed_over_or_woken_since_a_page_was_read_is_new(rig):
    apply([alert("given"), alert("asleep"), alert("old")])
    rig.do(SnoozeTask(task_of("asleep"), rig.now + timedelta(hours=1)))
    page = listing.read_page(Selection(Queue.AVAILABLE), ANN)
    rig.advance(hours=1)
    rig.do(AssignTask(task_of("given"), "ann"))
    rig.do(alert("fresh"))

    queues = Selection(Queue.MINE), Selection(Queue.AVAILABLE)
    assert [listing.count_arrived(each, ANN, page.newest_task, page.read_at) for each in queues] == [1, 2]


def test_ten_people_taking_next_get_ten_tasks(rig):
    apply([alert(f"c{n}") for n in range(10)])

    taken = at_once(*(partial(take_next, person(f"user{n}", groups=["fraud"])) for n in range(10)))

    assert sorted(taken) == sorted(task_of(f"c{n}") for n in range(10))


def test_ones_own_tasks_come_before_new_ones_unless_they_are_snoozed(rig):
    apply([alert("new", "0.9"), alert("own")])
    rig.do(ClaimTask(task_of("own"), actor=ANN))
    assert next_for(ANN) == task_of("own")

    rig.do(SnoozeTask(task_of("own"), rig.now + timedelta(hours=1), actor=ANN))
    assert next_for(ANN) == task_of("new")


def test_a_view_is_shared_as_chosen_and_removed_only_by_its_owner_or_a_lead(rig):
    large = Selection(Queue.AVAILABLE, min_amount=500)
    for name, group in [("All", ""), ("Team", "fraud"), ("Own", None)]:
        saved.save_view(ANN, name, large, group)

    names = [[view.name for view in saved.views_of(each)] for each in (ANN, BOB, OUTSIDER)]
    assert names == [["All", "Own", "Team"], ["All", "Team"], ["All"]]
    team = saved.views_of(BOB)[1]
    assert team.selection == large
    with pytest.raises(Forbidden):
        saved.remove_view(BOB, team.id)
    with pytest.raises(Forbidden):
        saved.save_view(OUTSIDER, "Spam", large, "fraud")
    saved.remove_view(LEAD, team.id)
    assert len(saved.views_of(BOB)) == 1
