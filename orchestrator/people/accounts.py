"""Making users, and the ways in which they prove who they are. There is no default password."""

import hashlib
import json
import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import Group
from django.core import signing
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.crypto import constant_time_compare

from bpmn.errors import NotFound, Rejection
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.database import look_up, transactional
from orchestrator.people.actors import SYSTEM, Actor, Role
from orchestrator.people.models import LABEL_LENGTH, Token, User

LINK_SALT = "casewright.sign-in-link"
LINK_VALID_FOR = timedelta(hours=1)
GROUP_LENGTH_MAX = 150


@transactional
def ensure_user(name: str, roles: Collection[str] = (), groups: Collection[str] = (), by: Actor = SYSTEM) -> User:
    """Make or update a user. Roles or groups that are given replace those that they had."""
    user = User.objects.select_for_update().filter(username=name).first()
    before = rights_of(user) if user else None
    if user is None:
        user = new_user(name, roles)
    elif not user.is_local:
        raise Rejection(f"{name} signs in through the identity provider, and gets roles there; choose another name")
    elif not user.is_active:
        raise Rejection(f"the user {name} is deactivated; `casewright user {name} --activate` lets them in again")
    elif roles:
        user.roles = sorted(set(roles))
        user.save(update_fields=["roles"])
    if groups:
        set_groups(user, groups)
    note_change(user, before, by)
    return user


def rights_of(user: User) -> dict[str, list[str]]:
    return {"roles": list(user.roles), "groups": sorted(user.groups.values_list("name", flat=True))}


def note_change(user: User, before: dict[str, list[str]] | None, by: Actor = SYSTEM) -> None:
    if (after := rights_of(user)) != before:
        record(by.name, "ChangeUser" if before else "CreateUser", f"user {user.username}", before=before, after=after)


def new_user(name: str, roles: Collection[str]) -> User:
    if not roles:
        raise Rejection(f"the new user {name} needs a role")
    user = User(username=name, password=no_password(), roles=sorted(set(roles)))
    try:
        user.full_clean()
    except ValidationError as error:
        raise Rejection(f"cannot make the user {name!r}: {' '.join(error.messages)}") from None
    user.save()
    return user


def no_password() -> str:
    return f"!{secrets.token_hex()}"


def set_groups(user: User, names: Collection[str]) -> None:
    if any(len(name) > GROUP_LENGTH_MAX for name in names):
        raise Rejection(f"a group's name can have at most {GROUP_LENGTH_MAX} characters")
    Group.objects.bulk_create([Group(name=name) for name in sorted(set(names))], ignore_conflicts=True)
    user.groups.set(Group.objects.filter(name__in=names))


def user_named(name: str) -> User:
    user = User.objects.filter(username=name).first()
    if user is None:
        raise NotFound(f"there is no user {name}; `casewright user --list` shows them")
    return user


@transactional
def set_active(name: str, is_active: bool, by: Actor = SYSTEM) -> None:
    user = user_named(name)
    if user.is_active != is_active:
        record(by.name, "ActivateUser" if is_active else "DeactivateUser", f"user {name}")
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    if not is_active:
        shut_out(user)


def shut_out(user: User) -> None:
    """For good, even if they are let in again: sessions and links are tied to the password's hash."""
    user.password = no_password()
    user.save(update_fields=["password"])
    user.tokens.all().delete()


@transactional
def issue_token(user: User, by: Actor = SYSTEM) -> str:
    token = f"cw_{secrets.token_urlsafe(32)}"
    stored = Token.objects.create(user=user, sha256=digest(token), created_at=clock.now())
    record(by.name, "IssueToken", f"user {user.username}", token=stored.label)
    return token


def tokens_of(name: str | None) -> QuerySet[Token]:
    """With no name, everyone's."""
    tokens = Token.objects.select_related("user").order_by("id")
    return tokens if name is None else tokens.filter(user=user_named(name))


@transactional
def revoke_token(label_or_token: str, name: str | None = None, by: Actor = SYSTEM) -> Token:
    label = label_or_token if len(label_or_token) == LABEL_LENGTH else digest(label_or_token)
    token = tokens_of(name).filter(sha256__startswith=label).first()
    if token is None:
        raise NotFound("there is no such token; `casewright token --list` shows their ids")
    token.delete()
    record(by.name, "RevokeToken", f"user {token.user.username}", token=token.label)
    return token


def actor_with_token(token: str) -> Actor | None:
    """Asked on every call to an API, where the ORM would cost as much as the call itself."""
    sql = """SELECT username, CAST(roles AS text), auth_group.name FROM orchestrator_token token
             JOIN orchestrator_user owner ON owner.id = token.user_id
             LEFT JOIN orchestrator_user_groups member ON member.user_id = owner.id
             LEFT JOIN auth_group ON auth_group.id = member.group_id
             WHERE sha256 = %s AND is_active"""
    rows = look_up(sql, digest(token))
    if not rows:
        return None
    name, roles, _ = rows[0]
    return Actor(name, frozenset(map(Role, json.loads(roles))), frozenset(group for _, _, group in rows if group))


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def sign_in_path(user: User, valid_for: timedelta) -> str:
    """A link that works until its time is up, or the user's password changes."""
    claim = [user.username, int((clock.now() + valid_for).timestamp()), user.get_session_auth_hash()[:16]]
    return f"/sign-in/{signing.dumps(claim, salt=LINK_SALT)}"


def user_with_link(code: str) -> User | None:
    try:
        name, valid_until, password_mark = signing.loads(code, salt=LINK_SALT)
    except signing.BadSignature:
        return None
    user = User.objects.filter(username=name, is_active=True).first()
    if user is None or clock.now().timestamp() > valid_until:
        return None
    return user if constant_time_compare(password_mark, user.get_session_auth_hash()[:16]) else None
