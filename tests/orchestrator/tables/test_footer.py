import pytest

from orchestrator.tables import BadRow, open_table


def bad_lines(file, text):
    return [row.line for row in open_table(file(text)).read({"amount": "number"}) if isinstance(row, BadRow)]


@pytest.mark.parametrize(
    ("footer", "lines"),
    [
        ("Total,,3", [4]),
        (",Grand total:,3", [4]),
        (",,\nSUM (EUR),,3\nAverage,,1.5\nPrinted on Monday,,", [5, 6, 7]),
    ],
)
def test_a_footer_is_reported_and_never_read_as_data(file, footer, lines):
    assert bad_lines(file, f"shop,town,amount\nEsso,Ghent,1\nBP,Lille,2\n{footer}\n") == lines


@pytest.mark.parametrize(
    "rows", ["Esso,Ghent,1\nTotal,Lille,2", "Total,,1\nEsso,Ghent,2", "Total,Ghent,1\nTotal,,2", "Esso,Ghent,1\nBP,,2"]
)
def test_a_merchant_named_total_is_data(file, rows):
    assert bad_lines(file, f"shop,town,amount\n{rows}\n") == []


def test_a_column_named_total_does_not_hide_the_footer(file):
    assert bad_lines(file, "shop,Total,amount\nEsso,1,1\nBP,2,2\nTotal,3,3\n") == [4]
