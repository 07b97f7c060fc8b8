import io
import struct
import zipfile
import zlib

import pytest

from bpmn.errors import InvalidFiles
from orchestrator.mojo import read_model
from orchestrator.solutions import Solution, from_files
from orchestrator.solutions.files import is_sheet
from tests.support.mojos import payments_files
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


MODEL = payments_files()
CLEAN = {"a.bpmn": b"a", "forms/b.form": b"b", "fraud.rules.yaml": b"c", "risk.zip": zipped(MODEL)}


def as_finder_packs(files, folder):
    left = {f"{folder}/": b"", f"{folder}/.DS_Store": b""} | {f"__MACOSX/{folder}/._{name}": b"" for name in files}
    return {f"{folder}/{name}": content for name, content in files.items()} | left


def as_windows_packs(files, folder):
    return {f"{folder}/{name}".replace("/", "\\"): content for name, content in (files | {"desktop.ini": b""}).items()}


@pytest.mark.parametrize("packed", [as_finder_packs, as_windows_packs])
def test_a_zipped_folder_is_the_solution_or_the_model_that_it_holds(packed):
    model = zipped(packed(MODEL, "risk"))
    rows = [{"amount": 500, "channel": "web"}]

    assert from_files({"s (1).ZIP": zipped(packed(CLEAN, "My solution"))}) == Solution("s", CLEAN)
    assert from_files({"risk.zip": model}).files == {"risk.zip": model}
    assert read_model("", model).predict(rows) == read_model("", CLEAN["risk.zip"]).predict(rows)


def test_a_name_with_accents_survives_the_archiver_of_macos():
    unflagged = zipped({"buXXro.calendar.yaml": b""}).replace(b"XX", "\N{COMBINING DIAERESIS}".encode())

    assert list(from_files({"s.zip": unflagged}).files) == ["büro.calendar.yaml"]


def test_what_a_browser_or_notepad_adds_to_a_name_is_taken_off():
    names = ["a.bpmn.xml", "forms/b.form.txt", "fraud.rules (2).yaml", "risk (1).zip"]
    saved = dict(zip(names, CLEAN.values(), strict=True))

    assert from_files(saved).files == from_files({"s.zip": zipped(saved)}).files == CLEAN
    assert len(from_files({"diagram.bpmn": b"", "diagram (1).bpmn": b""}).files) == 2
    with pytest.raises(InvalidFiles, match="copies of one file"):
        from_files(saved | {"risk.zip": b""})


def test_a_model_that_a_browser_unpacked_is_not_left_out_in_silence():
    with pytest.raises(InvalidFiles, match="zip its folder again"):
        from_files({"s.zip": zipped({"a.bpmn": b""} | as_finder_packs(MODEL, "risk"))})
