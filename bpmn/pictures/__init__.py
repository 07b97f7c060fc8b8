"""Diagrams as pictures: a layout for a file that has none, and SVG."""
