"""Queues, and the case as its handler sees it. docs/web.md has the conventions that a process follows to get one."""
