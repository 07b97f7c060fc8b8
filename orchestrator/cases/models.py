"""What people add to a case. Each row hangs on the case's root instance, and goes when that is erased."""

from django.db import models

from orchestrator.processes.models import Instance, Task, hot_link


class OfCase(models.Model):
    """Written under the root's lock, so within a case the ids follow the order of the commits."""

    root = hot_link(Instance, related_name="+")
    actor = models.TextField()
    at = models.DateTimeField()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["root", "id"], name="%(class)s_root")]


class Draft(OfCase):
    """Answers that are not yet submitted, and need not be valid. They are the task's, whoever holds it."""

    task = hot_link(Task, related_name="+")
    answers = models.TextField()
    window = models.TextField(help_text="Names the open page that wrote it.")
    revision = models.BigIntegerField(help_text="Counted by that page.")

    class Meta(OfCase.Meta):
        constraints = [models.UniqueConstraint(fields=["task"], name="one_draft_per_task")]

    @property
    def version(self) -> str:
        return f"{self.window}:{self.revision}"


class Note(OfCase):
    """Never changed: a correction is a new note."""

    text = models.TextField()
    supersedes = models.BigIntegerField(null=True, unique=True)


class Attachment(OfCase):
    name = models.TextField()
    media_type = models.TextField(help_text="Told from the content, and only for what may be previewed.")
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)


class AttachmentContent(models.Model):
    """Apart, so that listing files reads none."""

    attachment = models.OneToOneField(Attachment, models.CASCADE, primary_key=True, related_name="stored")
    content = models.BinaryField()


class Download(OfCase):
    """Someone has had a file, or the whole case."""

    class Way(models.TextChoices):
        PREVIEWED = "previewed"
        DOWNLOADED = "downloaded"
        EXPORTED = "exported"

    way = models.TextField(choices=Way)
    name = models.TextField()
