from datetime import UTC, datetime, timedelta

import pytest

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from bpmn.feel import loads
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, RetryIncident, SetVariables, access, history
from orchestrator.processes.models import Timer
from orchestrator.processes.task_audiences import read_audience
from orchestrator.processes.task_commands import SeeEvidence, SnoozeTask
from orchestrator.processes.tasks import NewEvidence
from tests.support.cases import properties
from tests.support.diagrams import on, process, tag, timer
from tests.support.instances import deploy, open_task, started
from tests.support.tasks import OFFICE, alert, deploy_desk, files_of, staff, task

FRIDAY_15, MONDAY_15 = (datetime(2030, 1, day, 14, tzinfo=UTC) for day in (11, 14))
WORKING = {"calendar": "office"}


def test_one_working_day_from_friday_is_monday_whoever_snoozes_or_reassigns_and_a_timer_fires_then(rig):
    rig.now, ann = FRIDAY_15, staff("ann")
    late = on(timer("P1D"), extensions=properties(**WORKING)).end("escalated")
    rig.deploy({"office.calendar.yaml": OFFICE})
    run = started(rig, task(process("p"), "review", due="P1D", rules=WORKING, on_timeout=late).end())
    rig.advance(hours=1)
    rig.do(SnoozeTask(open_task().id, rig.now + timedelta(days=9), actor=ann))
    rig.do(AssignTask(open_task().id, staff("bob").name, actor=ann))

    assert open_task().due == MONDAY_15
    assert open_task().due_explained.startswith("1 working day from Fri 11 Jan 15:00 is Mon 14 Jan 15:00")
    rig.advance(hours=70, minutes=59)
    assert run.ended_at() is None
    rig.advance(minutes=1)
    assert run.ended_at() == "escalated"


def test_a_reminder_repeats_on_working_days_only(rig):
    rig.now = FRIDAY_15 - timedelta(days=1)
    remind = on(timer(cycle="R2/P1D"), interrupting=False, extensions=properties(**WORKING)).end("reminded")
    rig.deploy({"office.calendar.yaml": OFFICE})
    run = started(rig, task(process("p"), "review", on_timeout=remind).end())

    rig.advance(days=1)
    assert Timer.objects.get().due == MONDAY_15
    rig.advance(days=30)
    assert run.path().completed["reminded"] == 2


def test_a_missing_calendar_is_a_warning_and_then_an_incident_that_deploying_it_mends(rig):
    deployed = deploy(rig, task(process("p"), "review", due="PT1H", rules=WORKING).end())
    [incident] = rig.start("p").incidents()
    assert "calendar office is neither" in str(deployed.warnings) and "office.calendar.yaml" in incident.cause

    rig.deploy({"office.calendar.yaml": OFFICE})
    rig.do(RetryIncident(incident.id))

    assert open_task().due == rig.now + timedelta(hours=1)


def test_an_overdue_task_is_escalated_once(rig):
    deploy_desk(rig)
    ann, senior = staff("ann"), staff("sue", groups=["seniors"])
    case = rig.do(alert("C1", due="PT1H")).instance
    rig.do(ClaimTask(open_task().id, actor=ann))
    rig.advance(minutes=59)
    assert not access.workable_by(senior).exists()

    rig.advance(minutes=1)
    assert access.workable_by(ann).get().escalated
    rig.do(ClaimTask(open_task().id, actor=senior))
    rig.advance(days=1)

    assert open_task().assignee == "sue"
    assert [step.action for step in history.steps_of(case)].count("EscalateTask") == 1


@pytest.mark.parametrize(("assignee", "allowed"), [(None, ["ann", "bob", "sue"]), ("ann", ["ann", "sue"])])
def test_escalation_takes_the_task_from_nobody_who_could_work_it(rig, assignee, allowed):
    started(rig, task(process("p"), "review", assignee=assignee, due="PT1H", rules={"escalateTo": "seniors"}).end())
    people = staff("ann"), staff("bob"), staff("sue", groups=["seniors"])
    rig.advance(hours=1)

    assert [each.name for each in people if access.workable_by(each).filter(escalated=True)] == allowed
    assert [user.username for user in access.possible_assignees(open_task())] == allowed
    assert "seniors" in read_audience(open_task().audience).groups


def test_a_handler_hands_over_only_to_someone_who_may_work_it(rig):
    started(rig, process("p").user_task("review", groups="fraud").end())
    ann, id = staff("ann"), open_task().id
    staff("bob"), staff("out", groups=["legal"]), staff("pat", "party"), staff("ada", "admin", groups=[])

    assert [user.username for user in access.possible_assignees(open_task())] == ["ada", "ann", "bob"]
    for stranger in ("out", "pat", "ghost"):
        with pytest.raises(Forbidden, match="may not work"):
            rig.do(AssignTask(id, stranger, actor=ann))
    rig.do(AssignTask(id, "bob", actor=ann))
    with pytest.raises(Conflict, match="assigned to bob"):
        rig.do(AssignTask(id, "ann", actor=ann))


