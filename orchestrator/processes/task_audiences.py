"""Sets of users and groups, as tasks refer to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from unicodedata import normalize

from django.db.models import Q, QuerySet
from msgspec import json

from orchestrator.processes.models import Candidate

EMPTY = 0
# Groups that one is in by one's role.
HANDLERS = "(handlers)"
LEADS = "(leads)"


@dataclass(frozen=True)
class Audience:
    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    @property
    def members(self) -> list[tuple[bool, str]]:
        return [(False, name) for name in sorted(self.users)] + [(True, name) for name in sorted(self.groups)]

    @property
    def id(self) -> int:
        members = self.members
        return int.from_bytes(sha256(json.encode(members)).digest()[:8], signed=True) if members else EMPTY

    def joined(self, users: Iterable[str] = (), groups: Iterable[str] = ()) -> "Audience":
        return Audience(self.users.union(users), self.groups.union(groups))


def folded(name: str) -> str:
    """Tokens may name anyone, in any spelling. To four-eyes, `Ann` and `ann ` are one person."""
    return normalize("NFKC", name).strip().casefold()


def read_audience(id: int) -> Audience:
    members = list(Candidate.objects.filter(audience=id).values_list("is_group", "name")) if id else []
    return Audience().joined(*([name for is_group, name in members if is_group == kind] for kind in (False, True)))


def store(audiences: Iterable[Audience]) -> None:
    rows = sorted((audience.id, *member) for audience in set(audiences) for member in audience.members)
    candidates = [Candidate(audience=id, is_group=is_group, name=name) for id, is_group, name in rows]
    Candidate.objects.bulk_create(candidates, ignore_conflicts=True)


def stored(audience: Audience) -> int:
    store([audience])
    return audience.id


def including(user: str | None = None, groups: Iterable[str] = ()) -> QuerySet[Candidate, Any]:
    """The ids of the audiences that have this user, or one of these groups."""
    members = Q(is_group=True, name__in=sorted(groups))
    return Candidate.objects.filter(members | Q(is_group=False, name=user) if user else members).values("audience")
