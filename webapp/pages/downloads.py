"""Files on their way to a browser. Whatever their name and content, none runs in our origin."""

import re
from collections.abc import Iterable

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from orchestrator.tables.writing import csv_lines

UNKNOWN = "application/octet-stream"
MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
# Control characters, and those that turn the writing round so that `fdp.exe` reads as `exe.pdf`.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
NAME_LENGTH_MAX = 255


def download(content: bytes | Iterable[str], name: str, media_type: str = UNKNOWN) -> HttpResponse:
    last_part = re.split(r"[/\\]", UNPRINTABLE.sub("", name))[-1]
    headers = {
        "Content-Disposition": str(content_disposition_header(True, last_part[-NAME_LENGTH_MAX:] or "download")),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return HttpResponse(content, media_type if MEDIA_TYPE.fullmatch(media_type) else UNKNOWN, headers=headers)


def spreadsheet(rows: Iterable[Iterable[object]], name: str) -> HttpResponse:
    """The first row holds the headings."""
    return download(csv_lines(rows), name, "text/csv")
