"""Signing in with a link or a password, and out again."""
