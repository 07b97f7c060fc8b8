from django.urls import path

from webapp.documents import draft_views, views

app_name = "documents"
urlpatterns = [
    path("", views.latest, name="latest"),
    path("parties/<path:party>", views.party, name="party"),
    path("versions/<int:cursor>", views.version, name="version"),
    path("drafts", draft_views.start, name="start"),
    path("drafts/<draft_id>", draft_views.draft, name="draft"),
]
