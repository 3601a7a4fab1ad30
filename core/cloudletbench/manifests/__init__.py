"""Reads manifests as kubectl would, and reports every mistake with its file, line and field."""

from cloudletbench.manifests.loader import Manifests, Source, load_manifests

__all__ = ["Manifests", "Source", "load_manifests"]
