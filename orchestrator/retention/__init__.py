"""Forgetting: history that has passed its period, and all that is known of one subject."""
