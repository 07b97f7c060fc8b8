import io
from datetime import date

import openpyxl
import pytest

from bpmn.errors import InvalidFiles
from orchestrator.examples import examples
from orchestrator.solutions import find_solution
from tests.support import decisions
from tests.support.diagrams import process, timer
from tests.support.sheets import claims, rows_in, sheet
from workers.scenarios import run_sheets

WHOLE = """
Scenario                | Small          | Large           | Nobody looks | Account closed
Start                   | claim          | INSURANCE CLAIM | claim        | claim
with amount             | 99.50          | 1,200.50        | 100          | 5
Expect result route     | auto           | review          |              |
Expect rules            | 1              | r2              |              |
Expect task             |                | review          |              |
with groups             |                | clerks          |              |
Wait                    |                |                 | 1 day 23 hours 59 min |
Expect waiting at       | Pay out        | Review          | Review       |
Wait                    |                |                 | 1 minute     |
Answer                  |                | review          |              |
as                      |                | anna            |              |
with Your verdict       |                | pay it          |              |
with urgent             |                | yes             |              |
with pay on             |                | 31.01.2030      |              |
Answer                  |                | Approve         |              |
as                      |                | anna            |              |
Expect refusal          |                | four-eyes       |              |
Answer                  |                | Approve         |              |
as                      |                | ben             |              |
Expect job              | bank           |                 |              |
with amount             | about 100      |                 |              |
Worker                  | Pay out        | bank            |              | pay
with receipt.number     | 007            | 12              |              |
error                   |                |                 |              | CLOSED
Expect end              | Paid           | Paid            | late         | unpaid
Expect path             | Amount > 100? > Pay out | Review > Approve > Paid | |
Expect not reached      | Review; Approve |                | Approve      |
Expect variable Receipt.number | 007     | >= 12           |              |
Expect variable verdict | null           | pay             |              |
Expect variable pay_on  |                | Jan 31, 2030    |              |
"""


def run(content, files=None, name="scenarios.csv"):
    return run_sheets((files or claims()) | {name: sheet(content) if isinstance(content, str) else content})


def failures(content, **options):
    return [f"{failure.element}: {failure.message}" for failure in run(content, **options).failures]


def one_case(rows):
    return "Scenario | A\n" + rows.replace(" / ", "\n")


def test_cases_run_through_forms_four_eyes_timers_and_workers():
    report = run(WHOLE)

    assert report.failures == []
    assert [case.name for case in report.cases] == ["Small", "Large", "Nobody looks", "Account closed"]


def test_it_reports_the_elements_and_rules_that_no_case_reaches():
    coverage = {part.key: part for part in run(WHOLE).coverage}

    assert (coverage["claim"].missed, coverage["routing"].missed) == ({}, {"r3": "rule 3"})
    assert len(coverage["intake"].missed) == coverage["intake"].total == 6


def test_events_messages_signals_and_stand_ins_reach_a_called_process():
    assert not failures("""
        Scenario          | A
        Time              | 2031-05-06 10:00
        Stand in for      | bank
        with receipt      | R1
        Event             | claimed
        with Customer     | 0042
        with amount       | 10
        Expect event      | Claimed
        with time         | 2031-05-06 12:00+02:00
        with customer     | 0042
        times             | 1
        Message           | papers came
        key               | 0042
        Expect waiting at | opening
        Signal            | Office opens
        Expect path       | copy > handle > Pay out > Paid > handled
        Look at           | claim
        Expect end        | Paid
        Expect variable receipt | R1
    """)


SMALL, LARGE = "Start | claim / with amount | 5 / ", "Start | claim / with amount | 500 / "


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (SMALL + "Expect end | Paid", 'B4: A: expected the end "Paid", but it waits at "Pay out"'),
        (SMALL + "Expect end | Payd", "B4: A: there is no element 'Payd'; did you mean"),
        (SMALL + "Expect waiting at | nothing", "B4: A: expected it to wait at nothing, but"),
        (SMALL + "Expect waiting at | pay; review", "B4: A: expected it to wait at"),
        (SMALL + "Expect path | pay > choose", 'B4: A: expected "Choose a route" after "Pay out"'),
        (SMALL + "Expect not reached | pay", 'B4: A: "Pay out" was reached'),
        (SMALL + "Expect variable amount | > 5", "B4: A: expected amount to be > 5, but it is 5"),
        (SMALL + "Expect variable amuont | 5", 'B4: A: amuont is not set; did you mean "amount"?'),
        (SMALL + "Expect result route | review", 'B4: A: expected route to be review, but it is "auto"'),
        (SMALL + "Expect rules | 1, 2", "B4: A: expected the rules 1, 2, but those that matched are: 1"),
        (SMALL + "Expect event | Claimed", "B4: A: no Claimed has been logged"),
        (SMALL + "Expect event | Claimed / with amuont | 1 / times | 0", "B5: A: there is no field 'amuont'"),
        (SMALL + "Expect job | pay / with amount | 6", "B5: A: expected amount to be 6"),
        (SMALL + "Expect incident | pay", 'B4: A: "Pay out" has no incident'),
        (SMALL + "Expect refusal | yes", "B4: A: expected a refusal"),
        (SMALL + "Worker | pay / failure | No money / Expect waiting at | pay", "B4: A: this led to an incident"),
        (SMALL + "Worker | pay / failure | No money / Expect incident | pay / saying | closed", "B7: A: the incident"),
        (SMALL + "Wait | soon / Expect end | Paid", "B4: A: 'soon' is not a length of time"),
        (SMALL + "Time | 2020-01-01 / Expect end | Paid", "B4: A: time cannot go back"),
        (SMALL + "Answer | review / Expect end | Paid", 'B4: A: "Review" has no open task; it waits at "Pay out"'),
        (LARGE + "Answer | review / with verdict | maybe / Expect end | Paid", "B5: A: this was refused: verdict"),
        (LARGE + "Answer | review / groups | cooks / with verdict | pay / Expect end | Paid", "B4: A: this was refu"),
        (LARGE + "Expect task | review / with assignee | anna", "B5: A: expected assignee to be anna, but it is null"),
        ("Start | claim / with day | 01/02/2030 / Expect end | Paid", "B3: A: '01/02/2030' may be 2030-02-01 or"),
        ("Event | Claimed / with customer | x / with amount | lots / Expect end | Paid", "B4: A: expected a number"),
        ("Decide | routing / with amonut | 5 / Expect rules | 1", "B3: A: there is no input 'amonut'; did you mean"),
    ],
)
def test_the_first_difference_is_told_with_its_cell(rows, said):
    [failure] = failures(one_case(rows))

    assert failure.startswith(said)


