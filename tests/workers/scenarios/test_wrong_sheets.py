"""Slips after which a sheet would pass without checking what its author meant."""

import io
import zipfile

import openpyxl
import pytest

from bpmn.errors import InvalidFiles
from tests.support.sheets import claims, sheet
from workers.scenarios import run_sheets

STARTED = "Scenario | A\nStart | claim\nwith amount | 5\n"


def failures(content):
    files = {"scenarios.csv": sheet(content)} if isinstance(content, str) else {"scenarios.xlsx": content}
    return [f"{failure.element}: {failure.message}" for failure in run_sheets(claims() | files).failures]


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.title = "S"
    for row in [["Scenario", "A", "B"], ["Decide", "routing", "routing"], ["with amount", 5, 500], *rows]:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("given", "test", "passes"),
    [
        ('"100"', "< 20", False),
        ('"100"', "> 20", True),
        ("unknown", "> 20", False),
        ('"2030-01-15"', "> 31.12.2029", True),
        ('"2031-01-15"', "< 31.12.2030", False),
        ('"2030-01-15T10:00:00Z"', "< 2030-01-16", True),
        ("2030-01-15", "< 2030-01-15 10:00", True),
        ('"1"', "<> 1", False),
        ("open", "<> closed", True),
        ("5", "!= 5", False),
    ],
)
def test_text_is_never_put_in_alphabetical_order(given, test, passes):
    assert (not failures(f"{STARTED}with x | {given}\nExpect variable x | {test}")) is passes


def test_null_is_not_met_by_a_slip_in_the_name():
    assert not failures(STARTED + "Expect variable verdict | null")
    assert 'did you mean "verdict"' in failures(STARTED + "Expect variable verdikt | null")[0]
    assert 'did you mean "route"' in failures(STARTED + "Expect variable routing.rout | null")[0]


def test_a_case_may_be_named_by_a_number_sign():
    table = "Scenario | First | #2 large | # later\nDecide | routing | routing | x\nwith amount | 5 | 500 |\n"

    assert len(failures(table + "Expect result route | auto | auto |")) == 1


def test_nothing_can_stand_in_for_an_element_without_a_job():
    [said] = failures("Scenario | A\nStand in for | Choose a route\nExpect waiting at | nothing")

    assert "B2" in said
    assert "has no job" in said


def test_a_merged_cell_counts_for_each_case_that_it_spans():
    book = workbook(["Expect decision", "routing", "routing"], ["Expect result route", "auto"], ["# a heading"])
    for span in ("B5:C5", "A6:C6"):
        book.active.merge_cells(span)

    assert failures(saved(book)) == ['S!C5: B: expected route to be auto, but it is "review"']


def test_a_merged_cell_counts_for_each_case_in_opendocument_too():
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = [
        cell("Scenario") + cell("A") + cell("B") + cell("C"),
        cell("Decide") + cell("routing", 'table:number-columns-repeated="3"'),
        cell("with amount") + cell(5, 'table:number-columns-repeated="2"') + cell(500),
        cell("Expect result route") + cell("auto") + cell("auto", 'table:number-columns-spanned="2"'),
    ]
    rows[-1] += "<table:covered-table-cell/>"
    table = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    table += "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = (f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="S">{table}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        root = "office:document-content"
        archive.writestr("content.xml", f"<{root} {' '.join(spaces)}><office:body>{body}</office:body></{root}>")

    assert failures(content.getvalue()) == ['S!D6: C: expected route to be auto, but it is "review"']


def test_expectations_outside_a_table_are_refused():
    book = workbook(["Expect result route", "auto", "review"])
    more = book.create_sheet("More")
    for row in [["Test case", "C"], ["Decide", "routing"], ["Expect result", "wrong"]]:
        more.append(row)

    with pytest.raises(InvalidFiles, match=r'More!A3.*no row "Scenario" above'):
        failures(saved(book))
    with pytest.raises(InvalidFiles, match=r'A2.*no row "Scenario" above'):
        failures(f"Szenario | Z\nExpect end | Paid\n{STARTED}Expect incident | none")
