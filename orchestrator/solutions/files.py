"""Gathering a solution from a file, a folder, a zip or an upload."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from django.conf import settings

from bpmn.errors import Finding, InvalidFiles, NotFound, Rejection
from orchestrator.catalog.models import Kind
from orchestrator.examples import examples
from orchestrator.mojo import is_model

SUFFIXES = {
    ".bpmn": Kind.PROCESS,
    ".bpmn2": Kind.PROCESS,
    ".bpmn20.xml": Kind.PROCESS,
    ".dmn": Kind.DECISION,
    ".dmn11.xml": Kind.DECISION,
    ".form": Kind.FORM,
    ".rules.yaml": Kind.RULES,
    ".rules.yml": Kind.RULES,
    ".zip": Kind.MODEL,
}
FILES_MAX = 1000


@dataclass(frozen=True)
class Solution:
    name: str | None
    """None for loose files, which join the solution that has their earlier versions."""
    files: Mapping[str, bytes]


def suffix_of(file: str) -> str:
    return next((suffix for suffix in SUFFIXES if file.lower().endswith(suffix)), "")


def kind_of(file: str) -> Kind | None:
    return SUFFIXES.get(suffix_of(file))


def stem_of(file: str) -> str:
    return PurePosixPath(file[: len(file) - len(suffix_of(file))]).name


def find_solution(where: str) -> Solution:
    """A path, or else the name of a shipped example."""
    path = Path(where) if Path(where).exists() else examples().get(where)
    if path is None:
        raise NotFound(f"{where} is neither a file, a folder nor an example ({', '.join(examples())})")
    try:
        if not path.is_dir():
            return from_files(read_files({path.name: path}))
        found = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
        files = read_files({name: file for name, file in found.items() if kind_of(name) and is_shown(name)})
        return Solution(path.resolve().name, files)
    except OSError as error:
        raise Rejection(f"cannot read {error.filename}: {error.strerror}") from None


def read_files(paths: Mapping[str, Path]) -> dict[str, bytes]:
    check_sizes((name, path.stat().st_size) for name, path in paths.items())
    return {name: path.read_bytes() for name, path in paths.items()}


def from_files(files: Mapping[str, bytes], name: str | None = None) -> Solution:
    """A zip that is not a model is unpacked, and names the solution."""
    check_sizes((file, len(content)) for file, content in files.items())
    gathered: dict[str, bytes] = {}
    for file, content in files.items():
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
            members = {
                name: member
                for member in archive.infolist()
                if kind_of(name := member.filename.replace("\\", "/")) and is_shown(name)
            }
            # A member is never read past the size that it declares.
            check_sizes((name, member.file_size) for name, member in members.items())
            if not members:
                raise InvalidFiles([Finding(file, "is neither an H2O MOJO nor a zip of a solution's files")])
            if outside := [name for name in members if name.startswith("/") or ".." in name.split("/")]:
                raise InvalidFiles([Finding(file, f"holds {outside[0]}, which lies outside its folder")])
            return {name: archive.read(member) for name, member in members.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
        raise InvalidFiles([Finding(file, f"cannot be read as a zip: {error}")]) from None


def is_shown(file: str) -> bool:
    """Not one of the files that systems and tools leave in a folder."""
    return not any(part.startswith((".", "__MACOSX")) and part != ".." for part in PurePosixPath(file).parts)


def check_sizes(sizes: Iterable[tuple[str, int]]) -> None:
    totals = {"upload_bytes": 0, "model_bytes": 0}
    for count, (file, size) in enumerate(sizes, 1):
        limit = "model_bytes" if kind_of(file) == Kind.MODEL else "upload_bytes"
        totals[limit] += size
        settings.LIMITS.check(limit, totals[limit], f"with {file}, the solution's size in bytes")
        if count > FILES_MAX:
            raise Rejection(f"a solution has at most {FILES_MAX:,} files")
