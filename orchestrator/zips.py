"""The files in a zip under the names that they had, whichever archiver packed them."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from posixpath import commonpath, dirname
from typing import TypeVar
from unicodedata import normalize
from zipfile import ZipFile, ZipInfo

T = TypeVar("T")

UNIX = 3
UTF8_FLAG = 0x800


def members_of(archive: ZipFile) -> dict[str, ZipInfo]:
    return {name: member for member in archive.infolist() if not (name := name_of(member)).endswith("/")}


def name_of(member: ZipInfo) -> str:
    name = member.filename
    if member.create_system == UNIX and not member.flag_bits & UTF8_FLAG:
        # macOS writes UTF-8 without saying so, and zipfile then takes it for DOS's letters.
        name = name.encode("cp437", "replace").decode(errors="replace")
    return normalize("NFC", name).replace("\\", "/").removeprefix("./")


def is_shown(file: str) -> bool:
    """Not one of the files that systems and tools leave in a folder."""
    return not any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(file).parts)


def unwrapped(files: Mapping[str, T]) -> dict[str, T]:
    """Without the folder that is around them all, as it is when someone zips a folder."""
    shown = {name: file for name, file in files.items() if is_shown(name)}
    folder = commonpath([dirname(name).lstrip("/") for name in shown] or [""])
    return {name.removeprefix(f"{folder}/"): file for name, file in shown.items()}
