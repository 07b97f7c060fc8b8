from functools import partial

import pytest

from bpmn.errors import Blocked, Forbidden, InvalidFiles
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, SetVariables, ThrowTaskError, access, apply
from orchestrator.processes.models import Task
from tests.orchestrator.repair.test_migrations import migrate
from tests.support.diagrams import for_each, process
from tests.support.instances import at_once, deploy, open_task, person, started
from tests.support.tasks import task

ANN, BOB, CY = person("ann"), person("bob"), person("cy")
ADMIN, SERVICE = person("ada", Role.ADMIN), person("app", Role.SERVICE)
CHECKS = {"fourEyes": "make"}


def checked(rules=CHECKS, **options):
    diagram = task(process("p").exclusive("again").user_task("make"), "check", rules=rules, **options)
    return diagram.exclusive("agreed").when("=redo").to("again").at("agreed").otherwise().end("done")


def side_by_side(before_make=lambda path: path):
    diagram = before_make(process("p").parallel("fork")).user_task("make").end().at("fork")
    return task(diagram, "check", rules=CHECKS).end()


def finish(rig, element, actor):
    rig.do(CompleteTask(open_task(element).id, actor=actor))


def allowed(element):
    people = [ANN, BOB, CY, ADMIN]
    return {each.name for each in people if access.workable_by(each).filter(element=element).exists()}


@pytest.mark.parametrize("maker", [ANN, ADMIN, SERVICE], ids=lambda actor: actor.name)
def test_the_maker_cannot_list_claim_be_given_or_end_the_check(rig, maker):
    run = started(rig, checked(), redo=False)
    finish(rig, "make", maker)
    check, other = open_task().id, person("root", Role.ADMIN)

    assert not access.workable_by(maker).exists()
    attempts = [
        ClaimTask(check, actor=maker),
        ClaimTask(check, maker.name, actor=other),
        AssignTask(check, maker.name, actor=other),
        CompleteTask(check, actor=maker),
        ThrowTaskError(check, "skip", actor=maker),
    ]
    assert [(type(result), "four-eyes" in str(result)) for result in apply(attempts)] == [(Forbidden, True)] * 5
    finish(rig, "check", BOB)
    assert run.ended_at() == "done"


def test_both_the_caller_and_the_assignee_count_as_makers(rig):
    started(rig, checked())
    rig.do(ClaimTask(open_task().id, actor=ANN))
    finish(rig, "make", ADMIN)

    assert allowed("check") == {"bob", "cy"}
    rig.do(AssignTask(open_task().id, "bob", actor=ADMIN))
    with pytest.raises(Forbidden, match="ada"):
        finish(rig, "check", ADMIN)


@pytest.mark.parametrize(("maker", "checker"), [("ann", "ANN "), ("Ann", "ann"), ("ÉMILE", "e\u0301mile")])
def test_another_spelling_of_the_makers_name_is_the_same_person(rig, maker, checker):
    started(rig, checked())
    rig.do(AssignTask(open_task().id, maker, actor=SERVICE))
    finish(rig, "make", SERVICE)
    check = open_task().id

    attempts = [AssignTask(check, checker, actor=ADMIN), CompleteTask(check, actor=person(checker))]
    assert [type(result) for result in apply(attempts)] == [Forbidden, Forbidden]
    assert not access.workable_by(person(checker)).exists()


def test_a_migration_that_adds_four_eyes_binds_the_open_check(rig):
    run = started(rig, checked({}))
    finish(rig, "make", ANN)

    migrate(rig, run, checked())

    assert allowed("check") == {"bob", "cy", "ada"}


def test_a_migration_must_say_what_became_of_the_task_that_is_to_be_checked(rig):
    def diagram(making):
        return task(process("p").user_task(making).service_task("wait", "slow"), "check", rules={"fourEyes": making})

    run = started(rig, diagram("make").end())
    finish(rig, "make", ANN)

    with pytest.raises(Blocked, match="map make to prepare"):
        migrate(rig, run, diagram("prepare").end())
    migrate(rig, run, diagram("prepare").end(), make="prepare")
    run.complete("wait")

    assert allowed("check") == {"bob", "cy", "ada"}


