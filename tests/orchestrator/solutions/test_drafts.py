import json

import pytest

from bpmn.errors import Conflict, Forbidden, InvalidFiles, Rejection
from orchestrator import catalog
from orchestrator.audit.log import entries
from orchestrator.catalog.models import Deployment
from orchestrator.people.accounts import ensure_user
from orchestrator.solutions import Solution, deploy, sheets
from orchestrator.solutions.drafts import editing, publishing, starting
from orchestrator.solutions.drafts.deployed import deployed_files
from orchestrator.solutions.drafts.differences import FileChange
from orchestrator.solutions.drafts.editing import Saving, digest
from orchestrator.solutions.drafts.texts import text_of
from tests.orchestrator.solutions.test_diagram_forms import camunda
from tests.support.diagrams import process
from tests.support.drafts import designer, draft_of
from tests.support.sheets import claims


def diagram(key, step="work"):
    return process(key).task(step).end("done").xml()


FILES = {"a.bpmn": diagram("a"), "b.bpmn": diagram("b")}


@pytest.fixture(autouse=True)
def examiners(monkeypatch):
    monkeypatch.setattr(sheets, "examiners", [])
    return sheets.examiners


def save(draft, who, content, base=FILES["a.bpmn"], sequence=1, **options):
    saving = Saving(content, digest(base), f"{who}'s window", sequence, **options)
    return editing.save(draft.id, draft.files.earliest("id").id, saving, designer(who))


def aside(draft):
    return [(bytes(each.content), each.aside) for each in editing.put_aside(draft)]


def publish(draft, **options):
    draft.refresh_from_db()
    return publishing.publish(draft.id, publishing.plan_of(draft).fingerprint, designer("dee"), **options)


def test_the_later_of_two_editors_goes_on_in_a_copy(database):
    draft = draft_of(FILES)
    save(draft, "dee", b"<broken")
    save(draft, "ben", b"one")
    saved = save(draft, "ben", b"two", sequence=2)

    assert (editing.contents(draft)["a.bpmn"], aside(draft)) == (b"<broken", [(b"two", "dee saved first")])
    save(draft, "dee", b"newer", sequence=2)
    with pytest.raises(Conflict, match="dee has changed"):
        editing.restore(draft.id, saved.copy.id, designer("ben"), saved.file.sha256)
    editing.restore(draft.id, saved.copy.id, designer("ben"), digest(b"newer"))
    assert (editing.contents(draft)["a.bpmn"], aside(draft)) == (b"two", [(b"newer", "replaced by ben")])
    assert save(draft, "dee", b"unaware", base=b"newer", sequence=3).copy


def test_a_lost_answer_is_no_conflict_and_a_late_save_undoes_nothing(sqlite):
    draft = draft_of(FILES)
    for sequence in (1, 3, 2):
        save(draft, "dee", b"%d" % sequence, sequence=sequence)

    assert (editing.contents(draft)["a.bpmn"], aside(draft)) == (b"3", [])


def test_a_save_follows_a_renamed_file_and_outlasts_a_deleted_one(database):
    draft = draft_of(FILES)
    file = draft.files.earliest("id")
    editing.rename(draft.id, file.id, "c.bpmn", designer("ben"))
    save(draft, "dee", b"one")
    editing.delete(draft.id, file.id, designer("ben"))
    editing.restore(draft.id, save(draft, "dee", b"two", sequence=2).copy.id, designer("dee"))

    assert (editing.contents(draft)["c.bpmn"], aside(draft)) == (b"two", [(b"one", "deleted by ben")])


def test_the_original_is_kept_where_an_editor_could_not_read_it_all(sqlite):
    draft = draft_of(FILES)
    for sequence in (1, 2):
        save(draft, "dee", b"%d" % sequence, sequence=sequence, keeps_original=True)

    assert [content for content, _ in aside(draft)] == [FILES["a.bpmn"]]


@pytest.mark.parametrize("name", ["../a.bpmn", "/a.bpmn", "a\n.bpmn", ".hidden.bpmn", "a.exe", "b.bpmn"])
def test_a_name_that_no_solution_could_hold_is_refused(sqlite, name):
    draft = draft_of(FILES)
    with pytest.raises(Rejection):
        editing.rename(draft.id, draft.files.earliest("id").id, name, designer("dee"))


def test_a_handler_cannot_reach_a_draft(sqlite):
    with pytest.raises(Forbidden):
        editing.find_draft(draft_of(FILES).id, ensure_user("hal", ["handler"]).actor)


