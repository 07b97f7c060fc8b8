"""Reading XML as a stream, in whatever encoding, with no DOCTYPE and so nothing that expands or is fetched."""

import codecs
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from bpmn.errors import Rejection, TooLarge

DEPTH_MAX = 40
# Of one document with its markup, and of one tag or comment anywhere.
BYTES_MAX = 4_000_000
READ_BYTES = 65_536
SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance "
# UTF-32's come first, as one of them starts like one of UTF-16's.
STARTS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    codecs.BOM_UTF8: "utf-8-sig",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
DECLARED = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.:-]{1,40})[\"']")
DECLARATION = re.compile(r"\s*<\?xml\s[^>]*\?>")
CHARACTER_SETS = re.compile(r"ascii|utf-(8|16|32).*|(iso|cp|mac|koi|euc|shift|gb|big5|tis|hp).*")


class InvalidXml(Rejection):
    pass


@dataclass(slots=True)
class Element:
    """Names are local: prefixes and namespaces are left out."""

    name: str
    attributes: dict[str, str]
    line: int
    is_nil: bool = False
    content: list["Element | str"] = field(default_factory=list)

    @property
    def children(self) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element)]

    @property
    def text(self) -> str:
        return "".join(part for part in self.content if isinstance(part, str)).strip()

    def all_text(self) -> str:
        return "".join(part if isinstance(part, str) else part.all_text() for part in self.content)


def looks_like_xml(start: bytes) -> bool:
    """Also the start of a table's header, such as `<id>,<time>`, which is why that must fail to be one tag."""
    text = start.decode(next((name for mark, name in STARTS.items() if start.startswith(mark)), "latin-1"), "replace")
    return bool(re.match(r"\s*<(\?xml|!|[^\W\d][^<>]*(>\s*(<|$)|$))", text))


def encoding_of(start: bytes, given: str | None) -> str:
    """The first bytes count most, then what the sender says beside the text, then what it says in it."""
    if evident := next((name for mark, name in STARTS.items() if start.startswith(mark)), None):
        return evident
    declared = DECLARED.match(start)
    name = given or (declared[1].decode() if declared else "utf-8")
    try:
        known = codecs.lookup(name).name
    except (LookupError, ValueError):
        known = ""
    if not CHARACTER_SETS.fullmatch(known):
        raise InvalidXml(f"the encoding {name[:40]!r} is not known; use UTF-8")
    # A program that writes XML to a string declares UTF-16, and the string is then saved as UTF-8.
    return "utf-8" if known.startswith(("utf-16", "utf-32")) else known


def parse(
    file: IO[bytes],
    encoding: str | None,
    on_start: Callable[[Element], None],
    on_end: Callable[[], None],
    on_text: Callable[[str], None] | None = None,
) -> Iterator[int]:
    """Gives the number of bytes parsed so far, now and then."""
    parser, depth = expat.ParserCreate(namespace_separator=" "), 0

    def start(name: str, given: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > DEPTH_MAX:
            raise TooLarge(f"line {parser.CurrentLineNumber}: the XML is nested more than {DEPTH_MAX} deep")
        attributes = {of.rpartition(" ")[2]: text for of, text in given.items() if not of.startswith(SCHEMA_INSTANCE)}
        is_nil = given.get(f"{SCHEMA_INSTANCE}nil") in ("true", "1")
        on_start(Element(name.rpartition(" ")[2], attributes, parser.CurrentLineNumber, is_nil))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        on_end()

    def refuse_doctype(*_: object) -> None:
        raise InvalidXml(f"line {parser.CurrentLineNumber}: a DOCTYPE is not allowed; remove it")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, on_text
    parser.StartDoctypeDeclHandler, parser.buffer_text = refuse_doctype, True
    fed = 0
    try:
        for text in texts(file, encoding):
            parser.Parse(content := text.encode())
            fed += len(content)
            if fed - parser.CurrentByteIndex > BYTES_MAX:
                raise TooLarge(f"line {parser.CurrentLineNumber}: a tag or comment has more than {BYTES_MAX:,} bytes")
            yield fed
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InvalidXml(f"line {error.lineno}: this is not well-formed XML: {expat.ErrorString(error.code)}") from None
    yield fed


def texts(file: IO[bytes], given: str | None) -> Iterator[str]:
    """Without the declaration, which has been heeded here."""
    start = file.read(READ_BYTES)
    encoding = encoding_of(start, given)
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        first = decoder.decode(start)
        declaration = DECLARATION.match(first)
        yield "\n" * declaration[0].count("\n") + first[declaration.end() :] if declaration else first
        while content := file.read(READ_BYTES):
            yield decoder.decode(content)
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        advice = 'name its encoding, as in <?xml version="1.0" encoding="windows-1252"?>'
        raise InvalidXml(f"the XML is not {encoding.removesuffix('-sig')} text; {advice}") from None


def elements(file: IO[bytes], encoding: str | None, names: Container[str]) -> Iterator[Element]:
    """The outermost ones that have one of these names, and attributes or children. One at a time is in memory."""
    inside: list[Element] = []
    whole: list[Element] = []

    def on_start(element: Element) -> None:
        if inside:
            inside[-1].content.append(element)
        if inside or element.name in names:
            inside.append(element)

    def on_end() -> None:
        if inside and (ended := inside.pop()) and not inside and (ended.attributes or ended.children):
            whole.append(ended)

    def on_text(text: str) -> None:
        if inside:
            inside[-1].content.append(text)

    began = 0
    for fed in parse(file, encoding, on_start, on_end, on_text):
        if whole or not inside:
            began = fed
        elif fed - began > BYTES_MAX:
            raise TooLarge(f"line {inside[0].line}: <{inside[0].name}> has more than {BYTES_MAX:,} bytes")
        yield from whole
        whole.clear()
