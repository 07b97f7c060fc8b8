"""One DMN file while it is read: its XML, what is wrong with it, and the languages of its expressions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar, cast

from lxml.etree import QName
from lxml.etree import _Element as Element

from bpmn.dmn import boxes, python
from bpmn.dmn.boxes import Box
from bpmn.dmn.cells import Cell, feel_cell, foreign_cell
from bpmn.errors import Finding, Rejection
from bpmn.expressions import OPENINGS, compile_condition
from bpmn.expressions.lookalikes import compile_lookalike
from bpmn.feel import Expression, ExpressionError, Node, compile_tree, parse
from bpmn.feel.parser import parse_tests
from bpmn.feel.scanner import WORD
from bpmn.feel.syntax import Type

T = TypeVar("T")

# Their engines take a type as a hint, and their modelers fill in `string` unasked.
LOOSE_VENDORS = re.compile(r"camunda|flowable|activiti")
FOREIGN: dict[str, Callable[[str], Expression]] = {
    "juel": lambda text: compile_condition(text if text.startswith(OPENINGS) else f"${{{text}}}"),
    **dict.fromkeys(("javascript", "ecmascript", "groovy"), compile_lookalike),
}


def children(element: Element, *names: str) -> list[Element]:
    return list(element.iterchildren(*(f"{{*}}{name}" for name in names)))


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.findtext("{*}text") or "").strip()


def tag_of(element: Element) -> str:
    return QName(element).localname


def line_of(element: Element) -> int | None:
    return cast("int | None", element.sourceline)


class Source:
    def __init__(self, file: str, root: Element) -> None:
        self.file, self.root = file, root
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.is_loose = LOOSE_VENDORS.search(root.get("namespace", "")) is not None
        self.platform = root.get("{http://camunda.org/schema/modeler/1.0}executionPlatform")
        self.language = root.get("expressionLanguage") or self.guessed_language()
        self.types: dict[str, Type] = {}
        self.functions: set[str] = set()
        self.plain_cells: dict[tuple[str, str, str | None], Cell] = {}
        self.names_by_first_word: dict[str, set[str]] = defaultdict(set)
        # Elsewhere a name with a dot, such as the output `order.discount`, must not hide that path.
        self.learn(name for element in root.iterdescendants("{*}*") if "." not in (name := element.get("name", "")))
        self.learn(variable.get("name", "") for variable in root.iterdescendants("{*}variable"))

    def guessed_language(self) -> str:
        if self.platform == "Camunda Cloud" or (sign := python.first_sign_in(self.root)) is None:
            return ""
        told = f"this file is read as Python, because of `{text_of(sign)[:60]}`, and UNIQUE takes the first match"
        self.warn(sign, f"{told}; to choose, set expressionLanguage on <definitions>")
        return "python"

    def learn(self, names: Iterable[str]) -> None:
        for name in names:
            if first := WORD.match(name):
                self.names_by_first_word[first[0]].add(name)

    @contextmanager
    def knowing(self, parameters: Iterable[str]) -> Iterator[None]:
        dotted = [name for name in parameters if "." in name and name not in self.names_in(name)]
        self.learn(dotted)
        yield
        for name in dotted:
            self.names_by_first_word[next(iter(WORD.findall(name)), "")].discard(name)

    def names_in(self, text: str) -> set[str]:
        """A large model has many names, and an expression needs to know only those that it may hold."""
        known = self.names_by_first_word
        return {name for word in known.keys() & WORD.findall(text) for name in known[word] if name in text}

    def finding(self, element: Element, message: str) -> Finding:
        ids = (part.get("id") for part in (element, *element.iterancestors()))
        return Finding(self.file, message, next(filter(None, ids), None), line_of(element))

    def refuse(self, element: Element, message: str) -> None:
        self.errors.append(self.finding(element, message))

    def warn(self, element: Element, message: str) -> None:
        self.warnings.append(self.finding(element, message))

    @contextmanager
    def blaming(self, element: Element) -> Iterator[None]:
        try:
            yield
        except Rejection as rejection:
            self.refuse(element, str(rejection))

    def language_of(self, element: Element) -> str:
        """Either feel, python, or one that is `FOREIGN`."""
        language = (element.get("expressionLanguage") or self.language or "feel").lower()
        if text_of(element).startswith(OPENINGS):
            return "juel"
        if language in FOREIGN:
            return language
        if "python" in language:
            return "python"
        if "feel" not in language:
            raise Rejection(f"the expression language {language} is not supported; use FEEL, JUEL or Python")
        return "feel"

    def compiled(self, text: str, node: Node) -> Expression:
        names = self.names_in(text)
        return compile_tree(node, text, names, names & self.functions)

    def expression(self, element: Element | None) -> Box | None:
        text = text_of(element)
        if element is not None and text not in ("", "-"):
            with self.blaming(element):
                language = self.language_of(element)
                if language == "feel":
                    return self.or_juel(element, partial(self.feel, text), lambda: boxes.literal(FOREIGN["juel"](text)))
                return boxes.literal(FOREIGN[language](text)) if language in FOREIGN else python.expression(text)
        return None

    def feel(self, text: str) -> Box:
        # A space takes the place of a leading sign, so that an error's column is the one that the user sees.
        node = parse(" " + text[1:] if text.startswith("=") else text, self.names_in(text), self.types)
        return boxes.of_tree(node, self.compiled(text, node))

    def or_juel(self, element: Element, as_feel: Callable[[], T], as_juel: Callable[[], T]) -> T:
        """Before 7.13, Camunda took an expression that names no language for JUEL."""
        try:
            return as_feel()
        except ExpressionError:
            if self.is_loose and not element.get("expressionLanguage"):
                with suppress(ExpressionError):
                    return as_juel()
            raise

    def cell(self, element: Element, variable: str) -> Cell | None:
        """A long table repeats its cells, so a plain one is compiled once."""
        key = text_of(element), variable, element.get("expressionLanguage")
        cell = self.plain_cells.get(key) or self.new_cell(element, key[0], variable)
        if cell and cell.constants:
            self.plain_cells[key] = cell
        return cell

    def new_cell(self, element: Element, text: str, variable: str) -> Cell | None:
        if text not in ("", "-"):
            with self.blaming(element):
                language = self.language_of(element)
                if language in FOREIGN:
                    return foreign_cell(text, FOREIGN[language](text), variable)
                if language == "python":
                    return python.cell(text, variable)
                # Flowable writes `== "HIGH"`.
                source = " " + text[1:] if text.startswith("==") else text
                tests, negated = parse_tests(source, self.names_in(text), self.types)
                return feel_cell(text, tests, negated, variable, partial(self.compiled, text))
        return None

    def listed(self, element: Element | None) -> Cell | None:
        """Allowed values are FEEL, whatever the language of the rest."""
        if element is not None and (text := text_of(element)) not in ("", "-"):
            try:
                return feel_cell(text, *parse_tests(text), "?", partial(self.compiled, text))
            except ExpressionError as error:
                (self.warn if self.is_loose else self.refuse)(element, str(error))
        return None
