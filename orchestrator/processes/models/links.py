from django.db import models

from orchestrator.processes.models.instances import Instance, hot_link


class Link(models.Model):
    """Something that a case may share with others, such as a terminal or a counterparty."""

    root = hot_link(Instance, related_name="+")
    name = models.TextField()
    value = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["root"], name="link_root"),
            models.Index(fields=["name", "value", "root"], name="link_value"),
        ]
