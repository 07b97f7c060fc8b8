"""What one admin does to the accounts of others. Nothing here can leave an installation without an admin."""

from collections.abc import Collection

from django.contrib.auth.models import Group
from django.db.models import Count, Q, QuerySet

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from orchestrator.audit.log import record
from orchestrator.database import lock_names, transactional
from orchestrator.people import accounts
from orchestrator.people.actors import Actor, Role
from orchestrator.people.models import User


def users(text: str = "", group: str = "", role: str = "") -> QuerySet[User]:
    found = User.objects.select_related("identity").prefetch_related("groups").order_by("username")
    wanted = {"username__icontains": text, "groups__name": group, "roles__icontains": role and f'"{role}"'}
    return found.filter(**{lookup: value for lookup, value in wanted.items() if value})


def groups() -> list[tuple[str, int]]:
    """Those that have members, with their number."""
    counted = Group.objects.annotate(members=Count("user")).filter(~Q(members=0))
    return list(counted.order_by("name").values_list("name", "members"))


def find_user(id: int) -> User:
    user = User.objects.select_related("identity").filter(id=id).first()
    if user is None:
        raise NotFound(f"there is no user {id}")
    return user


@transactional
def add_user(name: str, roles: Collection[str], groups: Collection[str], by: Actor) -> User:
    _take_turn(by)
    if taken := User.objects.filter(username__iexact=name).first():
        raise Conflict(f"there is a user {taken.username} already")
    return accounts.ensure_user(name, roles, groups, by)


@transactional
def set_rights(id: int, roles: Collection[str], groups: Collection[str], by: Actor) -> None:
    _take_turn(by)
    user = _local(id)
    if not roles:
        raise Rejection(f"{user.username} needs a role; to keep them out, deactivate them")
    if user.username == by.name and Role.ADMIN not in roles:
        raise Rejection("you cannot give up your own admin role, so that there is always an admin; ask another one")
    before, user.roles = accounts.rights_of(user), sorted(set(roles))
    user.save(update_fields=["roles"])
    accounts.set_groups(user, groups)
    accounts.note_change(user, before, by)


@transactional
def set_active(id: int, is_active: bool, by: Actor) -> None:
    _take_turn(by)
    name = find_user(id).username
    if name == by.name and not is_active:
        raise Rejection("you cannot deactivate yourself, so that there is always an admin; ask another one")
    accounts.set_active(name, is_active, by)


@transactional
def issue_token(id: int, by: Actor) -> str:
    _take_turn(by)
    return accounts.issue_token(_able_to_sign_in(id), by)


@transactional
def issue_link(id: int, by: Actor) -> str:
    """Whoever has it is that user, so it is audited."""
    _take_turn(by)
    user = _able_to_sign_in(id)
    record(by.name, "IssueLink", f"user {user.username}")
    return accounts.sign_in_path(user, accounts.LINK_VALID_FOR)


def _take_turn(by: Actor) -> None:
    """Admins act one at a time, and as what they are now. Two who demote each other would otherwise leave none."""
    lock_names(["admins"])
    roles = User.objects.filter(username=by.name, is_active=True).values_list("roles", flat=True).first()
    if Role.ADMIN not in (roles or ()):
        raise Forbidden(f"this needs the role admin, which {by.name} does not have")


def _local(id: int) -> User:
    user = find_user(id)
    if not user.is_local:
        raise Rejection(f"{user.username} signs in through the identity provider, and is managed there")
    return user


def _able_to_sign_in(id: int) -> User:
    user = _local(id)
    if not user.is_active:
        raise Rejection(f"{user.username} is deactivated; activate them first")
    return user