def test_the_makers_of_all_rounds_are_barred_and_a_checker_may_redo_the_work(rig):
    started(rig, checked(), redo=True)
    for element, actor in [("make", ANN), ("check", BOB), ("make", BOB)]:
        finish(rig, element, actor)

    assert allowed("check") == {"cy", "ada"}


def test_a_condition_that_comes_true_later_takes_the_check_from_the_maker_for_good(rig):
    run = started(rig, checked(CHECKS | {"fourEyesIf": "=amount > 1000"}), amount=10)
    finish(rig, "make", ANN)
    rig.do(ClaimTask(open_task().id, actor=ANN))

    rig.do(SetVariables(run.id, {"amount": 5000}))
    rig.do(SetVariables(run.id, {"amount": 10}))

    assert (open_task().assignee, allowed("check")) == (None, {"bob", "cy", "ada"})


def test_a_condition_that_cannot_be_judged_is_an_incident(rig):
    run = started(rig, checked(CHECKS | {"fourEyesIf": "=amount > 1000"}))
    finish(rig, "make", ANN)

    assert "amount is not defined" in run.incidents()[0].cause


def test_a_check_that_the_diagram_gives_to_the_maker_goes_to_the_leads_only(rig):
    started(rig, checked(assignee="ann"))
    finish(rig, "make", ANN)

    assert allowed("check") == {"ada"}
    rig.do(ClaimTask(open_task().id, actor=person("lea", Role.LEAD)))


@pytest.mark.parametrize(("first", "second"), [("make", "check"), ("check", "make")])
def test_of_parallel_tasks_one_person_gets_only_one(rig, first, second):
    started(rig, side_by_side())
    rig.do(ClaimTask(open_task(second).id, actor=ANN))
    finish(rig, first, ANN)

    assert (open_task().assignee, allowed(second)) == (None, {"bob", "cy", "ada"})


def test_checking_before_the_work_has_begun_bars_the_checker_from_it(rig):
    run = started(rig, side_by_side(lambda path: path.service_task("prepare", "slow")))
    finish(rig, "check", ANN)
    run.complete("prepare")

    assert allowed("make") == {"bob", "cy", "ada"}


def in_two_threads(commands):
    return [result for [result] in at_once(*(partial(apply, [command]) for command in commands))]


@pytest.mark.parametrize("together", [apply, in_two_threads])
def test_completing_both_at_the_same_moment_gets_one_through(rig, together):
    started(rig, side_by_side())

    results = together([CompleteTask(each.id, actor=ANN) for each in Task.objects.all()])

    assert {type(result) for result in results} == {type(None), Forbidden}


def test_a_multi_instance_that_names_itself_needs_different_people(rig):
    started(rig, task(process("p"), "sign", rules={"fourEyes": "sign"}, loop=for_each("=[1, 2]")).end())
    rig.do(CompleteTask(Task.objects.first().id, actor=ANN))

    assert allowed("sign") == {"bob", "cy", "ada"}


def test_the_maker_is_barred_in_a_called_process_too(rig):
    deploy(rig, task(process("sub"), "check", rules={"fourEyes": "p/make"}).end())
    started(rig, process("p").user_task("make").call("approval", "sub").end())
    finish(rig, "make", ANN)

    assert allowed("check") == {"bob", "cy", "ada"}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"fourEyes": "mkae"}, "no userTask with the id mkae"),
        ({"foureyes": "make"}, "did you mean casewright:fourEyes"),
        ({"fourEyesIf": "=true"}, "needs casewright:fourEyes"),
    ],
)
def test_a_slip_that_would_switch_it_off_is_refused(rig, rules, cause):
    with pytest.raises(InvalidFiles, match=cause):
        deploy(rig, checked(rules))


def test_a_task_in_another_file_is_looked_up_there(rig):
    caller = process("p").user_task("make").call("approval", "sub").end("done")

    def callee(named):
        return task(process("sub"), "check", rules={"fourEyes": named}).end()

    with pytest.raises(InvalidFiles, match="p has no user task mkae"):
        deploy(rig, caller, callee("p/mkae"))
    assert "four-eyes names the process p" in str(deploy(rig, callee("p/make")).warnings)
    deploy(rig, caller)
    with pytest.raises(InvalidFiles, match="p has no user task done"):
        deploy(rig, callee("p/done"))
    with pytest.raises(InvalidFiles, match="p has no user task make"):
        deploy(rig, process("p").user_task("renamed").call("approval", "sub").end())
