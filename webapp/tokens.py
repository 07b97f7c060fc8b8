"""Who calls an API: `Authorization: Bearer TOKEN`, or Basic with the token as the password."""

from base64 import b64decode

from django.db import OperationalError
from django.http import HttpRequest

from orchestrator.database.statements import database
from orchestrator.people.accounts import actor_with_token
from orchestrator.people.actors import Actor
from webapp.connections import give_back_connection

# Of its length in bytes: under 100 kB.
QUICK_BODY_DIGITS = 5


def caller(request: HttpRequest) -> Actor | None:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            token = b64decode(token).decode().partition(":")[2]
        except ValueError:
            return None
    elif scheme.lower() != "bearer":
        return None
    actor = owner_of(token.strip())
    if len(request.META.get("CONTENT_LENGTH") or "") > QUICK_BODY_DIGITS:
        # The body is still to come, and a shared connection should not wait for it.
        give_back_connection()
    return actor


def owner_of(token: str) -> Actor | None:
    """As a call's first statement, it doubles as the check of a connection that was kept open."""
    connection = database()
    was_open = connection.connection is not None and not connection.in_atomic_block
    try:
        return actor_with_token(token)
    except OperationalError:
        if not was_open:
            raise
    connection.close()
    return actor_with_token(token)
