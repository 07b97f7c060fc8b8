from collections.abc import Callable
from typing import Any

import click
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from bpmn.errors import Rejection
from orchestrator.database import prepare
from orchestrator.people.accounts import LINK_VALID_FOR, ensure_user, set_active, sign_in_path
from orchestrator.people.actors import Role
from orchestrator.people.administering import users
from orchestrator.people.models import User
from orchestrator.people.secret_key import check_secret_key
from webapp.commands.columns import print_columns
from webapp.server import PORT


def naming_a_user(command: Callable[..., None]) -> Callable[..., Any]:
    roles = click.Choice([role.value for role in Role])
    for option in (
        click.option("--group", "groups", multiple=True, help="Replaces the user's groups; may be repeated."),
        click.option("--role", "roles", multiple=True, type=roles, help="Replaces the user's roles; may be repeated."),
        click.argument("name", required=False),
    ):
        command = option(command)
    return command


@click.command("user")
@naming_a_user
@click.option("--password", "asks_password", is_flag=True, help="Ask for a password to set.")
@click.option("--deactivate", is_flag=True, help="End the user's sessions, links, tokens and password.")
@click.option("--activate", is_flag=True, help="Let a deactivated user in again.")
@click.option("--list", "lists", is_flag=True, help="List all users.")
def command(
    name: str | None,
    roles: tuple[str, ...],
    groups: tuple[str, ...],
    asks_password: bool,
    deactivate: bool,
    activate: bool,
    lists: bool,
) -> None:
    """Make or change a user, and print a link that signs them in."""
    if sum([lists, deactivate, activate, bool(roles or groups or asks_password)]) > 1:
        raise click.UsageError("--list, --deactivate and --activate take no other option")
    if lists == (name is not None):
        raise click.UsageError("give either the NAME of a user or --list")
    prepare()
    if name is None:
        list_users()
    elif activate or deactivate:
        set_active(name, activate)
        click.echo(f"{name} is {'active' if activate else 'deactivated'}", err=True)
    else:
        invite(name, roles, groups, new_password() if asks_password else None)


def new_password() -> str:
    password: str = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    try:
        validate_password(password)
    except ValidationError as error:
        raise Rejection(" ".join(error.messages)) from None
    return password


def invite(name: str, roles: tuple[str, ...], groups: tuple[str, ...], password: str | None) -> None:
    check_secret_key()
    user = ensure_user(name, roles, groups)
    if password is not None:
        user.set_password(password)
        user.save(update_fields=["password"])
    click.echo(f"This link signs in {name} ({', '.join(user.roles)}) for the next hour:", err=True)
    click.echo((settings.PUBLIC_URL or f"http://127.0.0.1:{PORT}") + sign_in_path(user, LINK_VALID_FOR))


def list_users() -> None:
    def row(user: User) -> tuple[str, ...]:
        access = "deactivated" if not user.is_active else "local" if user.is_local else "oidc"
        groups = sorted(group.name for group in user.groups.all())
        return user.username, access, ",".join(user.roles) or "-", ",".join(groups) or "-"

    print_columns(("NAME", "ACCESS", "ROLES", "GROUPS"), [row(user) for user in users()])