@pytest.mark.parametrize("assignment", [{"assignee": "ann", "groups": "fraud"}, {"assignee": "ann"}])
def test_a_lead_sees_and_reassigns_only_their_groups_tasks_and_completes_none_that_another_holds(rig, assignment):
    started(rig, process("p").user_task("review", **assignment).end())
    id, lea, other, bob = open_task().id, staff("lea", "lead"), staff("leo", "lead", ["legal"]), staff("bob")
    staff("ann")

    assert [access.visible_to(each).count() for each in (lea, other, bob)] == [1, 0, 0]
    with pytest.raises((NotFound, Conflict)):
        rig.do(AssignTask(id, "leo", actor=other))
    with pytest.raises(Conflict, match="assigned to ann"):
        rig.do(CompleteTask(id, actor=lea))
    rig.do(AssignTask(id, "bob", actor=lea))
    assert open_task().assignee == "bob"


def test_a_row_and_its_priority_follow_the_alerts(rig):
    deploy_desk(rig)
    rig.do(alert("C1", "0.5", 100, because="A first sign"))
    rig.do(alert("C1", "0.9", 250, because="Three countries in an hour"))

    row = open_task()
    assert (row.priority, row.score, row.amount, row.alert_count) == (90, 0.9, 350, 2)
    assert (row.subject, row.reason, loads(row.columns)) == ("C1", "Three countries in an hour", {"Country": "Germany"})


def test_declared_facts_follow_the_variables_and_no_value_stops_the_case(rig):
    loan = task(process("loan"), "assess", priority="=urgency").end()
    rig.deploy(files_of(loan, amount="=sum", **{"column:Name": "=name", "column:Ratio": "=1 / sum"}))
    run = rig.start("loan", urgency=7, sum=4, name="Åsa")
    assert (open_task().amount, open_task().words) == (4, "\nåsa\n0.25")

    for odd in (0, 10**400, "x\0y", [{"a": None}] * 500, None):
        rig.do(SetVariables(run.id, {"sum": odd, "name": odd, "urgency": "high"}))

    assert (open_task().priority, open_task().amount, run.incidents()) == (7, None, [])


def test_an_alert_that_joins_as_the_verdict_is_submitted_wakes_the_task_and_must_be_seen(rig):
    deploy_desk(rig)
    ann = staff("ann")
    rig.do(alert("C1"))
    id = open_task().id
    rig.do(ClaimTask(id, actor=ann))
    rig.do(SnoozeTask(id, rig.now + timedelta(days=1), actor=ann))
    assert not open_task().has_news

    rig.do(alert("C1"))
    rig.do(SeeEvidence(id, 1, actor=staff("lea", "lead")))
    assert (open_task().has_news, open_task().snoozed_until) == (True, rig.now)
    with pytest.raises(NewEvidence):
        rig.do(CompleteTask(id, {"verdict": "genuine"}, evidence_seen=0, actor=ann))

    rig.do(SeeEvidence(id, 1, actor=ann))
    assert not open_task().has_news
    rig.do(CompleteTask(id, {"verdict": "genuine"}, evidence_seen=1, actor=ann))


def test_a_follow_up_date_starts_it_snoozed_and_a_snooze_must_end_in_the_coming_year(rig):
    started(rig, task(process("p"), "call", follow_up="P2D").end())

    assert open_task().snoozed_until == rig.now + timedelta(days=2)
    for days in (-1, 400):
        with pytest.raises(Rejection, match="in the future"):
            rig.do(SnoozeTask(open_task().id, rig.now + timedelta(days=days)))


def test_an_assignment_listener_hears_of_a_claim(rig):
    listener = tag("camunda:taskListener", event="assignment", **{"class": "announce"})
    heard = []
    rig.serve("announce", lambda job: heard.append(job.variables["task"]["assignee"]))
    started(rig, process("p").add("userTask", "review", extensions=listener).end())

    rig.do(ClaimTask(open_task().id, actor=staff("ann")))

    assert (heard, open_task().assignee) == (["ann"], "ann")


def test_a_handler_does_not_learn_whom_the_diagram_gave_a_task(rig):
    started(rig, task(process("p"), "answer", assignee="customer-7").end())
    id, ann = open_task().id, staff("ann")

    with pytest.raises(NotFound, match="there is no task"):
        rig.do(ClaimTask(id, actor=ann))
    rig.do(CompleteTask(id, actor=staff("customer-7", "party")))
    with pytest.raises(NotFound, match="there is no task"):
        rig.do(ClaimTask(id, actor=ann))


@pytest.mark.parametrize(("value", "said"), [(900, ": unusually high"), (1, ": unusually low"), (50, ""), ("DE", "")])
def test_a_rows_top_reason_says_which_way_its_value_is_off(rig, value, said):
    reason = {"label": "Amount", "value": value, "contribution": 1, "usual": [10, 80]}
    started(rig, process("p").user_task("look").end(), alerts=[{"reasons": [reason]}])

    assert open_task().reason == f"Amount{said}"
