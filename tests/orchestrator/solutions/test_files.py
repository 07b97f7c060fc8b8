import io
import struct
import zipfile
import zlib

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.solutions import from_files
from orchestrator.solutions.files import is_sheet
from tests.support.programs import capped

MB = 2**20


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def bomb(declared):
    """A gigabyte of zeros, as one flushed block repeated, under any declared size."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    content = bytearray(zipped({"a.bpmn": block * 1024 + packer.flush()}, zipfile.ZIP_STORED))
    entry = content.rindex(b"PK\x01\x02")
    struct.pack_into("<H", content, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", content, entry + 24, declared)
    return bytes(content)


def crowd(count):
    content = zipped({"a": b""})
    entry, end = content.index(b"PK\x01\x02"), content.index(b"PK\x05\x06")
    closing = bytearray(content[end:])
    struct.pack_into("<I", closing, 12, (end - entry) * count)
    return content[:entry] + content[entry:end] * count + closing


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: bomb(1024 * MB), "is past the limit of 20,971,520"),
        (lambda: bomb(100), "cannot be read as a zip"),
        (lambda: crowd(1_500_000), "holds more than 200,000 files"),
        (lambda: zipped({"../../a.bpmn": b""}), "lies outside its folder"),
    ],
    ids=["too large", "lying about its size", "too many members", "outside"],
)
def test_a_bad_zip_is_refused_under_a_cap_on_time_and_memory(casewright, tmp_path, make, said):
    (tmp_path / "bad.zip").write_bytes(make())
    casewright.env["OPENBLAS_NUM_THREADS"] = "1"

    done = casewright("lint", tmp_path / "bad.zip", check=False, preexec_fn=capped(400))

    assert (done.returncode, said in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("name", ["/etc/a.bpmn", "a/../../a.bpmn", "..\\a.bpmn", "C:\\a.bpmn", "../notes.txt"])
def test_no_member_may_lie_outside(name):
    with pytest.raises(InvalidFiles, match="lies outside its folder"):
        from_files({"s.zip": zipped({"b.bpmn": b"", name: b""})})


def test_a_method_that_cannot_be_unpacked_bit_by_bit_is_refused():
    with pytest.raises(InvalidFiles, match="deflate"):
        from_files({"s.zip": zipped({"a.bpmn": b"x"}, zipfile.ZIP_BZIP2)})


def test_a_zip_gives_its_sheets_and_the_json_that_a_diagram_names():
    taken = {"a.bpmn": b'<p value="my form.json"/>', "forms/my form.json": b"{}", "scenarios/a.csv": b""}
    others = {"package.json": b"{}", "data.csv": b"", "~$scenarios.xlsx": b"", ".git/a.bpmn": b""}

    assert from_files({"s.zip": zipped(taken | others)}).files == taken


def test_a_sheet_is_known_by_a_word_in_its_name():
    assert all(map(is_sheet, ["scenarios.csv", "a.Scenarios.XLSX", "x/scenarios/a.ods", "Claim scenarios (2).xlsx"]))
    assert not any(map(is_sheet, ["scenarios.bpmn", "scenariosx.csv", "data.csv"]))
