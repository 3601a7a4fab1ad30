"""Data sets, and the scenarios that are made of them. Nothing here imports torch."""

from cloudletbench_vision.data.corruptions import SEARCH_CORRUPTIONS, corrupt
from cloudletbench_vision.data.ingesting import materialise
from cloudletbench_vision.data.loading import build_scenario, load_scenario

__all__ = ["SEARCH_CORRUPTIONS", "build_scenario", "corrupt", "load_scenario", "materialise"]
