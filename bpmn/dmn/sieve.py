"""Ruling out most of a long table's rules without running their cells. A set of rules is an int with a bit for each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from bpmn.dmn.cells import Cell
from bpmn.feel import Value
from bpmn.feel.limits import spend
from bpmn.feel.syntax import INPUT
from bpmn.feel.values import NUMBERS


class Sieve:
    """One column. Its plain cells answer alike for all values between two constants, so each answer is kept."""

    def __init__(self, cells: Iterable[tuple[int, Cell]]) -> None:
        """Each cell comes with the position of its rule."""
        self.cells: dict[str, tuple[Cell, int]] = {}
        for position, cell in cells:
            self.cells[cell.text] = cell, self.cells.get(cell.text, (cell, 0))[1] | 1 << position
        plain = [cell for cell, _ in self.cells.values()]
        constants = [value for cell in plain for value in cell.constants or ()]
        self.numbers = sorted({value for value in constants if type(value) in NUMBERS})
        self.texts = {value for value in constants if type(value) is str}
        self.orders = any(cell.orders for cell in plain)
        self.operations = sum(cell.operations for cell in plain)
        self.known: dict[object, int] = {}

    def rules_answering(self, value: Value) -> tuple[int, int]:
        """Those whose cell is false, and those whose cell is neither true nor false."""
        refusing = undecided = 0
        for cell, rules in self.cells.values():
            answer = cell.test({INPUT: value})
            if answer is False:
                refusing |= rules
            elif answer is None:
                undecided |= rules
        return refusing, undecided

    def refusing(self, value: Value) -> int:
        """Rules that surely do not match; not always all of them."""
        region: object
        if type(value) in NUMBERS:
            region = bisect_left(self.numbers, value) + bisect_right(self.numbers, value)
        elif type(value) is str and not self.orders:
            region = value if value in self.texts else None
        elif type(value) is bool:
            region = (value,)
        else:
            return 0
        if region not in self.known:
            spend(self.operations)
            self.known[region] = self.rules_answering(value)[0]
        return self.known[region]


def positions_in(rules: int) -> Iterator[int]:
    while rules:
        yield (lowest := rules & -rules).bit_length() - 1
        rules ^= lowest
