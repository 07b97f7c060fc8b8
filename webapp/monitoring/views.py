from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from orchestrator.people.actors import Role
from webapp.monitoring.gauges import Installation
from webapp.tokens import caller


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    actor = caller(request)
    if actor and actor.has(Role.SERVICE):
        return HttpResponse(generate_latest(Installation()) + generate_latest(), content_type=CONTENT_TYPE_LATEST)
    advice = "send `Authorization: Bearer TOKEN`, with a token from `casewright token NAME --role service`\n"
    return HttpResponse(advice, "text/plain", status=403 if actor else 401, headers={"WWW-Authenticate": "Bearer"})
