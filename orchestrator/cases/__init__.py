"""The case as its handler sees it, and the drafts, notes and files that people add. docs/reference/work/case-page.md is its manual."""
