"""Bytes that a user uploaded, sent so that a browser saves them and never runs them."""

import re
from urllib.parse import quote

from django.http import HttpResponse

MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)


def download(content: bytes, name: str, media_type: str = "") -> HttpResponse:
    return HttpResponse(
        content,
        content_type=media_type if MEDIA_TYPE.fullmatch(media_type) else "application/octet-stream",
        headers={
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name[:255], safe='')}",
            "Content-Security-Policy": "sandbox; default-src 'none'",
        },
    )
