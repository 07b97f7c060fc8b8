"""Exact sums and extremes over any stretch of a growing list of numbers."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from decimal import MAX_PREC, Context, Decimal, localcontext

from bpmn.feel.values import DECIMAL128

EXACT = Context(prec=MAX_PREC)
ZERO = Decimal(0)
# Looking a method up on a context takes about as long as the arithmetic.
_add, _subtract, _normalize = EXACT.add, EXACT.subtract, DECIMAL128.normalize
BLOCK = 128

Pick = Callable[[Iterable[Decimal]], Decimal]


class RunningSum:
    """A number inserted before the end would change every later total, so it waits among the `late` ones.

    Those are folded into the totals once there are about the square root of the length of them.
    """

    __slots__ = ("extremes", "late", "late_indexes", "totals")

    def __init__(self, zeros: int = 0) -> None:
        self.totals = [ZERO] * (zeros + 1)
        self.late: list[int | Decimal] = []
        self.late_indexes: list[int] = []
        # Of whole blocks, by where they start, until the numbers move.
        self.extremes: dict[tuple[Pick, int], Decimal] | None = None

    def insert(self, index: int, number: int | Decimal) -> None:
        totals = self.totals
        if index == len(totals) - 1:
            totals.append(_add(totals[-1], number) if number else totals[-1])
            return
        totals.insert(index, totals[index])
        if self.extremes:
            self.extremes = {key: found for key, found in self.extremes.items() if key[1] + BLOCK <= index}
        place = bisect_left(self.late_indexes, index)
        self.late_indexes[place:] = [index, *[later + 1 for later in self.late_indexes[place:]]]
        self.late.insert(place, number)
        if len(self.late) ** 2 > len(totals):
            self._fold()

    def between(self, first: int, stop: int) -> Decimal:
        total = _subtract(self.totals[stop], self.totals[first])
        if not self.late:
            return total
        with localcontext(EXACT):
            return total + sum(self.late[bisect_left(self.late_indexes, first) : bisect_left(self.late_indexes, stop)])

    def extreme(self, pick: Pick, first: int, stop: int) -> Decimal:
        """`pick` is `min` or `max`, and the stretch is not empty."""
        if self.late:
            self._fold()
        if stop - first < 2 * BLOCK:
            return pick(self._numbers(first, stop))
        known = self.extremes = self.extremes or {}
        blocks = range(first + -first % BLOCK, stop - stop % BLOCK, BLOCK)
        for start in blocks:
            if (pick, start) not in known:
                known[pick, start] = pick(self._numbers(start, start + BLOCK))
        edges = [*self._numbers(first, blocks.start), *self._numbers(blocks.stop, stop)]
        return pick(edges + [known[pick, start] for start in blocks])

    def drop(self, count: int) -> None:
        if self.late:
            self._fold()
        del self.totals[:count]
        self.extremes = None

    def _numbers(self, first: int, stop: int) -> Iterator[Decimal]:
        return map(_subtract, self.totals[first + 1 : stop + 1], self.totals[first:stop])

    def _fold(self) -> None:
        carried = ZERO
        bounds = [*self.late_indexes, len(self.totals)]
        with localcontext(EXACT):
            for number, index, next_index in zip(self.late, bounds, bounds[1:], strict=False):
                carried += number
                changed = slice(index + 1, next_index + 1)
                self.totals[changed] = [total + carried for total in self.totals[changed]]
        self.late, self.late_indexes = [], []


def plain(number: Decimal) -> int | Decimal:
    """Rounded as FEEL does, and without trailing zeros, which would depend on what the series held before."""
    number = _normalize(number)
    return int(number) if number == number.to_integral_value() else number
