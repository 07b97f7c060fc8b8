import click

from orchestrator.database import prepare
from orchestrator.people.accounts import ensure_user, issue_token, revoke_token, tokens_of
from webapp.commands.columns import print_columns
from webapp.commands.user import naming_a_user


@click.command("token")
@naming_a_user
@click.option("--list", "lists", is_flag=True, help="List the tokens of NAME, or of everyone.")
@click.option("--revoke", "revoked", metavar="ID", help="End a token: give its id in the list, or the token itself.")
def command(
    name: str | None, roles: tuple[str, ...], groups: tuple[str, ...], lists: bool, revoked: str | None
) -> None:
    """Print a new API token for a user, who is made if missing. It cannot be shown again."""
    if sum([lists, revoked is not None, bool(roles or groups)]) > 1:
        raise click.UsageError("--list and --revoke take no other option")
    prepare()
    if lists:
        rows = [(token.label, token.user.username, f"{token.created_at:%Y-%m-%dT%H:%MZ}") for token in tokens_of(name)]
        print_columns(("ID", "USER", "CREATED"), rows)
    elif revoked is not None:
        token = revoke_token(revoked, name)
        click.echo(f"Revoked the token {token.label} of {token.user.username}", err=True)
    elif name is None:
        raise click.UsageError("give the NAME of a user, --list or --revoke")
    else:
        click.echo(issue_token(ensure_user(name, roles, groups)))
