"""Summaries of signals for each combination of tags, from the minute to the year."""
