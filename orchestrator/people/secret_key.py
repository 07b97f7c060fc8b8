"""Sessions and sign-in links are signed, so all the processes of an installation need the same key."""

import logging

from django.conf import settings
from django.utils.crypto import salted_hmac

from bpmn.errors import Rejection
from orchestrator.people.models import KeyMark

logger = logging.getLogger(__name__)


def check_secret_key() -> None:
    """A key that was set wins, so that it can be changed. One that this process made for itself does not."""
    if not settings.DATABASE_IS_SHARED:
        return
    mark = salted_hmac("casewright.key-mark", "", algorithm="sha256").hexdigest()
    if KeyMark.objects.get_or_create(id=1, defaults={"mark": mark})[0].mark == mark:
        return
    if not settings.SECRET_KEY_IS_SET:
        raise Rejection(
            f"this database is used with another secret key than the one in {settings.HOME}; "
            "set CASEWRIGHT_SECRET_KEY to the same 50 or more random characters for every process"
        )
    logger.warning("CASEWRIGHT_SECRET_KEY has changed, which ends all sessions and links; every process needs this one")
    KeyMark.objects.update(mark=mark)
