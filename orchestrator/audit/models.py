from django.db import models


class AuditEntry(models.Model):
    """One thing that someone did to the installation. It holds no variables, so it can outlive what it is about."""

    at = models.DateTimeField()
    actor = models.TextField()
    action = models.TextField()
    subject = models.TextField(help_text="What it was done to, such as `topic block-card` or `instance 7`.")
    reason = models.TextField()
    details = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["actor", "id"], name="audit_actor"),
            models.Index(fields=["action", "id"], name="audit_action"),
        ]
