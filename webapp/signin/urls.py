from django.urls import path

from webapp.signin import views

app_name = "signin"
urlpatterns = [
    path("sign-in", views.WithPassword.as_view(), name="password"),
    path("sign-in/<str:code>", views.with_link, name="link"),
    path("sign-out", views.sign_out, name="out"),
    path("password", views.set_password, name="set_password"),
]
