import pytest

from orchestrator.tables import BadRow, Spelling, open_table


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def column(file):
    """Reads cells as one column of a table with semicolons, and gives values, and the text of bad rows."""

    def read(kind, *cells, **spelling):
        table = open_table(file("id;value\n" + "".join(f"a;{cell}\n" for cell in cells)), Spelling(**spelling))
        return [str(row) if isinstance(row, BadRow) else row.values["value"] for row in table.read({"value": kind})]

    return read
