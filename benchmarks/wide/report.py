"""Measuring each piece of work on both databases, and saying what stands out."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.wide.costs import Cost, TooSlow, cost_of
from benchmarks.wide.records import batches, receiving
from benchmarks.wide.walking import NotReached, Walker, requests

SLOWEST = 25
# The first time fills caches. After so long a one, that makes no difference.
REPEATED_UNDER_MS = 1500


def works() -> Iterator[tuple[str, Callable[[], Callable[[], int]]]]:
    """Each name comes with what prepares its work."""
    walker = Walker()
    yield from ((str(request), partial(walker.asking, request)) for request in requests())
    yield from ((name, partial(receiving, batch)) for name, batch in batches().items())


def measure(only: str) -> dict[str, Cost | NotReached]:
    found: dict[str, Cost | NotReached] = {}
    for name, prepare in works():
        if re.search(only, name):
            try:
                first = cost_of(prepare())
                found[name] = cost_of(prepare()) if first.cpu_ms < REPEATED_UNDER_MS else first
            except (NotReached, TooSlow) as refusal:
                found[name] = NotReached(str(refusal))
    return found


def report(small: dict[str, Cost | NotReached], large: dict[str, Cost | NotReached]) -> None:
    pairs = {
        name: (less, more)
        for name, more in large.items()
        if isinstance(less := small[name], Cost) and isinstance(more, Cost)
    }
    ranked = sorted(pairs, key=lambda name: -pairs[name][1].cpu_ms)
    growing = [name for name in ranked if pairs[name][1].outgrows(pairs[name][0])]
    slowest = [name for name in ranked if name not in growing][:SLOWEST]
    print(f"{len(pairs)} measured. CPU time is Python's + PostgreSQL's, on the small database -> on the large one.")
    for heading, names in (("Growing faster than their answers", growing), ("The slowest of the others", slowest)):
        print(f"\n{heading}:")
        for name in names:
            print(f"  {name}: {pairs[name][0]} -> {pairs[name][1]}")
    print("\nNot reached:")
    for name in (name for name in large if name not in pairs):
        print(f"  {name}: {next(each for each in (small[name], large[name]) if isinstance(each, NotReached))}")
