"""The case as its handler sees it, and the drafts, notes and files that people add."""
