from django.urls import path

from webapp.scoring import change_views, training_views, version_views, views

app_name = "scoring"
urlpatterns = [
    path("", views.models, name="models"),
    path("upload", change_views.upload, name="upload"),
    path("models/<key>", views.model, name="model"),
    path("models/<key>/roll-back", change_views.roll_back, name="roll_back"),
    path("models/<key>/stop", change_views.stop, name="stop"),
    path("models/<key>/train", training_views.train, name="train"),
    path("models/<key>/training", training_views.progress, name="progress"),
    path("models/<key>/training-set", training_views.download_set, name="training_set"),
    path("models/<key>/versions/<int:number>", version_views.version, name="version"),
    path("models/<key>/versions/<int:number>/file", version_views.file, name="file"),
    path("models/<key>/versions/<int:number>/input", version_views.one_input, name="input"),
    path("models/<key>/versions/<int:number>/scores", version_views.scores, name="scores"),
    path("models/<key>/versions/<int:number>/promote", change_views.promote, name="promote"),
    path("models/<key>/versions/<int:number>/shadow", change_views.shadow, name="shadow"),
    path("models/<key>/versions/<int:number>/share", change_views.share, name="share"),
    path("runs/<int:id>/cancel", training_views.cancel, name="cancel"),
]
