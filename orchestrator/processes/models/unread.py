from django.db import models


class Unread(models.Model):
    """Root instances with steps that the reports have not read. It commits with those steps, so none is missed."""

    roots = models.TextField(help_text="A JSON list: one row serves a whole wave.")
