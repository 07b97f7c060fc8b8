from datetime import date, datetime
from decimal import Decimal

import pytest

from orchestrator.tables import AmbiguousSpelling, open_table


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, "1234.5") for text in ["1234,5", "1,234.50", "1.234,50", "1 234,5", "1\xa0234,5", "1'234.5"]),
        *((text, "-12.5") for text in ["-12.5", "\u221212.5", "(12.50)", "12,5-", "-$12.50", "$-12.5", "-12,50 €"]),
        ("12,34,567.5", "1234567.5"),
        ("1.234.567", "1234567"),
        ("0,123", "0.123"),
        (".5", "0.5"),
        ("1,5E-3", "0.0015"),
        ("0.1234567890123456789012345678901234567", "0.1234567890123456789012345678901234567"),
    ],
)
def test_numbers_are_read_exactly(column, text, value):
    assert column("number", text) == [Decimal(value)]


@pytest.mark.parametrize("text", ["1,2,3", "12%", "inf", "--1", "1_000", "1e9999", "1 2", "$", "1,23,456,7", "9" * 500])
def test_what_is_not_a_number_is_a_bad_row(column, text):
    assert column("number", text)[0].startswith("line 2, column value: expected a number")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (text, "2024-02-13 17:05")
            for text in [
                "2024-02-13T17:05",
                "2024/2/13 17:05",
                "13/02/2024 17:05:00",
                "2/13/24 5:05 pm",
                "13.2.2024, 17:05",
                "13-Feb-24 17:05",
                "13FEB2024 17:05",
                "Tuesday, February 13th, 2024 at 5:05 PM",
                "20240213170500",
            ]
        ),
        ("2024-02-13 12:05 AM", "2024-02-13 00:05"),
        ("2024-02-13", "2024-02-13 00:00"),
        ("930101", "1993-01-01 00:00"),
        ("2024-02-13 17:05:00,25 +0100", "2024-02-13 17:05:00.250+01:00"),
        ("Tue, 13 Feb 2024 17:05:00 GMT", "2024-02-13 17:05Z"),
        ("1707843900", "2024-02-13 17:05Z"),
        ("1707843900250", "2024-02-13 17:05:00.250Z"),
    ],
)
def test_usual_spellings_of_a_time_are_read(column, text, value):
    assert column("date and time", text) == [datetime.fromisoformat(value)]


@pytest.mark.parametrize("text", ["2024-02-30", "17:05", "February", "406.0", "45335.7", "2024-02-13 17:05 EST"])
def test_an_impossible_or_partial_time_is_never_completed(column, text):
    assert column("date and time", text)[0].startswith("line 2, column value: expected a date and time")


def test_a_late_cell_decides_the_whole_column(column):
    assert column("date", *["01/02/2024"] * 600, "13/02/2024")[0] == date(2024, 2, 1)
    assert column("date", "01/02/2024", "01/13/2024")[0] == date(2024, 1, 2)
    assert column("number", "1.234", "5,5") == [1234, Decimal("5.5")]
    assert column("number", "1.234", "5.5") == [Decimal("1.234"), Decimal("5.5")]


def test_ambiguous_dates_are_refused_with_line_value_and_options(column):
    with pytest.raises(AmbiguousSpelling, match=r"line 3, column value: '01/02/2024'.*--day-first or --month-first"):
        column("date", "01/01/2024", "01/02/2024")
    with pytest.raises(AmbiguousSpelling, match="--year-first or --day-first"):
        column("date", "24-02-13")

    assert column("date", "01/02/2024", date_order="mdy") == [date(2024, 1, 2)]
    assert column("date", "24-02-13", date_order="ymd") == [date(2024, 2, 13)]


def test_dates_with_dots_have_the_day_first_unless_the_column_shows_otherwise(column):
    assert column("date", "01.02.2024") == [date(2024, 2, 1)]
    assert column("date", "01.02.2024", "01.13.2024")[0] == date(2024, 1, 2)


@pytest.mark.parametrize("text", ["1.234", "1,234"])
def test_an_ambiguous_number_is_refused_with_line_value_and_options(column, text):
    with pytest.raises(AmbiguousSpelling, match=f"line 3, column value: '{text}'.*--decimal-point or --decimal-comma"):
        column("number", "7", text)

    assert column("number", text, decimal_mark=text[1]) == [Decimal("1.234")]


def test_the_rest_of_the_file_can_settle_a_number(file):
    def first(text):
        return next(open_table(file(text)).read({"a": "number", "b": "number"})).values["a"]

    assert first("a;b\n1.234;2,5\n") == 1234
    assert first("a,b\n1.234,2\n") == Decimal("1.234")


def test_a_cell_that_is_spelled_unlike_its_column_is_a_bad_row(column):
    assert column("number", "1,5", "2.5", "3.5")[0] == (
        "line 2, column value: expected a number such as 1234.56, found '1,5'"
    )


def test_cells_that_disagree_stop_the_reading_if_others_depend_on_it(column):
    with pytest.raises(AmbiguousSpelling, match=r"line 4.*'02/15/2024' and '13/02/2024' on line 2 disagree"):
        column("date", "13/02/2024", "14/02/2024", "02/15/2024", "01/02/2024")


def test_missing_values_are_none_but_na_can_be_a_string(column):
    assert column("number", "", "NA", "NaN", "null") == [None] * 4
    assert column("string", "", "NA", "#N/A") == [None, "NA", None]


def test_booleans_are_words_or_digits(column):
    assert column("boolean", "TRUE", "no", "1", "0.0")[:4] == [True, False, True, False]
    assert "expected true or false" in column("boolean", "2")[0]


def test_codes_lose_a_fraction_only_if_the_whole_column_has_it(column):
    assert column("string", "596.0", "", "nan", "7.0") == ["596", None, None, "7"]
    assert column("string", "2.0", "2.1") == ["2.0", "2.1"]


def test_a_card_number_that_a_spreadsheet_rounded_is_a_bad_row(column):
    assert "has lost its last digits" in column("string", "4.11111E+15")[0]
