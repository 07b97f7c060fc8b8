"""Decides from a whole column how it spells numbers or dates, and refuses to guess."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from bpmn.errors import Rejection
from orchestrator.tables.cells import MISSING, Kind
from orchestrator.tables.dates import day_parts, read_moment
from orchestrator.tables.numbers import number_shapes, read_number
from orchestrator.tables.records import Source, chunks, shown

_WHOLE_FLOAT = re.compile(r"\d+[.,]0")


@dataclass(frozen=True)
class Spelling:
    """What the user says about a file. None leaves it to the file's contents."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None


class AmbiguousSpelling(Rejection):
    """A column can be read in two ways, with different results."""


@dataclass(frozen=True, eq=False)
class Question:
    """Something that a column leaves open, with the option that gives each answer."""

    subject: str
    options: Mapping[str, str]
    read: Callable[[str, str], object]
    essences: Callable[[Collection[str]], list[str]]
    """For each text, what decides its spelling. Empty if none of them says anything."""


DECIMAL_MARK = Question(
    "the decimal mark", {".": "--decimal-point", ",": "--decimal-comma"}, read_number, number_shapes
)
DATE_ORDER = Question(
    "the order of day and month",
    {"ymd": "--year-first", "dmy": "--day-first", "mdy": "--month-first"},
    read_moment,
    day_parts,
)
QUESTIONS: Mapping[Kind, Question] = {"number": DECIMAL_MARK, "date": DATE_ORDER, "date and time": DATE_ORDER}


class Clue(NamedTuple):
    """The answers under which one cell can be read, and whether they give it different values."""

    fits: tuple[str, ...]
    ambiguous: bool
    dotted: bool


@dataclass
class Evidence:
    """All the clues of one column, with the first line and cell that gave each."""

    question: Question
    counts: Counter[Clue] = field(default_factory=Counter)
    first: dict[Clue, tuple[int, str]] = field(default_factory=dict)

    def add(self, texts_by_line: Mapping[int, str]) -> None:
        essences = self.question.essences(texts_by_line.values())
        for essence, count in Counter(essences).items():
            clue = _clue(self.question, essence)
            self.counts[clue] += count
            if clue not in self.first:
                self.first[clue] = list(texts_by_line.items())[essences.index(essence)]

    def likeliest(self) -> list[str]:
        """The answers that fit the most cells."""
        fitting = {
            answer: sum(count for clue, count in self.counts.items() if answer in clue.fits)
            for answer in self.question.options
        }
        return [answer for answer, count in fitting.items() if count == max(fitting.values())]

    def against(self, answer: str) -> list[Clue]:
        return [clue for clue in self.counts if clue.fits and answer not in clue.fits]

    def ambiguous(self) -> list[Clue]:
        return [clue for clue in self.counts if clue.ambiguous]


def decide(name: str, source: Source, kinds: Mapping[str, Kind], spelling: Spelling) -> dict[str, str]:
    """The decimal mark of each column of numbers, and the order of each column of dates."""
    given = {DECIMAL_MARK: spelling.decimal_mark, DATE_ORDER: spelling.date_order}
    questions = {column: QUESTIONS[kind] for column, kind in kinds.items() if kind in QUESTIONS}
    answers: dict[str, str] = {column: answer for column in questions if (answer := given[questions[column]])}
    columns = {column: Evidence(question) for column, question in questions.items() if column not in answers}
    if columns:
        _gather(source, columns)
    proven = {likeliest[0] for evidence in columns.values() if len(likeliest := evidence.likeliest()) == 1}
    for column, evidence in columns.items():
        if not (found := _answer(evidence, proven, source.implies_point)):
            raise AmbiguousSpelling(f"{name}: {_doubt(column, evidence)}")
        answers[column] = found
    return answers


def answer_from(question: Question, texts: Iterable[str], implies_point: bool) -> str | None:
    """What some cells show together, or None where that leaves one of them in doubt."""
    evidence = Evidence(question)
    evidence.add(dict(enumerate(texts)))
    return _answer(evidence, set(), implies_point)


def codes_saved_as_floats(source: Source, columns: Iterable[str]) -> list[str]:
    """The columns in which every value is like 596.0. Data frames write whole numbers so as soon as one is missing."""
    suspects = {column: source.places[column] for column in columns}
    filled = set()
    for _, cells in source.whole_records():
        for column, place in list(suspects.items()):
            if cells[place] is None or (text := str(cells[place]).strip()).lower() in MISSING:
                continue
            filled.add(column)
            if type(cells[place]) is not str or not _WHOLE_FLOAT.fullmatch(text):
                del suspects[column]
        if not suspects:
            break
    return [column for column in suspects if column in filled]


def _gather(source: Source, columns: Mapping[str, Evidence]) -> None:
    places = [(source.places[column], evidence) for column, evidence in columns.items()]
    for chunk in chunks(source.whole_records()):
        for place, evidence in places:
            evidence.add({line: cell.strip()[:500] for line, cells in chunk if type(cell := cells[place]) is str})


@lru_cache(maxsize=65536)
def _clue(question: Question, text: str) -> Clue:
    readings = {}
    for answer in question.options:
        with suppress(ValueError):
            readings[answer] = question.read(text, answer)
    return Clue(tuple(readings), len(set(readings.values())) > 1, "." in text)


def _answer(evidence: Evidence, proven: set[str], implies_point: bool) -> str | None:
    """`proven` holds the answers that the file's columns give beyond doubt."""
    likeliest, ambiguous = evidence.likeliest(), evidence.ambiguous()
    if evidence.against(likeliest[0]):
        # The few cells that disagree become bad rows, unless they cast doubt on others.
        return likeliest[0] if len(likeliest) == 1 and not ambiguous else None
    if len(likeliest) == 1 or not ambiguous:
        return likeliest[0]
    if len(elsewhere := proven.intersection(likeliest)) == 1:
        return elsewhere.pop()
    if not elsewhere and all(clue.dotted for clue in ambiguous):
        # Dates with dots have the day first wherever they are customary.
        return "dmy" if evidence.question is DATE_ORDER else "." if implies_point else None
    return None


def _doubt(column: str, evidence: Evidence) -> str:
    question, likeliest = evidence.question, evidence.likeliest()[0]
    if against := evidence.against(likeliest):
        odd = against[0]
        usual = min((c for c in evidence.counts if likeliest in c.fits), key=lambda clue: len(clue.fits))
        (line, cell), (other_line, other_cell) = evidence.first[odd], evidence.first[usual]
        problem = f"{shown(cell)} and {shown(other_cell)} on line {other_line} disagree about {question.subject}"
        answers: Iterable[str] = (likeliest, *odd.fits)
    else:
        line, cell = evidence.first[evidence.ambiguous()[0]]
        problem = f"{shown(cell)} is ambiguous, and nothing else in the column shows {question.subject}"
        answers = evidence.likeliest()
    return f"line {line}, column {column}: {problem}. Give {' or '.join(question.options[a] for a in answers)}."