def test_an_incident_that_is_expected_passes():
    assert not failures(one_case("Start | claim / Expect incident | choose / saying | AMOUNT"))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("Scenario | A | B\nStart | claim | claim\nExpect end | Paid |", "C1: the case 'B' expects nothing"),
        (
            "Scenario | A\nStart | claim\nExpcet end | Paid",
            "A3: 'Expcet end' is not a label; did you mean \"Expect end",
        ),
        ("Scenario | A\nStart |\nwith x | 1\nExpect end | Paid", 'B3: this belongs to "Start" in B2, which is empty'),
        ("Scenario | A\nStart | claim\nas | anna\nExpect end | Paid", 'A3: "as" belongs below one of these: Answer'),
        ("Scenario | A\nExpect end | Paid | Paid", "C2: this column has no name"),
        ("Scenario | A\nStart | claim\nwith x | 1\nwith x | 2\nExpect end | Paid", "B4: x is given twice"),
        ("Scenario | Notes\nStart | claim", "there is no case"),
        ("Start | claim", 'no row begins with the label "Scenario"'),
    ],
)
def test_a_mistake_in_a_sheets_form_names_its_cell(table, said):
    with pytest.raises(InvalidFiles) as refused:
        run(table)

    assert str(refused.value).startswith(f"scenarios.csv: {said}")


def test_a_decision_is_tested_alone_with_those_that_it_requires():
    risk = decisions.decision("risk", decisions.table('age => risk\n< 25 => "high"\n>= 25 => "low"'))
    price = decisions.decision("price", decisions.table('risk => price\n"high" => 0.15\n"low" => 0.1'), ["risk"])

    report = run(
        one_case(
            "Decide | price / with Age | 20 / Expect result | 15% / Expect decision | risk / Expect result | high"
        ),
        {"price.dmn": decisions.definitions(risk, price)},
    )

    assert report.failures == []
    assert {part.key: list(part.missed) for part in report.coverage} == {"risk": ["r2"], "price": ["r2"]}


def test_a_file_as_excel_saves_it_in_germany_gives_the_same_result():
    table = "Claims, as of May\n\n" + WHOLE.replace("99.50", "99,50").replace("1,200.50", "1.200").replace(
        "\nWait", "\n\nWAIT:"
    )

    report = run(b"\xef\xbb\xbf" + sheet(table, ";"))

    assert (report.failures, len(report.cases)) == ([], 4)


def test_each_worksheet_runs_with_its_typed_cells_and_a_difference_names_it():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    whole, wrong = book.create_sheet("Whole"), book.create_sheet("My rules")
    typed = {"99.50": 99.5, "1,200.50": 1200.5, "31.01.2030": date(2030, 1, 31), "yes": True, "1": 1, "": None}
    for row in rows_in(WHOLE):
        whole.append([typed.get(cell, cell) for cell in row])
    for row in [[], [None, "Scenario", 1], [None, "Decide", "routing"], [None, "with amount", 7]]:
        wrong.append(row)
    wrong.append([None, "Expect result limit", 7.5])
    book.save(content := io.BytesIO())

    said = failures(content.getvalue(), name="claims.scenarios.xlsx")

    assert said == ["My rules!C5: 1: expected limit to be 7.5, but it is 100"]


def test_a_job_that_would_reach_outside_only_waits():
    diagram = process("p").service_task("mail", "casewright.mail").service_task("call", "casewright.http").end()
    rows = "Start | p / Expect waiting at | mail / Worker | mail / Wait | 1 week / Expect waiting at | call"

    assert not failures(one_case(rows), files={"p.bpmn": diagram.xml()})


def test_a_timer_starts_a_process_from_the_time_that_the_case_sets():
    diagram = process("p", timer(cycle="R/P1D")).user_task("look").end()
    rows = "Time | 2001-01-01 / Expect waiting at | nothing / Wait | P1D / Expect waiting at | look"

    assert not failures(one_case(rows), files={"p.bpmn": diagram.xml()})


@pytest.mark.parametrize("name", examples())
def test_a_shipped_example_passes_its_own_sheets(name):
    report = run_sheets(find_solution(name).files)

    assert report.cases
    assert report.failures == []
    assert not any(part.missed for part in report.coverage)
