"""DMN 1.1 to 1.5 files that may import one another."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from lxml.etree import QName
from lxml.etree import _Element as Element

from bpmn.dmn import draft
from bpmn.dmn.decision import Decision
from bpmn.dmn.reader import DmnFile, Reader
from bpmn.dmn.source import Source, children
from bpmn.errors import Finding, InvalidFiles, Rejection
from bpmn.xml import parse_xml

NAMESPACE = re.compile(r"https?://www\.omg\.org/spec/DMN/\d{8}(?:/MODEL/?|/dmn(?:11)?\.xsd)?")
SUFFIXES = (".dmn", ".dmn11.xml")
IMPORT_DEPTH_MAX = 20


def read_decisions(file: str, xml: bytes) -> list[Decision]:
    """Those of a file that stands alone."""
    return DmnFiles({file: xml}).read(file).decisions()


class DmnFiles:
    """The files of a solution or a folder, by name. Each is read once, and only if it is asked for or imported."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.contents = contents
        self.done: dict[str, DmnFile] = {}

    def read(self, file: str, importers: tuple[str, ...] = ()) -> DmnFile:
        """Raises only if the file is no DMN at all."""
        if file not in self.done:
            source = Source(file, self.root(file))
            imported, contents = [], dict[str, bytes]()
            for element in children(source.root, "import"):
                if "/DMN/" not in element.get("importType", "/DMN/"):
                    source.warn(element, "only DMN files are imported, so this one is not read")
                    continue
                with source.blaming(element):
                    name = self.imported_by(element, (*importers, file))
                    other = self.read(name, (*importers, file))
                    imported.append((element.get("name", ""), other))
                    contents |= {name: self.contents[name], **other.imports}
                    if other.errors:
                        raise Rejection(f"it imports {name}, which has errors; the first is {other.errors[0]}")
            self.done[file] = Reader(source, imported).read(contents)
        return self.done[file]

    def root(self, file: str) -> Element:
        root = parse_xml(file, self.contents[file])
        if root.tag == draft.ROOT:
            return draft.upgraded(root)
        if QName(root).localname != "definitions" or not NAMESPACE.fullmatch(QName(root).namespace or ""):
            message = f"expected the definitions of DMN 1.1 to 1.5, but found {root.tag}"
            raise InvalidFiles([Finding(file, message, root.get("id"), 1)])
        return root

    @cached_property
    def by_namespace(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self.contents:
            if file.lower().endswith(SUFFIXES):
                with suppress(InvalidFiles):
                    found.setdefault(self.root(file).get("namespace", ""), []).append(file)
        return found

    def imported_by(self, element: Element, importers: tuple[str, ...]) -> str:
        namespace, location = element.get("namespace", ""), PurePosixPath(element.get("locationURI", "")).name
        files = [file for file in self.by_namespace.get(namespace, ()) if file != importers[-1]]
        files = [file for file in files if PurePosixPath(file).name == location] or files
        if not files:
            raise Rejection(f"it imports {namespace}, but no file here has that namespace; deploy the two together")
        if len(files) > 1:
            raise Rejection(f"it imports {namespace}, which {' and '.join(files[:5])} all are; name one in locationURI")
        if files[0] in importers:
            raise Rejection(f"files import one another: {' > '.join((*importers, files[0]))}")
        if len(importers) > IMPORT_DEPTH_MAX:
            raise Rejection(f"imports are more than {IMPORT_DEPTH_MAX} deep")
        return files[0]
