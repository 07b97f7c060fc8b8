from django.urls import path

from webapp.oidc import views

app_name = "oidc"
urlpatterns = [
    path("start", views.start, name="start"),
    path("callback", views.callback, name="callback"),
]
