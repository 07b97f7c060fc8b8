import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orchestrator.catalog.browsing import zipped
from orchestrator.catalog.models import Deployment
from orchestrator.solutions import Solution, deploy
from orchestrator.solutions.drafts import editing, publishing
from orchestrator.solutions.drafts.deployed import deployed_files
from orchestrator.solutions.drafts.models import SolutionDraft
from tests.support.cases import signed_in
from tests.support.diagrams import process
from tests.support.drafts import address_of, designer, draft_of
from tests.support.sheets import claims, sheet
from tests.webapp.pages.test_design import unzipped
from webapp.design.editors import STARTERS, opened


@pytest.fixture
def dee(sqlite):
    return signed_in("dee", "designer")


def test_a_zip_that_cannot_run_opens_as_a_draft_and_comes_back_unchanged(dee):
    files = {"a.bpmn": b"<broken \xff", "forms/b.form": b"[]", "c.dmn": b"", "scenarios.xlsx": b"PK"}
    dee.post("/design/drafts", {"files": SimpleUploadedFile("claims.zip", zipped(files))})
    draft = SolutionDraft.objects.get(solution="claims")

    assert [dee.get(address_of(draft, name)).context["opened"].editor for name in files] == ["text"] * 3 + [""]
    for page in ("findings", "try", "scenarios"):
        assert "not well-formed XML" in dee.get(f"{address_of(draft)}/{page}").text
    assert "Mend the errors first" in dee.get(f"{address_of(draft)}/publish").text
    assert unzipped(dee.get(f"{address_of(draft)}/download")) == files


def test_each_kind_of_new_file_is_valid_from_the_start(dee):
    dee.post("/design/drafts", {"blank": "3 <Prüfungen> & co"})
    draft = SolutionDraft.objects.get()
    for suffix in STARTERS:
        dee.post(f"{address_of(draft)}/new-file", {"name": "Second", "suffix": suffix})

    assert (len(editing.contents(draft)), publishing.check(draft).errors) == (7, [])


def test_a_diagram_gets_the_panel_of_its_dialect_and_an_old_table_opens_as_a_new_one():
    def panel(**attributes):
        return opened("a.bpmn", process("a").add("userTask", "t", attributes=attributes).xml()).camunda

    old = b'<definitions xmlns="http://www.omg.org/spec/DMN/20151101/dmn.xsd"><decision id="d" name="D"/></definitions>'
    assert (panel(), panel(**{"camunda:assignee": "ann"})) == (8, 7)
    assert all(part in opened("a.dmn", old).text for part in ("20191111/MODEL/", "DMNShape"))


def test_a_failing_sheet_shows_its_first_difference_and_stops_publishing(dee):
    draft = draft_of(
        claims() | {"scenarios.csv": sheet("Scenario | Big\nStart | claim\nwith amount | 900\nExpect end | Paid")}
    )
    seen = dee.get(f"{address_of(draft)}/publish").context["plan"].fingerprint

    assert all(part in dee.get(f"{address_of(draft)}/scenarios").text for part in ("Cell B4", "1 of 3 rules"))
    refused = dee.post(f"{address_of(draft)}/publish", {"seen": seen})
    assert (refused.status_code, "B4" in refused.text, Deployment.objects.exists()) == (422, True, False)


def test_a_refused_step_is_not_kept_and_a_run_is_replayed_on_the_edited_draft(dee):
    draft = draft_of(claims())
    address = f"{address_of(draft)}/try"
    dee.post(
        address,
        {"label": "Event", "subject": "Claimed", "with.customer": "007", "kind.customer": "string", "with.amount": "9"},
    )
    dee.post(address, {"label": "Start", "subject": "claim", "lines": "amount = 900\ncustomer.age: 40"})
    refused = dee.post(address, {"label": "Answer", "subject": "review", "answers": json.dumps({"verdict": "no"})})

    state = dee.get(address).context["state"]
    assert (refused.status_code, len(dee.get(address).context["steps"])) == (400, 2)
    assert (state.events[0]["customer"], state.instances[-1].variables["customer"]) == ("007", {"age": 40})
    assert state.instances[-1].marks["active"].keys() == {"review"}
    editing.put(draft.id, {"claim.bpmn": process("claim").end("at_once").xml()}, designer("dee"))
    assert dee.get(address).context["state"].instances[-1].end == "at_once"


def test_rolling_back_shows_what_it_would_undo(dee):
    old, new = ({"a.bpmn": process("a").task(step).end("done").xml()} for step in ("old", "new"))
    address = f"/design/deployments/{deploy(Solution('claims', old)).deployment.id}/roll-back"
    deploy(Solution("claims", new))

    shown = dee.get(address).context
    live, then = shown["changes"][0]["pictures"]
    assert ("new" in live["marks"]["removed"], "old" in then["marks"]["added"]) == (True, True)
    dee.post(address, {"seen": shown["plan"].fingerprint})
    assert deployed_files("claims") == old


def test_an_uploaded_sheet_joins_its_solution_without_the_lock_file_beside_it(dee, rig):
    rig.deploy("stock_measures")
    names = ["stock_measures.scenarios.csv", "~$stock_measures.scenarios.xlsx"]

    dee.post("/design/drafts", {"files": [SimpleUploadedFile(name, b"Scenario") for name in names]})

    draft = SolutionDraft.objects.get(solution="stock_measures")
    assert sorted(unzipped(dee.get(f"{address_of(draft)}/download"))) == ["stock_measures.rules.yaml", names[0]]
