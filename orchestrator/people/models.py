from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models

from orchestrator.people.actors import Actor, Role

LABEL_LENGTH = 12


class User(AbstractUser):
    """Its `groups` are the candidate groups that diagrams name."""

    roles = models.JSONField(default=list)

    @property
    def is_local(self) -> bool:
        """Others have no password, link or token, which would outlive their removal at the identity provider."""
        return not hasattr(self, "identity")

    @cached_property
    def actor(self) -> Actor:
        groups = self.groups.values_list("name", flat=True)
        return Actor(self.username, frozenset(map(Role, self.roles)), frozenset(groups))


class Token(models.Model):
    """Only the hash is kept, so a copy of the database lets nobody in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField()

    @property
    def label(self) -> str:
        """Names it in a list, and is no secret."""
        return self.sha256[:LABEL_LENGTH]


class Identity(models.Model):
    """Who a user is at an identity provider. Their name there can change hands; this cannot."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]


class KeyMark(models.Model):
    """One row, which tells whether a process has the same secret key as the others."""

    mark = models.TextField()
