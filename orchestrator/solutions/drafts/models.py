from django.db import models


class SolutionDraft(models.Model):
    """Shared by all designers. Its lock puts the changes to its files in order."""

    solution = models.TextField()
    # The solution's last deployment that the draft has taken in, or 0.
    base = models.BigIntegerField()
    started_at = models.DateTimeField()
    started_by = models.TextField()
    changed_at = models.DateTimeField()
    changed_by = models.TextField()


class DraftFile(models.Model):
    """A file of a draft, or one that was deleted or displaced and is kept in case someone wants it back."""

    draft = models.ForeignKey(SolutionDraft, models.CASCADE, related_name="files")
    name = models.TextField()
    content = models.BinaryField()
    sha256 = models.CharField(max_length=64)
    size = models.BigIntegerField()
    saved_at = models.DateTimeField()
    saved_by = models.TextField()
    # The browser window that saved it, and which of that window's saves it was.
    window = models.TextField(default="")
    sequence = models.BigIntegerField(default=0)
    # Why it is not part of the draft, such as "deleted by anna".
    aside = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["draft", "name"], condition=models.Q(aside=""), name="draft_file")
        ]
