"""A key of the form `combinations(tags, aliases)`, taken apart: events that are tagged alike share all the work."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from bpmn.feel import ExpressionError, Value, Variables, compile_tree, parse, to_text
from bpmn.feel.syntax import Call, Name
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.tags import TAGS_MAX, check_count, meanings_of, subsets, tags_in

EACH = "each "
# A key ends up in a database index, whose entries are limited in size.
INDEX_LENGTH_MAX = 600

TagSet = tuple[tuple[str, str], ...]
"""Each tag folded and as it was spelled, in order."""


@dataclass(frozen=True, eq=False)
class Tagging:
    text: str
    tags: Callable[[Variables], Value]
    field: str | None
    """That holds the tags, unless they are computed."""
    aliases: Variables

    def tag_set(self, fields: Variables) -> TagSet:
        typed = fields.get(self.field) if self.field else self.tags(fields | FUNCTIONS)
        if type(typed) is list and len(typed) <= TAGS_MAX and all(type(tag) is str for tag in typed):
            return known_tag_set(self, tuple(typed))
        return self.tag_set_of(typed)

    def tag_set_of(self, typed: Value) -> TagSet:
        return tuple(tags_in(typed, self.aliases).items())

    def tag_set_or_none(self, fields: Variables) -> TagSet:
        """An event that was logged before a file went by this has never been checked for it."""
        try:
            check_size(tags := self.tag_set(fields), TAGS_MAX)
        except ExpressionError:
            return ()
        return tags


@lru_cache(maxsize=2**14)
def known_tag_set(tagging: Tagging, typed: tuple[str, ...]) -> TagSet:
    return tagging.tag_set_of(list(typed))


@lru_cache(maxsize=2**14)
def check_size(tags: TagSet, allowed: int) -> None:
    check_count(len(tags), min(allowed, TAGS_MAX), " (CASEWRIGHT_LIMIT_TAGS)" * (allowed <= TAGS_MAX))
    if len(key := key_of(tags)) > INDEX_LENGTH_MAX:
        raise ExpressionError(f"the tags may have {INDEX_LENGTH_MAX} characters together; found {len(key):,}")


def key_of(tags: TagSet) -> str:
    return to_text([name for name, _ in tags])


@lru_cache(maxsize=2**11)
def indexes_of(tags: TagSet) -> dict[str, TagSet]:
    """By key."""
    return {key_of(chosen): chosen for chosen in subsets(tags)}


@lru_cache(maxsize=1024)
def tagging_of(by: str) -> Tagging | None:
    """None for any other key, and where the aliases depend on the event."""
    text = by.removeprefix(EACH)
    match parse(text, FUNCTIONS) if by.startswith(EACH) else None:
        case Call(Name("combinations"), (tags, *rest), ()) if len(rest) <= 1:
            given = compile_tree(rest[0]) if rest else None
            if given and given.names:
                return None
            meanings_of(aliases := given({}) if given else {})
            if type(aliases) is not dict:
                raise ExpressionError('the aliases must be a context, such as {AAPL: "Apple"}')
            field = tags.name if isinstance(tags, Name) else None
            return Tagging(text, compile_tree(tags, text, FUNCTIONS), field, aliases)
    return None
