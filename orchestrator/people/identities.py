"""Users whom an identity provider vouches for. It decides their roles and groups, each time that they sign in."""

from collections.abc import Collection
from dataclasses import dataclass

from bpmn.errors import Forbidden
from orchestrator.database import lock_names, transactional
from orchestrator.people.accounts import new_user, note_change, rights_of, set_groups, shut_out
from orchestrator.people.actors import Role
from orchestrator.people.models import Identity, User


@dataclass(frozen=True)
class Vouched:
    issuer: str
    subject: str
    name: str
    roles: Collection[Role]
    groups: Collection[str]


def user_vouched_for(person: Vouched) -> User:
    # Refused only after the commit, as someone who has lost their last role must also lose their sessions.
    user = record(person)
    if user is None or not user.roles:
        raise Forbidden("none of your groups has a role in Casewright; ask an admin to add you to one that has")
    if not user.is_active:
        raise Forbidden(f"the user {user.username} is deactivated; ask an admin")
    return user


@transactional
def record(person: Vouched) -> User | None:
    lock_names(["identities"])
    known = User.objects.select_for_update().filter(identity__issuer=person.issuer, identity__subject=person.subject)
    user = known.first()
    before = rights_of(user) if user else None
    user = user or (enrol(person) if person.roles else None)
    if user:
        user.roles = sorted(set(person.roles))
        user.save(update_fields=["roles"])
        set_groups(user, person.groups)
        note_change(user, before)
        if not user.roles:
            shut_out(user)
    return user


def enrol(person: Vouched) -> User:
    """The name is kept for good, as history, assignments and four-eyes go by it."""
    name = User.normalize_username(person.name)
    if User.objects.filter(username__iexact=name).exists():
        raise Forbidden(f"another user has the name {name} here; ask an admin for a different name at your provider")
    user = new_user(name, person.roles)
    Identity.objects.create(user=user, issuer=person.issuer, subject=person.subject)
    return user
