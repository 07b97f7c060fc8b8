from django.urls import path

from webapp.design import views

app_name = "design"
urlpatterns = [
    path("", views.solutions, name="solutions"),
    path("upload", views.upload, name="upload"),
    path("solutions/<int:deployment>", views.solution, name="solution"),
    path("solutions/<int:deployment>/download", views.download_solution, name="download_solution"),
    path("deployments/<int:id>/download", views.download_deployment, name="download_deployment"),
    path("versions/<int:id>", views.version, name="version"),
    path("versions/<int:id>/download", views.download_version, name="download_version"),
]
