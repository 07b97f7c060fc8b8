"""Tags as people type them, and the indexes that they make."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import combinations as choices
from typing import TypeVar
from unicodedata import normalize

from bpmn.feel import ExpressionError, Value, to_text
from orchestrator.rules.words import split_tags

T = TypeVar("T")

# Whatever the setting allows at intake. It is fixed, so that a new setting never changes what the log means.
TAGS_MAX = 12


@lru_cache(maxsize=2**16)
def folded(text: str) -> str:
    """What all spellings of a word share."""
    return " ".join(normalize("NFKC", text).casefold().split())


def tags_in(tags: Value, aliases: Value = None) -> dict[str, str]:
    """The spelling of each, by its folded form, in that order. An alias counts as the tag that it stands for."""
    typed = split_tags(tags) if type(tags) is str else tags if type(tags) is list else [tags]
    meanings = meanings_of(aliases)
    found: dict[str, str] = {}
    for tag in typed:
        if tag is not None and type(tag) not in (str, int, Decimal):
            raise ExpressionError(f"a tag must be text or a number; found {to_text(tag)[:40]}")
        spelling = " ".join(to_text(tag).split())
        if name := folded(spelling := meanings.get(folded(spelling), spelling)):
            found.setdefault(name, spelling)
    return dict(sorted(found.items()))


def meanings_of(aliases: Value) -> Mapping[str, str]:
    """By a folded alias, or a folded tag that has aliases, that tag as the file spells it."""
    return resolved(tuple(zip(aliases, map(to_text, aliases.values()), strict=True))) if type(aliases) is dict else {}


@lru_cache(maxsize=64)
def resolved(aliases: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    steps = {folded(alias): tag for alias, tag in aliases}
    meanings = {}
    for name, tag in ({folded(tag): tag for _, tag in aliases} | steps).items():
        passed = {name}
        while (step := folded(tag)) in steps and folded(steps[step]) != step:
            if step in passed:
                raise ExpressionError(f"the aliases go round in a circle through `{tag}`; choose one name for it")
            passed.add(step)
            tag = steps[step]
        meanings[name] = tag
    return meanings


def check_count(count: int, allowed: int, setting: str = "") -> None:
    if count > allowed:
        made = f"{2**count - 1:,}" if count <= 30 else "billions of"
        raise ExpressionError(
            f"{count} tags are more than {allowed}{setting}. Every combination of tags is an index, so each further "
            f"tag doubles the work: {allowed} make {2**allowed - 1:,} indexes, and these would make {made}. "
            "Send fewer, and keep the rest in ordinary fields"
        )


def subsets(items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """The non-empty ones, smallest first."""
    pool = tuple(items)
    check_count(len(pool), TAGS_MAX)
    return (chosen for size in range(1, len(pool) + 1) for chosen in choices(pool, size))


def combinations(tags: Value, aliases: Value = None) -> list[list[str]] | None:
    """Every index that an event with these tags goes under."""
    return None if tags is None else list(map(list, subsets(tags_in(tags, aliases))))


def index_of_tags(tags: Value, aliases: Value = None) -> list[str] | None:
    """The index of exactly these tags."""
    return list(tags_in(tags, aliases)) or None
