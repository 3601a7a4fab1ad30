"""Finds out what a machine or a cluster can do."""
