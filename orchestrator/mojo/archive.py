"""The container: a zip whose `model.ini` lists settings, columns and the files that hold each column's levels."""

import json
import re
from collections.abc import Collection
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.typing import NDArray

from orchestrator.mojo.loading import ZIP_ERRORS
from orchestrator.zips import members_of, unwrapped

Floats = NDArray[np.float64]

DETAILS = "experimental/modelDetails.json"
ESCAPES = {"n": "\n", "r": "\r"}


class Refused(Exception):
    """Why a model cannot be scored."""


class Damaged(Refused):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the model is damaged: {cause}; export it from H2O again")


class Unsupported(Refused):
    def __init__(self, thing: str, advice: str) -> None:
        super().__init__(f"{thing} is not supported; {advice}")


class Archive:
    def __init__(self, content: bytes, unpacked_bytes_max: int) -> None:
        try:
            self._zip = ZipFile(BytesIO(content))
        except ZIP_ERRORS:
            raise Refused("wanted an H2O MOJO, but this is not a zip file, or only part of one") from None
        self.files = unwrapped(members_of(self._zip))
        if "model.ini" not in self.files:
            is_packed_twice = [name[-4:].lower() for name in self.files] == [".zip"]
            advice = "use the zip that is in it" if is_packed_twice else "export the model with download_mojo()"
            raise Refused(f"wanted an H2O MOJO, but this zip has no model.ini; {advice}")
        unpacked_bytes = sum(entry.file_size for entry in self._zip.infolist())
        if unpacked_bytes > unpacked_bytes_max:
            raise Refused(f"the model unpacks to {unpacked_bytes:,} bytes, past the limit of {unpacked_bytes_max:,}")
        # zipfile cannot bound what the other methods unpack, and H2O uses none of them.
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in self._zip.infolist()):
            raise Unsupported("this zip's compression method", "use the file as H2O exported it")
        sections = _sections(self._lines("model.ini"))
        settings = (line.partition("=") for line in sections["[info]"])
        self.settings = {key.strip(): value.strip() for key, _, value in settings}
        self.columns = sections["[columns]"]
        self._domains = sections["[domains]"]

    def blob(self, name: str) -> bytes:
        if name not in self.files:
            raise Damaged(f"{name} is missing")
        try:
            with self._zip.open(self.files[name]) as file:
                # Never inflate more than was declared, and so counted against the limit.
                return file.read(self.files[name].file_size)
        except ZIP_ERRORS:
            raise Damaged(f"{name} cannot be unpacked") from None

    def has(self, key: str) -> bool:
        return self.settings.get(key, "null") != "null"

    def text(self, key: str) -> str:
        if not self.has(key):
            raise Damaged(f"model.ini has no {key}")
        return self.settings[key]

    def flag(self, key: str) -> bool:
        value = self.settings.get(key, "false")
        if value not in ("true", "false"):
            raise Damaged(f"{key} is neither true nor false")
        return value == "true"

    def choice(self, key: str, what: str, supported: Collection[str]) -> str:
        if (value := self.text(key)) not in supported:
            raise Unsupported(f"the {what} {value!r}", f"use one of: {', '.join(supported)}")
        return value

    def numbers(self, key: str, count: int) -> Floats:
        try:
            numbers = np.array([float(item) for item in self.text(key).strip("[]").split(",") if item])
        except ValueError:
            raise Damaged(f"{key} is not numeric") from None
        if len(numbers) != count or not np.isfinite(numbers).all():
            raise Damaged(f"{key} should hold {count} finite number(s)")
        return numbers

    def number(self, key: str) -> float:
        return float(self.numbers(key, 1)[0])

    def count(self, key: str, least: int = 0) -> int:
        if (number := self.number(key)) < least or not number.is_integer():
            raise Damaged(f"{key} should be a whole number, at least {least}")
        return int(number)

    def levels(self) -> dict[int, tuple[str, ...]]:
        """The levels of each categorical column, by the column's position."""
        levels, unread = {}, set(self.files)
        for line in self._domains:
            if not (match := re.fullmatch(r"(\d{1,9}): *(\d{1,9}) (.+)", line)):
                raise Damaged(f"model.ini has the line {line!r} among its domains")
            name = f"domains/{match[3]}"
            lines = self._lines(name)
            if len(lines) != int(match[2]) or name not in unread:
                raise Damaged(f"{name} should hold {match[2]} levels, of one column")
            unread.remove(name)
            levels[int(match[1])] = tuple(map(_unescape, lines) if self.flag("escape_domain_values") else lines)
        return levels

    def training_parameters(self) -> dict[str, object]:
        """What the model was trained with, if the MOJO says."""
        if DETAILS not in self.files:
            return {}
        try:
            parameters = json.loads(self.blob(DETAILS)).get("parameters") or []
            return {parameter["name"]: parameter.get("actual_value") for parameter in parameters}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise Damaged(f"{DETAILS} cannot be read") from None

    def _lines(self, name: str) -> list[str]:
        # Split as bytes: str.splitlines also breaks at characters that a level may hold.
        return [line.decode(errors="replace") for line in self.blob(name).splitlines()]


def _sections(lines: list[str]) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {"[info]": [], "[columns]": [], "[domains]": []}
    section: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if line in sections:
            section = sections[line]
        else:
            section.append(line)
    return sections


def _unescape(level: str) -> str:
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), level)
