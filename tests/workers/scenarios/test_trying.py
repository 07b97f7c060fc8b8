import csv
import io
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from bpmn.errors import InvalidFiles
from tests.support.diagrams import process
from tests.support.sheets import claims, sheet
from workers.scenarios import Action, as_column, run_sheets, try_out

START = Action("Start", "claim", {"amount": Decimal("1.234") * 1000}, {"key": "007"})
REVIEW = Action("Answer", "review", {"verdict": "pay", "note": "=1+1", "urgent": False}, {"as": "anna"})


def offers(state, *labels):
    return [(offer.label, offer.subject) for offer in state.offers if offer.label in labels]


def cells_of(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=separator))


def test_before_any_action_it_offers_the_ways_to_begin():
    state = try_out(claims(), [])

    assert state.instances == []
    assert offers(state, "Start", "Event", "Decide") == [
        ("Start", "claim"),
        ("Event", "Claimed"),
        ("Decide", "routing"),
    ]


def test_it_shows_the_path_the_form_and_the_next_timer():
    state = try_out(claims(), [START, Action("Wait", "3 hours")])

    [instance], task = state.instances, state.offers[0]
    assert state.now == datetime(2030, 1, 7, 12, tzinfo=UTC)
    assert (instance.marks["active"], instance.marks["taken"]["small-review"]) == ({"review": 1}, 1)
    assert (instance.key, instance.variables["amount"], state.decisions[0].rules) == ("007", 1234, ("r2",))
    assert (task.label, task.name, task.form["schema"]["id"]) == ("Answer", "Review", "verdict")
    assert offers(state, "Time") == [("Time", "2030-01-09T09:00:00Z")]


def test_what_is_offered_can_be_done():
    [timer] = offers(try_out(claims(), [START]), "Time")

    assert try_out(claims(), [START, Action(*timer)]).instances[0].end == "late"


def test_a_refused_action_says_why_and_changes_nothing():
    state = try_out(claims(), [START, Action("Answer", "review"), Action("Worker", "pay")])

    assert "required" in state.refusals[1]
    assert "has no waiting job" in state.refusals[2]
    assert offers(state, "Answer") == [("Answer", "review")]


def test_an_incident_is_shown_on_its_element():
    state = try_out(claims(), [Action("Start", "claim")])

    assert (state.instances[0].marks["failed"], state.incidents[0].element) == ({"choose": 1}, "choose")


def test_a_draft_that_cannot_run_gives_its_findings():
    with pytest.raises(InvalidFiles, match=r"claim\.bpmn:1: this is not well-formed"):
        try_out(claims() | {"claim.bpmn": b"<"}, [])


def test_a_saved_run_passes_and_then_notices_a_change():
    actions = [START, REVIEW, Action("Answer", "approve", options={"as": "anna"}), Action("Answer", "approve")]

    saved = {"scenarios.csv": as_column(claims(), actions, "Note")}

    changed = claims() | {"routing.dmn": claims()["routing.dmn"].replace(b">5000<", b">4000<")}
    assert ["Expect waiting at", "Pay out"] in cells_of(saved["scenarios.csv"])
    assert [(case.name, case.failure) for case in run_sheets(claims() | saved).cases] == [("Note", None)]
    assert "4000" in run_sheets(changed | saved).failures[0].message


def test_a_run_joins_a_sheet_in_the_rows_that_it_has():
    before = sheet("Title\nScenario | Old\nStart | claim\nwith amount | 0,5\nExpect waiting at | pay", ";")

    after = as_column(claims(), [START, REVIEW], "New", before)

    report = run_sheets(claims() | {"scenarios.csv": after})
    assert ["Start", "claim", "claim"] in cells_of(after, ";")
    assert [(case.name, case.failure) for case in report.cases] == [("Old", None), ("New", None)]


def test_any_value_comes_back_as_it_was_and_none_is_a_formula():
    chance = random.Random(6)
    pieces = [
        *"=+-@\"'\\[]{}()<>,;.%#\n\t 0179",
        "null",
        "true",
        "about ",
        "date(",
        "Jan 3 2030",
        "é",
        "😀",
        "NA",
        "E+1",
    ]
    texts = ["".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(300)]
    others = [None, True, -5, Decimal("1.234"), 10**20, date(2030, 2, 1), time(9, 30), timedelta(hours=4)]
    others += [datetime(2030, 1, 2, 3, 4, tzinfo=UTC), [1, "a", date(2030, 1, 2)], {"a b": {"c": None}}]
    values = {f"v{number}": value for number, value in enumerate(texts + others)} | {"=a.b c:": 1}
    files, actions = {"p.bpmn": process("p").end().xml()}, [Action("Start", "p", values)]

    rows = cells_of(as_column(files, actions, "=cmd()"))

    assert try_out(files, actions).instances[0].variables == values
    assert sum(row[0].startswith("Expect variable") for row in rows) == len(values)
    assert {cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))} == {"-5"}
