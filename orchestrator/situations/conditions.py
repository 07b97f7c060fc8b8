"""How far one condition is from holding."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import ROUND_FLOOR, Decimal
from math import ceil, floor

from bpmn.feel import Value
from bpmn.feel.syntax import Between, Binary, Call, Filter, In, Literal, Logic, Loop, Name, Node
from bpmn.feel.values import NUMBERS
from orchestrator.situations.looking import Sight
from orchestrator.situations.phrases import COMPARISONS, OWN, Speaker, UnsayableError
from orchestrator.situations.windows import first_leaves_at
from orchestrator.situations.wording import contents, noun, said

TEXT_MAX = 200


@dataclass(frozen=True)
class Remark:
    """Words that may end in a time, which a page shows in its reader's zone."""

    text: str
    time: datetime | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.time:%A} {self.time.isoformat(timespec='minutes')}" if self.time else self.text


@dataclass(frozen=True)
class Condition:
    words: str
    holds: bool
    found: Remark | None
    shortfall: Remark
    """Why it does not hold, in words that can stand alone."""


def conditions_in(sight: Sight, speaker: Speaker) -> Iterator[Condition]:
    when = speaker.row.when
    for node, words in speaker.conditions(when.expression.text) if when else ():
        holds = sight.value(node) is True
        if tally := progress(sight, speaker, node):
            yield Condition(words, holds, tally, tally)
        else:
            found = finding(sight, speaker, node)
            yield Condition(
                words, holds, Remark(found) if found else None, Remark(shortfall(sight, speaker, node, words))
            )


def shortfall(sight: Sight, speaker: Speaker, node: Node, words: str) -> str:
    speaker = replace(speaker, its=f"the latest {noun([sight.table.trigger])}{OWN}")
    if window := speaker.absence(node):
        return f"a later {noun(window.of)} has come"
    with suppress(UnsayableError, RecursionError):
        match node:
            case Binary(operator, left, right) if operator in COMPARISONS and right != Literal(None):
                subject, wanted = speaker.sides(node)
                bound = "" if speaker.constant(right) is not None else f", which is {briefly(sight.value(right))}"
                return f"{subject} is {briefly(sight.value(left))}, and must be {wanted}{bound}"
        return speaker.denial(node)
    return f"{words} does not hold"


def progress(sight: Sight, speaker: Speaker, node: Node) -> Remark | None:
    """Such as "2 of 3 deposits in the last 10 days; the first leaves the window on"."""
    match node:
        case Binary(">=" | ">" | "=" as operator, Call(Name("count"), (counted,), ()), bound):
            window = speaker.window(counted.base if isinstance(counted, Filter) else counted)
            rows, limit = sight.value(counted), sight.value(bound)
            if not window or window.count or window.bucket or type(rows) is not list or type(limit) not in NUMBERS:
                return None
            needed = floor(limit) + 1 if operator == ">" else ceil(limit)
            if len(rows) > needed:
                return None
            tally = f"{len(rows):,} of {needed:,} {'matching ' * isinstance(counted, Filter)}{contents(window)}"
            leaves_at = first_leaves_at(window, rows)
            first = "it" if len(rows) == 1 else "the first"
            return Remark(f"{tally}; {first} leaves the window on", leaves_at) if leaves_at else Remark(tally)
    return None


def finding(sight: Sight, speaker: Speaker, node: Node) -> str:
    if speaker.absence(node):
        return "" if sight.value(node) is True else "one has"
    match node:
        case Binary(operator, left, right) if operator in COMPARISONS:
            found = briefly(sight.value(left))
            if operator == "=" and sight.value(node) is True:
                return ""
            if isinstance(right, Literal) or speaker.constant(right) is not None:
                return f"{'the count' if getattr(left, 'function', None) == Name('count') else 'it'} is {found}"
            return f"it is {found} against {briefly(sight.value(right))}"
        case Between(value) | In(value):
            return f"it is {briefly(sight.value(value))}"
        case Logic(_, operands):
            return "; ".join(filter(None, (finding(sight, speaker, operand) for operand in operands)))
        case Loop("some" | "every", _, (source,), _) if speaker.window(source):
            count = len(sight.value(source))
            return "there is none" if not count else f"there {'is 1' if count == 1 else f'are {count:,}'} to go by"
    return ""


def briefly(value: Value) -> str:
    if value is None:
        return "missing"
    # Rounded down, so that it never seems to have reached a threshold that it has not.
    is_long = type(value) is Decimal and 1 <= abs(value) < 10**20
    return said(value.quantize(Decimal("0.01"), ROUND_FLOOR) if is_long else value)[:TEXT_MAX]
