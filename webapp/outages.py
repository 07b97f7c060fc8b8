"""While the database is away, callers are told to come back. The next request connects again."""

import logging

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.log import log_response

from orchestrator.database.transactions import is_outage

logger = logging.getLogger(__name__)

RETRY_AFTER_S = 2
MESSAGE = "the database does not answer; try again in a moment"


class AnswerOutages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_outage(error):
            return None
        response = in_words_of(request.path)
        response.status_code, response["Retry-After"] = 503, RETRY_AFTER_S
        # In place of the line that Django would write, which gives no cause.
        log_response("the database does not answer: %s", error, response=response, request=request, logger=logger)
        return response


def in_words_of(path: str) -> HttpResponse:
    if path.startswith("/api/"):
        return JsonResponse({"error": MESSAGE})
    if path.startswith("/engine-rest/"):
        return JsonResponse({"type": "ProcessEnginePersistenceException", "message": MESSAGE, "code": 0})
    return HttpResponse(f"{MESSAGE.capitalize()}.\n", content_type="text/plain")
