"""Drafts, published versions and lanes, on the event log."""
