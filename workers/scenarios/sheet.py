"""From a sheet's rows and columns to cases, each a list of steps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from django.conf import settings

from bpmn.errors import Finding, InvalidFiles, Rejection
from orchestrator.tables import name_key
from orchestrator.tables.cells import apparent_kind
from orchestrator.tables.records import shown
from orchestrator.tables.sheets import Sheet, read_sheets
from orchestrator.tables.spelling import DATE_ORDER, DECIMAL_MARK, answer_from
from workers.scenarios.cells import TEST, Cell, unquoted
from workers.scenarios.names import suggestion

WITH = "with"
ANSWERS = (WITH, "error", "failure")
# Each label, with those that may stand below it.
ACTIONS: dict[str, tuple[str, ...]] = {
    "Start": (WITH, "key"),
    "Event": (WITH,),
    "Message": (WITH, "key"),
    "Signal": (WITH,),
    "Answer": (WITH, "as", "groups", "key"),
    "Worker": (*ANSWERS, "key"),
    "Stand in for": ANSWERS,
    "Wait": (),
    "Time": (),
    "Decide": (WITH,),
}
EXPECTATIONS: dict[str, tuple[str, ...]] = {
    "Expect path": (),
    "Expect not reached": (),
    "Expect waiting at": (),
    "Expect end": (),
    "Expect variable": (),
    "Expect task": (WITH,),
    "Expect job": (WITH,),
    "Expect decision": (),
    "Expect result": (),
    "Expect rules": (),
    "Expect event": (WITH, "times"),
    "Expect incident": ("saying",),
    "Expect refusal": (),
}
STEPS = ACTIONS | EXPECTATIONS | {"Look at": ("key",), "Parameters": (WITH,)}
LABELS = {name_key(label): label for step, below in STEPS.items() for label in (step, *below)}
LABELS |= {"standin": "Stand in for", "expectrule": "Expect rules", "group": "groups", "waituntil": "Time"}
# These are followed by a name.
NAMING = re.compile(r"(with|expect[\s_-]*variable|expect[\s_-]*result)[\s_:]+(.+)", re.IGNORECASE | re.DOTALL)
# `#2` numbers a case.
REMARK = re.compile(r"#(?!\s*\d)|(?:notes?|remarks?|comments?|description)\s*(?::|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    label: str
    cell: Cell
    name: str = ""
    """What follows the label."""
    values: dict[str, Cell] = field(default_factory=dict)
    options: dict[str, Cell] = field(default_factory=dict)

    def option(self, label: str) -> str:
        return self.options[label].text if label in self.options else ""


@dataclass(frozen=True)
class Case:
    file: str
    name: str
    address: str
    steps: list[Step]


def read_cases(file: str, content: bytes) -> list[Case]:
    """Raises with all the mistakes in the sheet's form. Names and values are judged when a case runs."""
    try:
        sheets = read_sheets(content, is_header, settings.LIMITS.upload_bytes)
    except Rejection as rejection:
        raise InvalidFiles([Finding(file, str(rejection))]) from None
    if not any(is_header(list(row.values())) for sheet in sheets for row in sheet.rows.values()):
        raise InvalidFiles([Finding(file, 'no row begins with the label "Scenario", followed by the names of cases')])
    readers = [Reader(file, sheet) for sheet in sheets]
    cases = [case for reader in readers for case in reader.cases()]
    if mistakes := [mistake for reader in readers for mistake in reader.mistakes]:
        raise InvalidFiles(mistakes)
    if not cases:
        raise InvalidFiles([Finding(file, 'there is no case; name one in the row "Scenario"')])
    return cases


def is_header(cells: list[Any]) -> bool:
    return len(cells) > 1 and name_key(str(cells[0])).rstrip(":") in ("scenario", "scenarios")


def is_expectation(cells: list[Any]) -> bool:
    return len(cells) > 1 and label_in(str(cells[0]))[0] in EXPECTATIONS


def label_in(text: str) -> tuple[str | None, str]:
    """The label, if it is one, and the name that follows it."""
    text = text.rstrip(": ")
    if naming := NAMING.fullmatch(text):
        return LABELS[name_key(naming[1])], naming[2]
    return LABELS.get(name_key(text)), ""


