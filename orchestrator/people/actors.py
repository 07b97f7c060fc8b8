"""Who gives a command."""

from dataclasses import dataclass
from enum import StrEnum

from bpmn.errors import Forbidden


class Role(StrEnum):
    HANDLER = "handler"
    LEAD = "lead"
    DESIGNER = "designer"
    ADMIN = "admin"
    SERVICE = "service"
    PARTY = "party"


@dataclass(frozen=True)
class Actor:
    name: str
    roles: frozenset[Role]
    groups: frozenset[str] = frozenset()

    @property
    def is_trusted(self) -> bool:
        """May work any task, for anyone, and set any variable."""
        return self.has(Role.SERVICE)

    def has(self, *roles: Role) -> bool:
        """Has one of these roles. An admin has them all."""
        return Role.ADMIN in self.roles or not self.roles.isdisjoint(roles)

    def require(self, *roles: Role) -> None:
        if not self.has(*roles):
            raise Forbidden(f"this needs the role {' or '.join(roles)}, which {self.name} does not have")


# No user can have this name, as user names hold no brackets.
SYSTEM = Actor("(system)", frozenset({Role.ADMIN}))
