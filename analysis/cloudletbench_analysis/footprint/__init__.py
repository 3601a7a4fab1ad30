"""Fits the footprint of an application to a results folder."""
