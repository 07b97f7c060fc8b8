from django.urls import path

from webapp.design import draft_views, file_views, publish_views, replay_views, try_views, views

DRAFT = "drafts/<int:id>"
FILE = f"{DRAFT}/files/<int:file>"

app_name = "design"
urlpatterns = [
    path("", views.solutions, name="solutions"),
    path("upload", views.upload, name="upload"),
    path("solutions/<int:deployment>", views.solution, name="solution"),
    path("solutions/<int:deployment>/download", views.download_solution, name="download_solution"),
    path("deployments/<int:id>/download", views.download_deployment, name="download_deployment"),
    path("versions/<int:id>", views.version, name="version"),
    path("versions/<int:id>/download", views.download_version, name="download_version"),
    path("deployments/<int:id>/roll-back", publish_views.roll_back, name="roll_back"),
    path("element-templates/camunda-7", draft_views.element_templates, {"camunda": 7}, name="templates_7"),
    path("element-templates/camunda-8", draft_views.element_templates, {"camunda": 8}, name="templates_8"),
    path(f"{DRAFT}/warm", try_views.warm, name="warm"),
    path("drafts", draft_views.start, name="start"),
    path(DRAFT, draft_views.overview, name="draft"),
    path(f"{DRAFT}/findings", draft_views.findings, name="findings"),
    path(f"{DRAFT}/new-file", draft_views.add_file, name="add_file"),
    path(f"{DRAFT}/upload", draft_views.add_uploads, name="add_uploads"),
    path(f"{DRAFT}/download", draft_views.download, name="download_draft"),
    path(f"{DRAFT}/discard", draft_views.discard, name="discard"),
    path(f"{DRAFT}/try", try_views.trial, name="try"),
    path(f"{DRAFT}/try/save", try_views.save_scenario, name="save_scenario"),
    path(f"{DRAFT}/scenarios", try_views.scenarios, name="scenarios"),
    path(f"{DRAFT}/replay", replay_views.replay, name="replay"),
    path(f"{DRAFT}/replay/progress", replay_views.progress, name="replay_progress"),
    path(f"{DRAFT}/replay/cancel", replay_views.cancel, name="cancel_replay"),
    path(f"{DRAFT}/publish", publish_views.publish, name="publish"),
    path(f"{DRAFT}/catch-up", publish_views.catch_up, name="catch_up"),
    path(FILE, file_views.editor, name="file"),
    path(f"{FILE}/save", file_views.save, name="save"),
    path(f"{FILE}/state", file_views.state, name="state"),
    path(f"{FILE}/news", file_views.news, name="news"),
    path(f"{FILE}/download", file_views.download, name="download_file"),
    path(f"{FILE}/rename", file_views.rename, name="rename"),
    path(f"{FILE}/delete", file_views.delete, name="delete"),
    path(f"{FILE}/restore", file_views.restore, name="restore"),
    path(f"{FILE}/forget", file_views.forget, name="forget"),
]
