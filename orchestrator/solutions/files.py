"""Gathering a solution from a file, a folder, a zip or an upload."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from django.conf import settings

from bpmn.errors import Finding, InvalidFiles, NotFound, Rejection, TooLarge
from orchestrator.catalog.models import Kind
from orchestrator.examples import examples
from orchestrator.mojo import is_model
from orchestrator.zips import is_shown, members_of, unwrapped

SUFFIXES = {
    ".bpmn": Kind.PROCESS,
    ".bpmn2": Kind.PROCESS,
    ".bpmn20.xml": Kind.PROCESS,
    ".dmn": Kind.DECISION,
    ".dmn11.xml": Kind.DECISION,
    ".form": Kind.FORM,
    ".rules.yaml": Kind.RULES,
    ".rules.yml": Kind.RULES,
    ".calendar.yaml": Kind.CALENDAR,
    ".calendar.yml": Kind.CALENDAR,
    ".zip": Kind.MODEL,
}
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
SHEET_WORD = re.compile(r"(?:^|[/._ -])scenarios?[/._ -]")
JSON_NAME = re.compile(rb"""["'>/]([^"'<>/]{1,200}\.json)""")
OUTSIDE = re.compile(r"^/|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)")
# What a browser adds to a second download, and what it or Notepad adds to an ending that it does not know.
COPY_NUMBER = re.compile(r"(?i) ?\(\d{1,3}\)(?=(\.(?:rules|calendar))?\.(?:zip|ya?ml)$)")
ADDED_ENDING = re.compile(r"(?i)\.(?:txt|xml|json)$")
FILES_MAX = 1000
MEMBERS_MAX = 200_000
MEMBER_MARK = b"PK\x01\x02"


@dataclass(frozen=True)
class Solution:
    name: str | None
    """None for loose files, which join the solution that has their earlier versions."""
    files: Mapping[str, bytes]
    has_all_sheets: bool = False
    """Whether a stored sheet that is not among the files is to be removed, even if that leaves none."""


def suffix_of(file: str) -> str:
    return next((suffix for suffix in SUFFIXES if file.lower().endswith(suffix)), "")


def kind_of(file: str) -> Kind | None:
    return SUFFIXES.get(suffix_of(file))


def is_sheet(file: str) -> bool:
    return file.lower().endswith(SHEET_SUFFIXES) and SHEET_WORD.search(file.lower()) is not None


def stem_of(file: str) -> str:
    return PurePosixPath(file[: len(file) - len(suffix_of(file))]).name


def as_meant(file: str) -> str:
    """`model (1).zip` is `model.zip`, and `a.bpmn.xml` is `a.bpmn`. Diagrams keep a number: no key comes from it."""
    file = normalize("NFC", file)
    meant = COPY_NUMBER.sub("", file if kind_of(file) else ADDED_ENDING.sub("", file))
    return meant if kind_of(meant) else file


def by_meant_name(files: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for file in files:
        if (other := names.setdefault(as_meant(file), file)) != file:
            raise InvalidFiles([Finding(file, f"and {other} are copies of one file; keep the one that is to run")])
    return names


def find_solution(where: str) -> Solution:
    """A path, or else the name of a shipped example."""
    path = Path(where) if Path(where).exists() else examples().get(where)
    if path is None:
        raise NotFound(f"{where} is neither a file, a folder nor an example ({', '.join(examples())})")
    try:
        if path.is_dir():
            return Solution(path.resolve().name, read_folder(path))
        check_sizes([(path.name, path.stat().st_size)])
        return from_files({path.name: path.read_bytes()})
    except OSError as error:
        raise Rejection(f"cannot read {error.filename}: {error.strerror}") from None


def read_folder(path: Path) -> dict[str, bytes]:
    files = (file for file in sorted(path.rglob("*")) if file.is_file())
    sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in files}
    return gather(sizes, lambda name: (path / name).read_bytes())


def from_files(files: Mapping[str, bytes], name: str | None = None) -> Solution:
    """A zip that is not a model is unpacked, and names the solution."""
    check_sizes((file, len(content)) for file, content in files.items())
    gathered: dict[str, bytes] = {}
    for file, given in by_meant_name(files).items():
        content = files[given]
        # Opening a zip lists all its members, which takes ten times the memory of the list's own bytes.
        if kind_of(file) == Kind.MODEL and content.count(MEMBER_MARK) > MEMBERS_MAX:
            raise TooLarge(f"{file} holds more than {MEMBERS_MAX:,} files")
        members = unpack(file, content) if kind_of(file) == Kind.MODEL and not is_model(content) else {file: content}
        if file not in members:
            name = name or stem_of(file)
        if twice := members.keys() & gathered.keys():
            raise InvalidFiles(Finding(member, "is given twice") for member in twice)
        gathered |= members
        check_sizes((member, len(content)) for member, content in gathered.items())
    return Solution(name, gathered)


def unpack(file: str, content: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = members_of(archive)
            if outside := next(filter(OUTSIDE.search, members), None):
                raise InvalidFiles([Finding(file, f"holds {outside[:200]}, which lies outside its folder")])
            if any(map(kind_of, inner := unwrapped(members))):
                members = inner

            def read(name: str) -> bytes:
                # Other methods, and a read without a size, would unpack all of a member that lies about its size.
                if members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise NotImplementedError(f"{name} is not packed in the usual way, with deflate")
                with archive.open(members[name]) as member:
                    return member.read(members[name].file_size)

            files = gather({name: member.file_size for name, member in members.items()}, read)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
        raise InvalidFiles([Finding(file, f"cannot be read as a zip: {error}")]) from None
    if not files:
        raise InvalidFiles([Finding(file, "is neither an H2O MOJO nor a zip of a solution's files")])
    return files


def gather(sizes: Mapping[str, int], read: Callable[[str], bytes]) -> dict[str, bytes]:
    """Of the files in a folder or a zip, those that belong to a solution. None is read before its size is checked."""
    shown = by_meant_name(filter(is_shown, sizes))
    own = [name for name in shown if kind_of(name) or is_sheet(name)]
    check_sizes((name, sizes[shown[name]]) for name in own)
    check_models_packed(shown)
    files = {name: read(shown[name]) for name in own}
    # SpiffArena keeps a task's form in JSON files that the diagram names.
    diagrams = (content for name, content in files.items() if kind_of(name) == Kind.PROCESS)
    named = {name.decode(errors="replace") for content in diagrams for name in JSON_NAME.findall(content)}
    forms = [name for name in shown if PurePosixPath(name).name in named]
    check_sizes((name, sizes[shown[name]]) for name in own + forms)
    return files | {name: read(shown[name]) for name in forms}


def check_models_packed(files: Collection[str]) -> None:
    """Safari unpacks what it downloads, and the solution would go live without its model."""
    unpacked = next((file for file in files if PurePosixPath(file).name == "model.ini"), None)
    if unpacked and Kind.MODEL not in map(kind_of, files):
        raise InvalidFiles([Finding(unpacked, "is part of a model that has been unpacked; zip its folder again")])


def check_sizes(sizes: Iterable[tuple[str, int]]) -> None:
    totals = {"upload_bytes": 0, "model_bytes": 0}
    for count, (file, size) in enumerate(sizes, 1):
        limit = "model_bytes" if kind_of(file) == Kind.MODEL else "upload_bytes"
        totals[limit] += size
        settings.LIMITS.check(limit, totals[limit], f"with {file}, the solution's size in bytes")
        if count > FILES_MAX:
            raise Rejection(f"a solution has at most {FILES_MAX:,} files")
