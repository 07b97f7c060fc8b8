"""A file as the text that an editor shows."""

import codecs
import re
from contextlib import suppress

DECLARED = re.compile(r"""\A(\ufeff?<\?xml[^>]{0,100}?encoding\s*=\s*["'])([\w.-]+)""")


def text_of(content: bytes) -> str:
    """Editors save UTF-8, so an XML declaration is made to say so. A byte order mark stays, as Excel needs it."""
    declared = DECLARED.match(content[:200].decode("latin-1"))
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = None
    with suppress(UnicodeError, LookupError):
        text = content.decode("utf-16" if is_wide else declared[2] if declared else "utf-8")
    return DECLARED.sub(r"\1UTF-8", content.decode("cp1252", errors="replace") if text is None else text)
