from django.urls import path

from webapp.receipts import views

app_name = "receipts"
urlpatterns = [
    path("", views.find, name="find"),
    path("events/<int:position>", views.of_event, name="event"),
    path("instances/<int:id>", views.of_instance, name="instance"),
    path("tasks/<int:id>", views.of_case, name="case"),
    path("tasks/<int:id>/alerts/<int:number>", views.of_case, name="alert"),
]
