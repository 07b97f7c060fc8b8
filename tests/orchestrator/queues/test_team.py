from zoneinfo import ZoneInfo

from orchestrator.people.actors import Role
from orchestrator.processes import ClaimTask, CompleteTask, apply
from orchestrator.queues.selection import tasks_in
from orchestrator.queues.team import read_team
from tests.support.cases import task_of
from tests.support.instances import person
from tests.support.tasks import alert

ANN, LEAD = person("ann", groups=["fraud"]), person("lea", Role.LEAD, ["fraud"])
AUCKLAND = ZoneInfo("Pacific/Auckland")


def test_the_figures_count_the_leads_tasks_and_each_opens_as_many_rows(rig):
    apply([alert("old", due="PT1H"), alert("wrong", rule="burst", model_version=3), alert("right", rule="burst")])
    rig.advance(hours=5)
    apply([alert("soon", due="PT3H"), alert("today", due="PT20H")])
    rig.do(ClaimTask(task_of("old"), actor=ANN))
    for card, verdict in [("wrong", "genuine"), ("right", "fraud")]:
        rig.do(CompleteTask(task_of(card), {"verdict": verdict}, actor=ANN))

    team = read_team(LEAD, "fraud", AUCKLAND)

    assert [figure.count for figure in team.headlines.values()] == [4, 1, 1, 3, 3, 0, 1]
    assert [figure.count for figure in team.ages.values()] == [3, 1, 0, 0, 0]
    assert [(day.began.count, day.ended.count) for day in team.days[-3:]] == [(0, 0), (3, 0), (3, 2)]
    assert [(load.name, load.open.count, load.overdue.count, load.completed.count) for load in team.loads] == [
        ("ann", 1, 1, 2)
    ]
    assert [(rate.name, rate.percent) for rate in team.rules + team.models] == [("burst", 50), ("3", 100)]
    lines = [*team.days, *team.loads, *team.rules, *team.models]
    figures = [*team.headlines.values(), *team.ages.values()]
    figures += [each for line in lines for each in vars(line).values() if hasattr(each, "selection")]
    assert [tasks_in(each.selection, LEAD, rig.now).count() for each in figures] == [each.count for each in figures]

    others = read_team(person("leo", Role.LEAD, ["legal"]), "fraud", AUCKLAND)
    assert (others.headlines["Open"].count, others.loads, others.rules) == (0, [], [])


def test_a_verdict_counts_only_the_alerts_that_were_shown(rig):
    apply([alert("c", rule="seen"), alert("c", rule="unseen")])
    rig.do(CompleteTask(task_of("c"), {"verdict": "genuine"}, alerts_shown=1, actor=ANN))

    assert [rate.name for rate in read_team(LEAD, "", AUCKLAND).rules] == ["seen"]
