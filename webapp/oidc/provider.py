"""The provider that the settings name, and what its claims mean here. Authlib speaks the protocol."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.conf import settings
from django.http import HttpRequest

from bpmn.errors import Forbidden, Rejection
from orchestrator.people.accounts import GROUP_LENGTH_MAX
from orchestrator.people.actors import Role
from orchestrator.people.identities import Vouched

TIMEOUT_S = 10
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def check_settings() -> None:
    issuer = urlsplit(settings.OIDC_ISSUER)
    if issuer.scheme != "https" and not (issuer.scheme == "http" and issuer.hostname in LOOPBACK):
        raise Rejection(f"CASEWRIGHT_OIDC_ISSUER must start with https://, but is {settings.OIDC_ISSUER}")
    if not settings.OIDC_CLIENT_ID:
        raise Rejection("set CASEWRIGHT_OIDC_CLIENT_ID to the id that the provider gave Casewright")
    if "openid" not in settings.OIDC_SCOPES.split():
        raise Rejection(f"CASEWRIGHT_OIDC_SCOPES must include openid, but is {settings.OIDC_SCOPES!r}")
    grants()


def grants() -> list[tuple[Role, str]]:
    """The role comes first, and semicolons divide, as a directory's group names hold commas and equals signs."""
    found = []
    for grant in settings.OIDC_ROLES.strip("; ").split(";"):
        role, _, group = (part.strip() for part in grant.partition("="))
        if role not in list(Role) or not group:
            raise Rejection(
                f"CASEWRIGHT_OIDC_ROLES must be like `handler=GROUP;admin=GROUP`, but has {grant!r}; "
                f"the roles are {', '.join(Role)}"
            )
        found.append((Role(role), group))
    return found


@cache
def client() -> DjangoOAuth2App:
    registered: DjangoOAuth2App = OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        issuer=settings.OIDC_ISSUER,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": settings.OIDC_SCOPES, "code_challenge_method": "S256", "default_timeout": TIMEOUT_S},
    )
    return registered


def person_returning(request: HttpRequest) -> Vouched:
    token = client().authorize_access_token(request)
    claims: Mapping[str, Any] | None = token.get("userinfo")
    if not claims:
        raise Forbidden("the provider sent no ID token; ask an admin to allow Casewright the scope openid")
    wanted = {settings.OIDC_NAME_CLAIM, settings.OIDC_GROUPS_CLAIM}
    # Some providers keep the ID token small, and tell the rest when they are asked.
    if not wanted <= claims.keys() and "userinfo_endpoint" in client().server_metadata:
        claims = {**client().userinfo(token=token), **claims}
    name = claims.get(settings.OIDC_NAME_CLAIM)
    if not isinstance(name, str):
        raise Forbidden(
            f"the provider sent no {settings.OIDC_NAME_CLAIM}; ask an admin to set CASEWRIGHT_OIDC_NAME_CLAIM"
        )
    groups = groups_in(claims)
    roles = {role for role, group in grants() if group in groups}
    candidate_groups = {group for group in groups if 0 < len(group) <= GROUP_LENGTH_MAX}
    return Vouched(settings.OIDC_ISSUER, str(claims["sub"]), name, roles, candidate_groups)


def groups_in(claims: Mapping[str, Any]) -> set[str]:
    """A single group may come without a list around it."""
    claimed = claims.get(settings.OIDC_GROUPS_CLAIM)
    return {group for group in (claimed if isinstance(claimed, list) else [claimed]) if isinstance(group, str)}
