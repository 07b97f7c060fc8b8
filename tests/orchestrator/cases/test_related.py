from orchestrator.cases import facts, related, working
from orchestrator.cases.case import open_case
from orchestrator.people.accounts import ensure_user
from orchestrator.people.actors import Role
from orchestrator.processes import AssignTask, SetVariables
from tests.support.cases import assessment, task_of
from tests.support.instances import person

ANN = person("ann")


def linked(subject):
    found = related.linked_cases(open_case(task_of(subject), ANN), ANN)
    return {(s.name, s.value): ([other.instance.business_key for other in s.listed], s.endings) for s in found}


def test_cases_that_share_a_value_are_named_only_to_those_who_may_open_them(rig):
    rig.deploy(assessment(links="applicant.employer, terminal"))
    rig.start("assessment", "mine", applicant={"employer": "Acme"}, alerts=[{"event": {"terminal": 7}}])
    rig.start("assessment", "open", applicant={"employer": "Acme"}, terminal=[7, None, "x" * 999])
    rig.start("assessment", "taken", applicant={"employer": "Acme"})
    rig.start("assessment", "apart", applicant={"employer": 7})
    rig.do(AssignTask(task_of("taken"), "bob"))

    assert linked("mine") == {
        ("applicant employer", "Acme"): (["open"], [("Open", 1)]),
        ("terminal", "7"): (["open"], []),
    }


def test_links_follow_the_variables_and_outlast_the_case(rig):
    rig.deploy(assessment(links="payee"))
    first = rig.start("assessment", "first", payee="typo")
    rig.start("assessment", "second", payee="DE02")
    rig.start("assessment", "third", payee="typo")

    rig.do(SetVariables(first.id, {"payee": "DE02"}))
    working.submit(task_of("first"), person("bob"), {"outcome": "grant"})
    first.complete("approve")

    assert (linked("second"), linked("third")) == ({("payee", "DE02"): ([], [("Decided", 1)])}, {})


def test_facts_are_those_that_the_process_names_or_else_all(rig):
    variables = {"applicant": {"name": "Kim", "income": 52000}, "none": None, "lines": [{"sum": 1}, {"tax": 2}]}
    rig.deploy(assessment())
    rig.start("assessment", "all", **variables)
    rig.deploy(assessment(facts="applicant.income as Yearly income, missing.path"))
    rig.start("assessment", "named", **variables)
    everything, named = open_case(task_of("all"), ANN), open_case(task_of("named"), ANN)

    assert facts.facts_of(everything) == [("applicant name", "Kim"), ("applicant income", 52000)]
    assert facts.facts_of(named) == [("Yearly income", 52000)]
    assert [(table.name, table.columns) for table in facts.tables_of(everything)] == [("lines", ["sum", "tax"])]


def test_an_event_and_its_features_are_facts_under_their_own_names(rig):
    rig.deploy(assessment())
    event = {"id": "C-1", "type": "Claim", "position": 5, "policy": "P-7"}
    rig.start("assessment", "claim", event=event, features={"claims": 3})
    rig.start("assessment", "party", event={"type": "Wedding"})

    found = [dict(facts.facts_of(open_case(task_of(subject), ANN))) for subject in ("claim", "party")]
    assert found == [{"Claim": "C-1", "policy": "P-7", "claims": 3}, {"event type": "Wedding"}]


def test_what_a_customer_chose_is_not_an_earlier_cases_outcome(rig):
    pat = ensure_user("pat", [Role.PARTY]).actor
    rig.deploy(assessment())
    for actor in (pat, person("bob")):
        run = rig.start("assessment", "L1")
        rig.do(AssignTask(task_of("L1"), actor.name))
        working.submit(task_of("L1"), actor, {"outcome": "refuse"})
        run.complete("approve")
    rig.start("assessment", "L1")

    earlier = related.earlier_cases(open_case(task_of("L1"), ANN), ANN)

    assert [(other.choice, other.ending, other.task) for other in earlier] == [
        ("Refuse", "Decided", None),
        ("", "Decided", None),
    ]
