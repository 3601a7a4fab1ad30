"""Takes a source model through a scenario's domains, or readies it for serving."""

from cloudletbench_vision.evaluation.loop import evaluate
from cloudletbench_vision.evaluation.preparation import Adapter, prepare

__all__ = ["Adapter", "evaluate", "prepare"]
