"""Stored files, read once for each process that uses them."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings

from bpmn.calendars import Calendar, read_calendar
from bpmn.diagram import Process, read_diagram
from bpmn.dmn import Decision, DmnFile, DmnFiles
from bpmn.forms import Form, read_form
from orchestrator.catalog.models import Blob, ModelVersion, Version
from orchestrator.mojo import read_model

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

T = TypeVar("T")


def remembering(read: Callable[[str, bytes], T], files_max: int) -> Callable[[Version | ModelVersion], T]:
    @lru_cache(maxsize=files_max)
    def read_stored(file: str, sha256: str) -> T:
        return read(file, bytes(Blob.objects.get(sha256=sha256).content))

    return lambda version: read_stored(version.file, version.sha256)


_processes_in = remembering(lambda file, xml: {p.key: p for p in read_diagram(file, xml).processes}, 512)
form_of: Callable[[Version], Form] = remembering(read_form, 512)
calendar_of: Callable[[Version], Calendar] = remembering(read_calendar, 64)
model_of: Callable[[Version | ModelVersion], "Model"] = remembering(
    lambda file, content: read_model(file, content, settings.LIMITS.model_bytes), 16
)


def process_of(version: Version) -> Process:
    return _processes_in(version)[version.key]


def decision_of(version: Version) -> Decision:
    hashes = frozenset([(version.file, version.sha256), *version.imports.items()])
    return _decision_in(version.file, hashes, version.key, version.id)


@lru_cache(maxsize=2048)
def _decision_in(file: str, hashes: frozenset[tuple[str, str]], key: str, version: int) -> Decision:
    return replace(_dmn_file(file, hashes).nodes[key], version=version)


@lru_cache(maxsize=512)
def _dmn_file(file: str, hashes: frozenset[tuple[str, str]]) -> DmnFile:
    return DmnFiles({name: bytes(Blob.objects.get(sha256=sha256).content) for name, sha256 in hashes}).read(file)
