from django.urls import path

from webapp.work import case_views, evidence_views, queue_urls, task_views

app_name = "work"
urlpatterns = [
    *queue_urls.urlpatterns,
    path("tasks/<int:id>", case_views.task, name="task"),
    path("tasks/<int:id>/news", case_views.news, name="task_news"),
    path("tasks/<int:id>/evidence", case_views.latest_evidence, name="evidence"),
    path("tasks/<int:id>/history", case_views.history, name="history"),
    path("tasks/<int:id>/alerts/<int:number>", case_views.reasons, name="reasons"),
    path("tasks/<int:id>/alerts/<int:number>/features", case_views.features, name="features"),
    path("tasks/<int:id>/claim", task_views.claim, name="claim"),
    path("tasks/<int:id>/assign", task_views.assign, name="assign"),
    path("tasks/<int:id>/snooze", task_views.snooze, name="snooze"),
    path("tasks/<int:id>/draft", task_views.save_draft, name="draft"),
    path("tasks/<int:id>/submit", task_views.submit, name="submit"),
    path("tasks/<int:id>/notes", evidence_views.add_note, name="add_note"),
    path("tasks/<int:id>/files", evidence_views.upload, name="upload"),
    path("tasks/<int:id>/files/<int:file>", evidence_views.download, name="download"),
    path("tasks/<int:id>/files/<int:file>/preview", evidence_views.download, {"to_preview": True}, name="preview"),
    path("tasks/<int:id>/export", evidence_views.export, name="export"),
]
