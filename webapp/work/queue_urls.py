from django.urls import path

from webapp.work import queue_views

urlpatterns = [
    path("", queue_views.start, name="start"),
    path("take-next", queue_views.take_next, name="take_next"),
    path("queues/<slug:name>", queue_views.queue, name="queue"),
    path("queues/<slug:name>/news", queue_views.news, name="queue_news"),
]
