"""Annotation files: finding one, reading its rows, and putting them on a recording's frames."""
