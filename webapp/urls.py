from django.conf import settings
from django.urls import include, path

from webapp.monitoring.views import metrics
from webapp.pages import errors, views

urlpatterns = [
    # The busiest come first, as patterns are tried in turn.
    path("engine-rest/", include("webapp.engine_rest.urls")),
    path("api/", include("webapp.api.urls")),
    path("", views.home, name="home"),
    path("healthz", views.health),
    path("metrics", metrics),
    path("", include("webapp.signin.urls")),
    path("work/", include("webapp.work.urls")),
    path("design/", include("webapp.design.urls")),
    path("events/", include("webapp.events.urls")),
    path("scoring/", include("webapp.scoring.urls")),
    path("receipts/", include("webapp.receipts.urls")),
    path("documents/", include("webapp.documents.urls")),
    path("measures/", include("webapp.measures.urls")),
    path("operate/", include("webapp.operate.urls")),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("oidc/", include("webapp.oidc.urls")))

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
