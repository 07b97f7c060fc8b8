import gzip
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pytest

from orchestrator.tables import Row, Spelling, UnreadableTable, open_table

MOMENT = datetime.fromisoformat("2024-02-01 08:30:07")


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_keeps_its_dates_numbers_codes_and_row_numbers(workbook):
    rows = [[], [], [None, "Payments"], [None, "card", "time", "amount"], [None, 596, MOMENT, 57.16], []]
    table = open_table(workbook(payments=[*rows, [None, "0031", date(2024, 2, 2), "1.234,5"]]))

    assert list(table.read({"card": "string", "time": "date and time", "amount": "number"})) == [
        Row(5, {"card": "596", "time": MOMENT, "amount": Decimal("57.16")}),
        Row(7, {"card": "0031", "time": datetime.fromisoformat("2024-02-02"), "amount": Decimal("1234.5")}),
    ]


def test_error_cells_and_rounded_card_numbers_are_bad_rows(workbook):
    table = open_table(workbook(payments=[["card", "amount"], ["a", "#DIV/0!"], [4111111111111111, 1], ["#REF!", 1]]))

    rows = table.read({"card": "string", "amount": "number"})

    assert [(row.line, row.column) for row in rows] == [(2, "amount"), (3, "card"), (4, "card")]


def test_no_sheet_with_a_table_is_passed_over_in_silence(workbook):
    path = workbook(notes=[["Read me"]], may=[["a", "b"], [1, 2]], june=[["c", "d"], [3, 4]])

    with pytest.raises(UnreadableTable, match=r"'may', 'june'.*--sheet"):
        open_table(path)
    with pytest.raises(UnreadableTable, match="no sheet 'july'"):
        open_table(path, Spelling(sheet="july"))
    assert open_table(path, Spelling(sheet="June")).columns == ["c", "d"]


def test_json_lines_keep_exact_numbers_nested_values_and_late_keys(file):
    text = '{"card": 596, "amount": 0.10000000000000000001}\n\n[1]\n{"card": \n{"card": "7", "items": [{"n": 1.5}]}\n'
    table = open_table(file(gzip.compress(text.encode()), "events.gz"))

    first, not_an_object, cut_short, last = table.read({"card": "string", "amount": "number", "items": "json"})

    assert first == Row(1, {"card": "596", "amount": Decimal("0.10000000000000000001"), "items": None})
    assert [row.line for row in (not_an_object, cut_short) if "expected a JSON object" in row.message] == [3, 4]
    assert last == Row(5, {"card": "7", "amount": None, "items": [{"n": Decimal("1.5")}]})


def test_a_cell_can_hold_json_text(column):
    assert column("json", "[1.5]", "[") == [[Decimal("1.5")], "line 3, column value: expected JSON, found '['"]


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "payments[1].parquet"
    duckdb.sql(
        "SELECT 596 AS card, 57.16::FLOAT AS amount, TIMESTAMP '2024-02-01 08:30:07' AS local_time, "
        "TIMESTAMPTZ '2024-02-01 08:30:07+01' AS zoned, 'NaN'::DOUBLE AS missing, {'n': [1.5::DOUBLE]} AS nested"
    ).write_parquet(str(path))
    table = open_table(path)

    (row,) = table.read(table.guess_kinds() | {"card": "string"})

    assert row.values == {
        "card": "596",
        "amount": Decimal("57.16"),
        "local_time": MOMENT,
        "zoned": datetime.fromisoformat("2024-02-01 07:30:07Z"),
        "missing": None,
        "nested": {"n": [Decimal("1.5")]},
    }