def test_publishing_over_a_newer_live_version_needs_consent(database):
    deploy(Solution("claims", FILES))
    draft = starting.from_live("claims", designer("dee"))
    editing.put(draft.id, {"a.bpmn": diagram("a", "mine")}, designer("dee"))
    deploy(Solution("claims", {"a.bpmn": diagram("a", "theirs"), "b.bpmn": diagram("b", "theirs")}))

    with pytest.raises(Conflict, match=r"the live a\.bpmn, b\.bpmn changed"):
        publish(draft)
    publishing.catch_up(draft.id, designer("dee"))
    with pytest.raises(Conflict, match=r"the live a\.bpmn changed"):
        publish(draft)
    publish(draft, overwrite=True)

    assert deployed_files("claims") == {"a.bpmn": diagram("a", "mine"), "b.bpmn": diagram("b", "theirs")}
    assert entries(action="Publish").get().details["replaced"] == ["a.bpmn"]
    editing.put(draft.id, FILES, designer("dee"))
    assert publish(draft).has_changed


def test_only_what_was_shown_is_published(sqlite):
    draft = draft_of(FILES)
    seen = publishing.plan_of(draft).fingerprint
    save(draft, "ben", diagram("a", "unseen"))

    with pytest.raises(Conflict, match="since this page was shown"):
        publishing.publish(draft.id, seen, designer("dee"))


def test_a_deployment_that_comes_while_the_sheets_run_is_not_overwritten(database, examiners):
    theirs = {"a.bpmn": diagram("a", "theirs")}
    examiners.append(lambda files: deploy(Solution("claims", theirs)))

    with pytest.raises(Conflict):
        publish(draft_of(FILES | {"scenarios.csv": b"Scenario"}))
    assert deployed_files("claims") == theirs


def test_the_last_sheet_is_removed_by_publishing_without_it_and_comes_back_with_a_roll_back(database):
    first = FILES | {"scenarios.csv": b"Scenario"}
    deployment = deploy(Solution("claims", first)).deployment
    assert publish(draft_of(FILES)).removed_sheets == ["scenarios.csv"]
    publish(draft_of({"a.bpmn": diagram("a", "later")}))
    assert deployed_files("claims") == FILES | {"a.bpmn": diagram("a", "later")}

    publishing.roll_back(deployment, publishing.plan_back_to(deployment).fingerprint, designer("ben"), reason="Wrong")

    assert (deployed_files("claims"), catalog.current().newest("process", "a").number) == (first, 3)
    assert [(each.actor, each.reason) for each in entries(action="RollBack")] == [("ben", "Wrong")]


def test_a_draft_that_cannot_run_is_kept_but_not_published(sqlite):
    draft = starting.from_upload(Solution(None, {"a.bpmn": b"<broken"}), designer("dee"))

    assert [each.file for each in publishing.check(draft).errors] == ["a.bpmn"]
    with pytest.raises(InvalidFiles):
        publish(draft)
    assert not Deployment.objects.exists()


def test_a_form_that_was_drawn_from_a_diagram_does_not_take_its_place(sqlite):
    files = {"p.bpmn": camunda('<camunda:formField id="a"/>')}
    deploy(Solution("claims", files))

    assert deployed_files("claims") == files
    assert publishing.runnable(draft_of(FILES)) == files | FILES


def said(name, before, after):
    return [(each.verb, each.kind, each.facts) for each in FileChange(name, before, after).changes]


def test_changes_are_told_in_each_file_s_own_terms():
    files = claims()
    bpmn, dmn, form = files["claim.bpmn"], files["routing.dmn"], files["verdict.form"]
    reordered = json.loads(form) | {"components": json.loads(form)["components"][::-1]}

    assert said("a.bpmn", bpmn, bpmn.replace(b'"bank"', b'"post"')) == [
        ("changed", "service task", [("taskDefinition type", "bank", "post")])
    ]
    assert said("a.bpmn", bpmn, bpmn.replace(b"><", b">\n<")) == []
    assert said("a.dmn", dmn, dmn.replace(b"99999", b"1")) == [("changed", "rule", [("outputEntry 2", "99999", "1")])]
    assert said("a.form", form, json.dumps(reordered).encode()) == [
        ("changed", "field", [("comes before", "", "Your verdict")])
    ]
    assert said("a.rules.yaml", b"a\nb\n", b"a\n") == [("removed", "line", [("", "b", "")])]


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "UTF-8"])
def test_a_file_opens_as_text_in_its_own_encoding(encoding):
    text = '<?xml version="1.0" encoding="{}"?><a name="Prüfung"/>'

    assert text_of(text.format(encoding).encode(encoding)) == text.format("UTF-8")
