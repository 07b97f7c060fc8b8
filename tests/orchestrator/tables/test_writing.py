import csv
from datetime import date
from decimal import Decimal

import pytest

from orchestrator.tables.writing import csv_lines


def read_back(*row, delimiter=","):
    text = "".join(csv_lines([row])).removeprefix("\ufeff")
    return [cell for line in csv.reader(text.splitlines(keepends=True), delimiter=delimiter) for cell in line]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "  =1", "\uff1d1"])
def test_text_that_looks_like_a_formula_stays_text(text):
    assert read_back(text) == [f"'{text}"]


@pytest.mark.parametrize("text", ["a;=1+1", "a\n=1+1", 'a;"=1+1', "\t=1"])
def test_no_formula_appears_where_semicolons_separate_cells(text):
    assert [cell for cell in read_back("first", text, delimiter=";") if cell.lstrip('"\t').startswith("=")] == []


def test_other_values_are_written_as_they_are():
    row = (-5, Decimal("-0.10"), 0.25, None, date(2030, 1, 7), 'Zoë, "Z"')
    assert [Decimal(cell) for cell in read_back(*row)[:3]] == [-5, Decimal("-0.1"), Decimal("0.25")]
    assert read_back(*row)[3:] == ["", "2030-01-07", 'Zoë, "Z"']