class Reader:
    def __init__(self, file: str, sheet: Sheet) -> None:
        self.file, self.sheet = file, sheet
        self.mistakes: list[Finding] = []
        texts = [TEST.sub(r"\2", cell) for row in self.rows_of_values() for cell in row if isinstance(cell, str)]
        numbers = [text for text in texts if apparent_kind(text) == "number"]
        dates = [text for text in texts if apparent_kind(text) in ("date", "date and time")]
        self.mark = answer_from(DECIMAL_MARK, numbers, sheet.separator == ",")
        self.order = answer_from(DATE_ORDER, dates, sheet.separator == ",")

    def rows_of_values(self) -> Iterator[list[Any]]:
        for row in self.sheet.rows.values():
            first, *others = row.values()
            if label_in(str(first))[0] in (WITH, "Time", "Expect variable", "Expect result"):
                yield others

    def cases(self) -> Iterator[Case]:
        """A sheet may hold several tables, one below the other."""
        rows = self.sheet.rows
        headers = [at for at, row in rows.items() if is_header(list(row.values()))]
        bounds = [*headers, max(rows) + 1]
        if stray := [at for at in rows if at < bounds[0] and is_expectation(list(rows[at].values()))]:
            self.note(stray[0], min(rows[stray[0]]), 'this has no row "Scenario" above it; add one, or hide this')
        for header, end in pairwise(bounds):
            left = min(rows[header])
            labels = dict(self.labels([at for at in range(header + 1, end) if at in rows], left))
            columns: dict[int, list[int]] = {column: [] for column in rows[header]}
            for at in labels:
                for column, cell in rows[at].items():
                    if cell != "-":
                        columns.setdefault(column, []).append(at)
            is_legible = not self.mistakes
            for column, filled in sorted(columns.items()):
                title = rows[header].get(column, "")
                if column <= left or REMARK.match(str(title)):
                    continue
                name = " ".join(unquoted(f"{title:.15g}" if isinstance(title, float) else str(title)).split())
                if not name:
                    self.note(filled[0], column, "this column has no name; give it one in the row Scenario")
                    continue
                steps = self.steps(column, filled, labels)
                if is_legible and not any(step.label in EXPECTATIONS for step in steps):
                    self.note(header, column, f'the case {shown(name)} expects nothing; fill an "Expect" row')
                yield Case(self.file, name, self.sheet.address(header, column), steps)

    def labels(self, rows: list[int], left: int) -> Iterator[tuple[int, tuple[str, str, int]]]:
        """By row: its label, the name after that, and the row of the step that it belongs to."""
        step, step_label = 0, ""
        for at in rows:
            row = self.sheet.rows[at]
            text = str(row.get(left, ""))
            label, name = label_in(text)
            # A label with nothing beside it is a heading, or a row that no case uses.
            if REMARK.match(text) or (max(row) <= left and label not in STEPS):
                continue
            if label is None:
                advice = suggestion(text, STEPS, 'put "with" before the name of a value, or "#" before a remark')
                self.note(at, left, f"{shown(text)} is not a label; {advice}" if text else "this row needs a label")
                step_label = ""
            elif label in (WITH, "Expect variable") and not name and max(row) > left:
                self.note(at, left, f'a name must follow, as in "{label} amount"')
            elif label in STEPS:
                step, step_label = at, label
                yield at, (label, name, at)
            elif label in STEPS.get(step_label, ()):
                yield at, (label, name, step)
            elif step_label or not self.mistakes:
                owners = ", ".join(owner for owner, below in STEPS.items() if label in below)
                self.note(at, left, f'"{label}" belongs below one of these: {owners}')

    def steps(self, column: int, filled: list[int], labels: dict[int, tuple[str, str, int]]) -> list[Step]:
        steps: dict[int, Step] = {}
        for at in filled:
            label, name, owner = labels[at]
            cell = Cell(self.sheet.address(at, column), self.sheet.rows[at][column], self.mark, self.order)
            if owner == at:
                steps[at] = Step(label, cell, name)
            elif owner not in steps:
                above = f'"{labels[owner][0]}" in {self.sheet.address(owner, column)}'
                self.note(at, column, f"this belongs to {above}, which is empty; fill that, or empty this")
            elif (steps[owner].values if name else steps[owner].options).setdefault(name or label, cell) is not cell:
                self.note(at, column, f"{name or label} is given twice; remove one")
        return list(steps.values())

    def note(self, row: int, column: int, message: str) -> None:
        self.mistakes.append(Finding(self.file, message, self.sheet.address(row, column)))
