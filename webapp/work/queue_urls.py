from django.urls import path

from webapp.work import queue_bulk, queue_views, team_views

urlpatterns = [
    path("", queue_views.start, name="start"),
    path("take-next", queue_views.take_next, name="take_next"),
    path("queues/<slug:name>", queue_views.queue, name="queue"),
    path("queues/<slug:name>/news", queue_views.news, name="queue_news"),
    path("queues/<slug:name>/save", queue_views.save_view, name="save_view"),
    path("views/counts", queue_views.view_counts, name="view_counts"),
    path("views/<int:id>/remove", queue_views.remove_view, name="remove_view"),
    path("bulk/claim", queue_bulk.claim, name="bulk_claim"),
    path("bulk/assign", queue_bulk.assign, name="bulk_assign"),
    path("bulk/snooze", queue_bulk.snooze, name="bulk_snooze"),
    path("bulk/wake", queue_bulk.wake, name="bulk_wake"),
    path("bulk/complete", queue_bulk.complete, name="bulk_complete"),
    path("mail", queue_views.wish_mail, name="wish_mail"),
    path("team", team_views.team, name="team"),
]
