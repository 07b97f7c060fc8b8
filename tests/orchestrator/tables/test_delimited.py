import csv
import gzip
import io
from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpmn.errors import Rejection, TooLarge
from orchestrator.tables import BadRow, Row, Spelling, UnreadableTable, open_table

KINDS = {"card": "string", "paid at": "date and time", "amount": "number"}
CLEAN = "card,paid at,amount\n0596,2024-02-01 08:30:00,1234.5\n77,2024-02-13 17:05:09,12\n"
VALUES = [
    ["0596", datetime.fromisoformat("2024-02-01 08:30:00"), Decimal("1234.5")],
    ["77", datetime.fromisoformat("2024-02-13 17:05:09"), 12],
]
SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "german": "Card;Paid_At;AMOUNT\n0596;01.02.2024 08:30;1.234,50\n77;13.02.2024 17:05:09;12,00\n",
    "american": 'card,paid at,amount\n0596,2/1/2024 8:30 AM,"$1,234.50"\n77,2/13/2024 5:05:09 PM,$12.00\n',
    "title": "Card payments, February\n\n" + CLEAN,
    "padded titles": "Payments,,\nExported,2024-03-01,\nBy,Accounts,\n,,\n" + CLEAN,
    "title with commas": "Payments, all cards, in euros, February\n" + CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n   \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "padded cells": CLEAN.replace(",", " ,  "),
    "padded quotes": CLEAN.replace("0596,", ' "0596" ,'),
    "other order": "amount,card,paid at\n1234.5,0596,2024-02-01T08:30:00\n12,77,2024-02-13T17:05:09\n",
    "index column": ",card,paid at,amount\n0,0596,2024-02-01 08:30,1234.5\n1,77,2024-02-13 17:05:09,12\n",
    "joined files": CLEAN.replace("\n77", "\ncard,paid at,amount\n77"),
}


def read(path, kinds=KINDS, **spelling):
    table = open_table(path, Spelling(**spelling))
    return list(table.read({table.find(name): kind for name, kind in kinds.items()}))


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_gives_the_same_values_however_it_was_saved(file, way):
    assert [list(row.values.values()) for row in read(file(SAVED_AS[way]))] == VALUES


def test_lines_are_those_of_the_file_despite_titles_gaps_and_line_breaks_in_cells(file):
    rows = read(file('Notes\n\nid,note\n1,"two\nlines"\n\n2,one\n'), {"note": "string"})

    assert rows == [Row(4, {"note": "two\nlines"}), Row(7, {"note": "one"})]


def test_ragged_rows_are_bad_rows_with_line_and_column(file):
    rows = read(file("id,card,amount\n1,a,1\n2,b\n3,c,3,50\n4,d,4\n"), {"amount": "number"})

    assert [(row.line, getattr(row, "column", None)) for row in rows] == [
        (2, None),
        (3, "amount"),
        (4, "amount"),
        (5, None),
    ]


def test_the_header_is_found_even_if_every_row_is_too_long(file):
    rows = read(file("card,amount\na,1,50\nb,2,50\n"), {"amount": "number"})

    assert [(type(row), row.line) for row in rows] == [(BadRow, 2), (BadRow, 3)]


@pytest.mark.parametrize("later", ["later", '"later"'])
def test_an_unclosed_quote_spoils_only_its_own_line(file, later):
    bad, *rest = read(file(f'id,note\n1,"open\n2,next\n3,{later}\n'), {"note": "string"})

    assert str(bad) == 'line 2: a quote (") opens a cell and is not closed'
    assert rest == [Row(3, {"note": "next"}), Row(4, {"note": "later"})]


def test_a_single_column_may_have_decimal_commas(file):
    assert read(file("amount\n1,5\n2,25\n"), {"amount": "number"})[1].values == {"amount": Decimal("2.25")}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0,1,2\n1.5,2,a\n3,4,b\n", ["0", "1", "2"]),
        ("name,na,none\nann,b,c\nbo,e,f\n", ["name", "na", "none"]),
        ("id;note\n1;a, b, c, d\n2;e, f, g, h\n", ["id", "note"]),
        ("Payments,May\nid,card,note\n" + "1,2,\n" * 9, ["id", "card", "note"]),
    ],
)
def test_neither_data_nor_a_title_is_taken_for_the_header(file, text, columns):
    assert open_table(file(text)).columns == columns


def test_a_table_of_words_with_an_unnamed_column_keeps_its_first_row(file):
    assert open_table(file(",city,trade\nann,Oslo,baker\nbo,Bern,smith\n")).columns == ["column 1", "city", "trade"]


@pytest.mark.parametrize("header", ["amount,amount", "Amount,AMOUNT"])
def test_a_name_that_fits_two_columns_is_refused(file, header):
    with pytest.raises(UnreadableTable, match="several columns for amount"):
        open_table(file(f"{header}\n1,2\n")).find("amount")


@pytest.mark.parametrize("column", ["Montant re\u0301gle\u0301", "montant\u200b réglé"])
def test_a_name_is_found_if_it_only_looks_the_same(file, column):
    assert open_table(file(f"id,{column}\n1,2\n")).find("montant_réglé") == column


def test_other_encodings_need_the_option(file):
    path = file("id,shop\n1,Café\n".encode("cp1252"))

    with pytest.raises(UnreadableTable, match="--encoding"):
        open_table(path)
    assert read(path, {"shop": "string"}, encoding="cp1252") == [Row(2, {"shop": "Café"})]
    with pytest.raises(UnreadableTable, match="--encoding klingon is not known"):
        read(path, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n,,\n", "is empty|no column"),
        (bytes(range(256)), "is not utf-8 text"),
        (b"a,b\n\0\0\0", "is not utf-8 text"),
        (gzip.compress((CLEAN * 500).encode())[:-20], "incomplete gzip"),
        (b"PK\x03\x04junk", "cannot be read as a workbook"),
        (b"PAR1\x15junk", "cannot be read as Parquet"),
        (b'[{"card": 1}]', "is not JSON Lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_refused_with_the_cause(file, content, message):
    with pytest.raises(UnreadableTable, match=message):
        read(file(content))


def test_a_missing_file_a_folder_and_an_endless_line_are_refused(file, tmp_path):
    with pytest.raises(UnreadableTable, match="No such file"):
        open_table(tmp_path / "nothing.csv")
    with pytest.raises(UnreadableTable, match="is not a file"):
        open_table(tmp_path)
    with pytest.raises(TooLarge, match="a line of more than"):
        open_table(file("a" * 5_000_000))


def test_kinds_are_guessed_from_whole_columns(file):
    rows = "".join(f"{n},00{n},true,2024-01-31,2024-01-31 10:00,{n},\n" for n in range(40))
    table = open_table(file(f"n,code,flag,day,moment,typo,nothing\n{rows}NA,1,false,,2024-01-31,1O,\n"))

    assert list(table.guess_kinds().values()) == [
        *("number", "string", "boolean", "date", "date and time", "number", "string")
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(' ,;|\t"\nab1', max_size=8), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, notes, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "note"), *enumerate(notes)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())

    assert [row.values["note"] for row in read(path, {"note": "string"})] == [note.strip() or None for note in notes]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text(' ,;"\n\rab019./-:{}e', max_size=60), st.sampled_from(["number", "date and time", "date", "json"]))
def test_any_text_is_read_or_rejected_but_never_crashes(tmp_path_factory, text, kind):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = open_table(path)
        lines = [row.line for row in table.read(dict.fromkeys(table.guess_kinds(), kind))]
    except Rejection as rejection:
        assert "any.csv" in str(rejection)
    else:
        assert lines == sorted(set(lines))
