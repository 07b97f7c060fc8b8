"""Changing a model safely: trials, promotion and rollback, and the figures and drift that they are judged by."""
