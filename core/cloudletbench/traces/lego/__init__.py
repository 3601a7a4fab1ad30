"""Renders camera traces of the LEGO assembly task."""
