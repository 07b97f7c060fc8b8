"""Scripts, whichever language they were written in. Unlike an expression, a script may change variables."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bpmn.feel import Scope, Value, Variables

EXECUTION = "`execution`"
"""Where a scope holds the facts about the visit that is running, in the processes that ask for them."""


@dataclass
class Changes:
    """What a script wants done. Nothing happens if it fails halfway."""

    value: Value = None
    variables: Variables = field(default_factory=dict)
    local_variables: Variables = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    task: Variables = field(default_factory=dict)
    """What a listener changes in the task that is about to be made."""


@dataclass(frozen=True)
class Program:
    text: str
    run: Callable[[Scope], Changes]
    names: frozenset[str] | None
    """The variables that it reads, or None if only running it can tell."""
    sets: frozenset[str] | None
    """Likewise, those that it may set."""
