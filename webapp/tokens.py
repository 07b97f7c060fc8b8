"""Who calls an API: `Authorization: Bearer TOKEN`, or Basic with the token as the password."""

from base64 import b64decode

from django.db import close_old_connections
from django.http import HttpRequest

from orchestrator.people.accounts import actor_with_token
from orchestrator.people.actors import Actor

# Of its length in bytes: under 100 kB.
QUICK_BODY_DIGITS = 5


def caller(request: HttpRequest) -> Actor | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            token = b64decode(token).decode().partition(":")[2]
        except ValueError:
            return None
    elif scheme.lower() != "bearer":
        return None
    actor = actor_with_token(token.strip())
    if len(request.META.get("CONTENT_LENGTH") or "") > QUICK_BODY_DIGITS:
        # The body is still to come, and a shared connection should not wait for it.
        close_old_connections()
    return actor
