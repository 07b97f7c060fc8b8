"""Files on their way to a browser. Whatever their name and content, none runs in our origin."""

import re
from collections.abc import Iterable
from typing import IO

from django.http import FileResponse, HttpResponse
from django.utils.http import content_disposition_header

from orchestrator.tables.writing import csv_lines

UNKNOWN = "application/octet-stream"
MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
# Control characters, and those that turn the writing round so that `fdp.exe` reads as `exe.pdf`.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
NAME_LENGTH_MAX = 255


def download(content: bytes | Iterable[str], name: str, media_type: str = UNKNOWN) -> HttpResponse:
    return HttpResponse(content, media_type if MEDIA_TYPE.fullmatch(media_type) else UNKNOWN, headers=to_save(name))


def download_file(file: IO[bytes], name: str) -> FileResponse:
    """For what may not fit in memory. The file is closed once it has been sent."""
    response = FileResponse(file, content_type=UNKNOWN)
    # Afterwards, as it names the download after the file on disk.
    for header, content in to_save(name).items():
        response[header] = content
    return response


def spreadsheet(rows: Iterable[Iterable[object]], name: str) -> HttpResponse:
    """The first row holds the headings."""
    return download(csv_lines(rows), name, "text/csv")


def preview(content: bytes, name: str, media_type: str) -> HttpResponse:
    """Only for a type that was told from the content and holds no script. PDF viewers do not work in a sandbox."""
    policy = "default-src 'none'; object-src 'self'; frame-ancestors 'self'"
    headers = {"Content-Disposition": disposition(name, saves=False), "Content-Security-Policy": policy}
    return HttpResponse(content, media_type, headers=headers | {"X-Frame-Options": "SAMEORIGIN"})


def to_save(name: str) -> dict[str, str]:
    policy = "sandbox; default-src 'none'"
    return {"Content-Disposition": disposition(name, saves=True), "Content-Security-Policy": policy}


def disposition(name: str, saves: bool) -> str:
    last_part = re.split(r"[/\\]", UNPRINTABLE.sub("", name))[-1]
    return str(content_disposition_header(saves, last_part[-NAME_LENGTH_MAX:] or "download"))
