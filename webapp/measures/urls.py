from django.urls import path

from webapp.measures import views

app_name = "measures"
urlpatterns = [
    path("", views.search, name="search"),
    path("<file>/<name>", views.measure, name="measure"),
    path("<file>/<name>/export", views.export, name="export"),
]
