"""Finding what a cell names, whatever its letter case and spacing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Generic, TypeVar

from orchestrator.tables import name_key
from orchestrator.tables.records import shown
from workers.scenarios.cells import Cell, Mismatch

T = TypeVar("T")

SEPARATOR = re.compile(r"(->|[>→;,\n])")
SEPARATORS_IN_A_NAME_MAX = 8
LISTED_MAX = 12
NOTHING = ("nothing", "none", "nowhere")


def suggestion(text: str, known: Iterable[str], otherwise: str = "") -> str:
    by_key = {name_key(name): name for name in known if name}
    if close := get_close_matches(name_key(text)[:200], by_key, n=1, cutoff=0.7):
        return f'did you mean "{by_key[close[0]]}"?'
    return otherwise or (f"choose among {listed(by_key.values())}" if by_key else "there are none")


def listed(names: Iterable[str], between: str = ", ") -> str:
    quoted = [f'"{name}"' for name in names]
    return between.join(quoted[:LISTED_MAX]) + (" and more" if quoted[LISTED_MAX:] else "") or "nothing"


def says_nothing(cell: Cell) -> bool:
    return isinstance(cell.raw, str) and cell.raw.lower() in NOTHING


class Names(Generic[T]):
    """Things of one sort, each under its id and any other names. A name may be shared, so it finds a list."""

    def __init__(self, sort: str, things: Iterable[tuple[T, Iterable[str]]]) -> None:
        self.sort = sort
        self.exact: dict[str, list[T]] = defaultdict(list)
        self.loose: dict[str, list[T]] = defaultdict(list)
        for thing, (id, *others) in things:
            self.exact[id].append(thing)
            for name in others:
                self.exact.setdefault(" ".join(name.split()), [])
            for key in {name_key(name) for name in (id, *others) if name}:
                self.loose[key].append(thing)

    @staticmethod
    def of(sort: str, names: Iterable[str]) -> "Names[str]":
        return Names(sort, ((name, [name]) for name in names))

    def get(self, name: str) -> list[T]:
        return self.exact.get(name.strip()) or self.loose.get(name_key(name), [])

    def find(self, cell: Cell, name: str | None = None) -> list[T]:
        """By the cell's text, or by a name that is blamed on the cell."""
        name = cell.text if name is None else name.strip()
        if found := self.get(name):
            return found
        raise Mismatch(cell, f"there is no {self.sort} {shown(name)}; {suggestion(name, self.exact)}")

    def one(self, cell: Cell, name: str | None = None) -> T:
        first, *others = self.find(cell, name)
        if others:
            raise Mismatch(cell, f"more than one {self.sort} is named {shown(name or cell.text)}; give its id")
        return first

    def several(self, cell: Cell) -> list[list[T]]:
        """A name may itself hold a separator, as in "Amount > 100?", so the longest that is known wins."""
        pieces, at, found = SEPARATOR.split(cell.text), 0, []
        while at < len(pieces):
            ends = range(min(len(pieces), at + 1 + 2 * SEPARATORS_IN_A_NAME_MAX), at, -2)
            end = next((end for end in ends if self.get("".join(pieces[at:end]))), at + 1)
            if (name := "".join(pieces[at:end])).strip():
                found.append(self.find(cell, name))
            at = end + 1
        return found or [self.find(cell)]
