"""The way in. It needs no numpy, so a command that meets no model starts a tenth of a second sooner."""

import zlib
from io import BytesIO
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

from bpmn.errors import Rejection
from orchestrator.zips import members_of, unwrapped

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

UNPACKED_BYTES_MAX = 200 * 1024 * 1024
# zipfile has no single error for a damaged archive.
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


class Unexplained(Rejection):
    """The model scores, but has no contributions to give."""


def is_model(content: bytes) -> bool:
    """Whether these bytes are a zip that presents itself as a MOJO, supported or not."""
    try:
        return "model.ini" in unwrapped(members_of(ZipFile(BytesIO(content))))
    except ZIP_ERRORS:
        return False


def read_model(file: str, content: bytes, unpacked_bytes_max: int = UNPACKED_BYTES_MAX) -> "Model":
    from orchestrator.mojo.model import model_in

    return model_in(file, content, unpacked_bytes_max)
