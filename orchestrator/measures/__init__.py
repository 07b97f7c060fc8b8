"""Measures: the buckets of rule files' windows, stored for each index and rolled up, then found and read."""
