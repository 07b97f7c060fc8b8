"""Measures as charts and tables."""
