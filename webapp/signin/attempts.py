"""The limit on guessing passwords."""

from datetime import timedelta

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from orchestrator import clock
from orchestrator.database import lock_names, transactional
from webapp.signin.models import Attempt

WINDOW_MINUTES = 10
TRIES_PER_NAME = 5
TRIES_PER_ADDRESS = 50


@transactional
def admit(request: HttpRequest, name: str) -> bool:
    """Count a try, unless there have been too many. It counts before it is checked, or parallel ones would slip by."""
    lock_names(["sign-in attempts"])
    now, address = clock.now(), address_of(request)
    Attempt.objects.filter(at__lte=now - timedelta(minutes=WINDOW_MINUTES)).delete()
    if (
        Attempt.objects.filter(name=hashed(name)).count() >= TRIES_PER_NAME
        or Attempt.objects.filter(address=address).count() >= TRIES_PER_ADDRESS
    ):
        return False
    Attempt.objects.create(name=hashed(name), address=address, at=now)
    return True


@transactional
def forget(name: str) -> None:
    Attempt.objects.filter(name=hashed(name)).delete()


def hashed(name: str) -> str:
    return salted_hmac("casewright.sign-in-attempt", name, algorithm="sha256").hexdigest()


def address_of(request: HttpRequest) -> str:
    """A proxy adds the address that it saw to the end of the header."""
    addresses: str = request.headers.get("X-Forwarded-For") or request.META.get("REMOTE_ADDR", "")
    return addresses.rpartition(",")[2].strip()[:64]
