"""The HTTP status that answers an error."""

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection, TooLarge

STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, Rejection: 400}


def status_of(error: Exception) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)
