from django.urls import path

from webapp.work import queue_urls, task_views

app_name = "work"
urlpatterns = [
    *queue_urls.urlpatterns,
    path("tasks/<int:id>", task_views.task, name="task"),
    path("tasks/<int:id>/news", task_views.news, name="task_news"),
    path("tasks/<int:id>/evidence", task_views.latest_evidence, name="evidence"),
    path("tasks/<int:id>/alerts/<int:number>", task_views.features, name="features"),
    path("tasks/<int:id>/claim", task_views.claim, name="claim"),
    path("tasks/<int:id>/release", task_views.release, name="release"),
    path("tasks/<int:id>/submit", task_views.submit, name="submit"),
]
