from django.urls import path

from webapp.operate import record_views, report_views, retention_views, views

app_name = "operate"
urlpatterns = [
    path("", views.processes, name="processes"),
    path("instances", views.instances, name="instances"),
    path("instances/<int:id>", views.instance, name="instance"),
    path("instances/<int:id>/news", views.instance_news, name="instance_news"),
    path("instances/<int:id>/cancel", views.cancel, name="cancel"),
    path("instances/<int:id>/incidents/<int:incident>/retry", views.retry, name="retry"),
    path("incidents", views.incidents, name="incidents"),
    path("incidents/<int:newest>/retry", views.retry_group, name="retry_group"),
    path("reports", report_views.report, name="reports"),
    path("reports/event-log.csv", report_views.export, name="export"),
    path("retention", retention_views.retention, name="retention"),
    path("retention/period", retention_views.set_period, name="set_period"),
    path("retention/erasure", retention_views.erase, name="erase"),
    path("records", record_views.records, name="records"),
    path("records/<int:id>", record_views.record, name="record"),
    path("records/<int:id>/resend", record_views.resend, name="resend"),
    path("records/<int:id>/discard", record_views.discard, name="discard"),
    path("records/up-to/<int:newest>/resend", record_views.resend_all, name="resend_all"),
]
