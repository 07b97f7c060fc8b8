from django.db import models


class Revision(models.Model):
    """One row, counting every change to the catalog. Its lock puts deployments in order."""

    number = models.BigIntegerField()
    # Keys what is cached. Numbers would not do: they repeat after a rollback, and from one database to the next.
    stamp = models.TextField()


class Blob(models.Model):
    sha256 = models.CharField(max_length=64, primary_key=True)
    content = models.BinaryField()


class Deployment(models.Model):
    """Its id is the revision that it made."""

    id = models.BigIntegerField(primary_key=True)
    solution = models.TextField(db_index=True)
    source = models.TextField(default="")
    deployed_at = models.DateTimeField()
    deployed_by = models.TextField()
    # Otherwise a deployment with no scenario sheet leaves the earlier ones in force.
    ends_sheets = models.BooleanField(default=False, db_default=False)
    # It promoted a model or rolled one back, which holds against files that are merely deployed again.
    chooses_model = models.BooleanField(default=False, db_default=False)


class File(models.Model):
    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="files")
    name = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT)


class Kind(models.TextChoices):
    PROCESS = "process"
    DECISION = "decision"
    FORM = "form"
    CALENDAR = "calendar"
    RULES = "rules"
    MODEL = "model"


class Version(models.Model):
    """One immutable state of a process, decision, form, rule file or model. That of the last deployment is live.

    A model has the number of its `ModelVersion`, and so the same one each time that it is made live.
    """

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="versions")
    kind = models.TextField(choices=Kind)
    key = models.TextField()
    number = models.IntegerField()
    name = models.TextField()
    file = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT)
    # The SHA-256 of each other file that it is made of, by name.
    imports = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "key", "deployment"], name="version_deployment"),
            models.UniqueConstraint(
                fields=["kind", "key", "number"], name="version_number", condition=~models.Q(kind="model")
            ),
        ]

    @property
    def sha256(self) -> str:
        return self.blob_id

    @property
    def is_converted(self) -> bool:
        """Whether it is a form that was drawn from a diagram, so that its content is not that of its file."""
        return self.kind == Kind.FORM and not self.file.lower().endswith(".form")

    def content(self) -> bytes:
        # Not through `self.blob`, which would keep the bytes alive as long as a cached version.
        return bytes(Blob.objects.get(sha256=self.blob_id).content)


class ModelVersion(models.Model):
    """A model's file, whether it was deployed, trained or uploaded. It is live while a `Version` says so."""

    class Origin(models.TextChoices):
        DEPLOYED = "deployed"
        TRAINED = "trained"
        UPLOADED = "uploaded"

    key = models.TextField()
    number = models.IntegerField()
    blob = models.ForeignKey(Blob, models.PROTECT)
    origin = models.TextField(choices=Origin)
    registered_at = models.DateTimeField()
    registered_by = models.TextField()
    card = models.JSONField(null=True, help_text="Read it with `scoring.cards.card_of`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "number"], name="model_number"),
            models.UniqueConstraint(fields=["key", "blob"], name="model_content"),
        ]

    @property
    def name(self) -> str:
        """As in the variable `model_version`."""
        return f"{self.key}:{self.number}"

    @property
    def file(self) -> str:
        return f"{self.key}.zip"

    @property
    def sha256(self) -> str:
        return self.blob_id

    def content(self) -> bytes:
        return bytes(Blob.objects.get(sha256=self.blob_id).content)
