from django.urls import path

from webapp.events import entity_views, parameter_views, views

app_name = "events"
urlpatterns = [
    path("", views.start, name="start"),
    path("<name>/situations", views.situations, name="situations"),
    path("<name>/situations/<rule>", views.situation, name="situation"),
    path("<name>/glossary", views.glossary, name="glossary"),
    path("<name>/monitor", views.monitor, name="monitor"),
    path("<name>/set-aside", views.settle, name="settle"),
    path("<name>/parameters", parameter_views.parameters, name="parameters"),
    path("<name>/entities", entity_views.search, name="entities"),
    path("<name>/entity", entity_views.entity, name="entity"),
]
