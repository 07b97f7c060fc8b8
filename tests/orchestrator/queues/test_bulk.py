from orchestrator.people.actors import Role
from orchestrator.processes import ClaimTask, CompleteTask, apply
from orchestrator.processes.models import Task
from orchestrator.queues import bulk
from tests.support.cases import task_of
from tests.support.instances import person
from tests.support.tasks import alert, staff

ANN, BOB = person("ann", groups=["fraud"]), person("bob", groups=["fraud"])


def items(*cards):
    return [bulk.Item(task_of(card)) for card in cards]


def completed(selected, actor, **answers):
    like, _ = bulk.form_for(selected, actor)
    return [result.refusal for result in bulk.complete(selected, actor, like, answers)]


def test_bulk_complete_leaves_open_what_has_new_evidence_another_step_or_another_holder(rig):
    cards = "plain", "joined", "checked", "taken"
    apply([alert(card) for card in cards])
    rig.do(CompleteTask(task_of("checked"), {"verdict": "fraud"}, actor=BOB))
    selected = items(*cards)
    rig.do(alert("joined"))
    rig.do(ClaimTask(task_of("taken"), actor=BOB))

    assert completed(selected, person("ada", Role.ADMIN), verdict="genuine") == [
        None,
        "this case has new evidence; answer it on its own page",
        "the answers were for the step 'Triage', and this is another",
        "bob has claimed this task",
    ]
    assert [run.ended_at() for run in rig.runs("desk")] == ["cleared", None, None, None]


def test_bulk_complete_obeys_the_form_and_four_eyes_and_claims_nothing_in_vain(rig):
    apply([alert("a"), alert("b")])
    assert completed(items("a"), ANN, verdict="maybe") == ["verdict: Choose one of the options."]
    assert not Task.objects.exclude(assignee=None).exists()
    completed(items("a"), BOB, verdict="fraud"), completed(items("b"), ANN, verdict="fraud")

    bobs, own = completed(items("a", "b"), ANN)

    assert bobs == "this is a four-eyes check; read the proposal and answer it on its own page"
    assert "four-eyes" in own and own != bobs
    assert list(Task.objects.filter(ended_at=None).values_list("assignee", flat=True)) == [None, None]


def test_bulk_assign_reports_each_task_and_tells_an_outsider_nothing(rig):
    apply([alert("a"), alert("b")])
    lead, bob = staff("lea", "lead"), staff("bob")
    rig.do(CompleteTask(task_of("b"), {"verdict": "fraud"}, actor=bob))

    assert bulk.assignees_for(items("b"), lead) == ["lea"]
    given, barred = bulk.assign(items("a", "b"), lead, "bob")
    assert given.refusal is None and "four-eyes" in barred.refusal
    [unseen] = bulk.claim(items("b"), person("out"))
    assert (unseen.task, "there is no task" in unseen.refusal) == (None, True)
