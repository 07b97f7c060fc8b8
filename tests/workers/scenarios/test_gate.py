from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from bpmn.errors import InvalidFiles, Rejection
from orchestrator.catalog.models import Deployment
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.processes import models, waking
from orchestrator.solutions import Solution, deploy, find_solution, sheets
from tests.support.diagrams import process
from tests.support.sheets import claims, sheet
from workers.scenarios import run_sheets

GOOD = sheet("Scenario | Small\nStart | claim\nwith amount | 99\nExpect waiting at | Pay out")
BAD = GOOD.replace(b"99", b"100")
SAID = "scenarios.csv: B4: Small: expected it to wait at"
STRICTER = {"routing.dmn": claims()["routing.dmn"].replace(b"100", b"50")}


def solution(**named):
    return Solution("claims", claims() | {f"{name}.csv": content for name, content in named.items()})


@pytest.fixture
def examined(monkeypatch):
    runs = []
    monkeypatch.setattr(sheets, "examiners", [*sheets.examiners, runs.append])
    return runs


def test_a_passing_sheet_is_stored_and_its_run_leaves_no_trace(database, monkeypatch):
    woken = []
    monkeypatch.setattr(waking, "listeners", [woken.append])

    deployed = deploy(solution(scenarios=GOOD))

    assert (deployed.new_sheets, sheets.stored_sheets("claims")) == (["scenarios.csv"], {"scenarios.csv": GOOD})
    assert (models.Instance.objects.count(), woken) == (0, [])


@pytest.mark.parametrize("door", ["/design/upload", "/engine-rest/deployment/create"])
def test_a_failing_sheet_stops_an_upload(sqlite, door):
    user = ensure_user("dee", ["designer"], [])
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {issue_token(user)}"})
    client.force_login(user)
    files = [SimpleUploadedFile(*file) for file in solution(scenarios=BAD).files.items()]

    response = client.post(door, {"files": files})

    assert response.status_code in (400, 422)
    assert "B4" in response.text
    assert not Deployment.objects.exists()


def test_the_commands_tell_the_difference_and_what_is_not_covered(casewright, sqlite, tmp_path):
    (folder := tmp_path / "claims").mkdir()
    for name, content in (solution(scenarios=BAD).files | {"~$scenarios.xlsx": b"lock"}).items():
        (folder / name).write_bytes(content)

    ran, deployed = casewright("scenarios", folder, check=False), casewright("deploy", folder, check=False)

    assert (ran.returncode, deployed.returncode, Deployment.objects.count()) == (1, 1, 0)
    assert SAID in ran.stdout
    assert SAID in deployed.stderr
    assert "decision routing: 1 of 3 rules covered\n  not covered: rule 1\n" in ran.stdout


def test_a_file_that_comes_alone_must_pass_the_stored_sheets(sqlite):
    deploy(solution(scenarios=GOOD))

    with pytest.raises(InvalidFiles, match=SAID):
        deploy(Solution(None, STRICTER))

    assert deploy(Solution(None, STRICTER | {"scenarios.csv": GOOD.replace(b"99", b"49")})).new_versions


def test_a_sheet_that_comes_alone_joins_its_solution_and_a_whole_solution_replaces_all(sqlite):
    with pytest.raises(Rejection, match="needs its solution"):
        deploy(Solution(None, {"scenarios.csv": GOOD}))
    deploy(solution(scenarios=GOOD))

    deploy(Solution("claims", {"more scenarios.csv": GOOD}))
    joined = sheets.stored_sheets("claims")
    deploy(solution(new_scenarios=GOOD))

    assert joined.keys() == {"scenarios.csv", "more scenarios.csv"}
    assert sheets.stored_sheets("claims").keys() == {"new_scenarios.csv"}


def test_a_sheet_runs_with_the_live_solutions_that_its_own_uses(sqlite):
    deploy(solution())
    caller = process("caller").call("call", "claim").end().xml()

    assert deploy(Solution("other", {"c.bpmn": caller, "scenarios.csv": GOOD.replace(b"claim", b"caller")})).new_sheets


def test_only_bytes_that_are_not_known_to_pass_are_run(sqlite, examined):
    deploy(find_solution("card_fraud"))
    first, again = deploy(solution(scenarios=GOOD)), deploy(solution(scenarios=GOOD))

    assert (len(examined), again.deployment, again.new_sheets) == (1, first.deployment, [])


def test_a_run_without_end_stops_at_the_limit_and_names_its_cell(settings):
    settings.LIMITS = replace(settings.LIMITS, scenario_seconds=1)
    endless = process("p").exclusive("again").service_task("work").to("again").xml()
    table = "Scenario | A\nStart | p\nStand in for | work\nExpect waiting at | nothing"

    [failure] = run_sheets({"p.bpmn": endless, "scenarios.csv": sheet(table)}).failures

    assert "the limit of 1 seconds (CASEWRIGHT_LIMIT_SCENARIO_SECONDS)" in failure.message
