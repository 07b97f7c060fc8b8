from django.db import models


class Attempt(models.Model):
    """A recent try at a password that has not succeeded. In the database, so that all web processes count alike."""

    # Hashed, as people type passwords into the wrong field.
    name = models.TextField()
    address = models.TextField()
    at = models.DateTimeField(db_index=True)
