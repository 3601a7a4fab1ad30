"""Scenarios of drawn shapes."""

from collections.abc import Sequence
from typing import Any

from cloudletbench.resources.data_sets import Look
from cloudletbench.resources.domains import Domains
from cloudletbench_vision.data.loading import build_scenario
from cloudletbench_vision.data.samples import BACKGROUND
from cloudletbench_vision.data.synthetic import ACTIONS, SHAPES
from cloudletbench_vision.scenario import Scenario, Shift, Task


def synthetic_domains(
    task: Task,
    shift: Shift = "closeSet",
    *,
    images: int = 200,
    target_images: int = 100,
    looks: Sequence[Look] = ("dusk", "night"),
    **fields: Any,
) -> Domains:
    """From the look `day` to the others, with classes that make the shift. `fields` are as in a manifest."""
    names = list(ACTIONS if task == "action" else SHAPES)
    always = [BACKGROUND] if task == "segmentation" else []
    known = names[:4] if shift in ("openSet", "universal") else names
    met = {"partial": names[:3], "universal": names[1:]}.get(shift, names)
    source = {"name": "day", "synthetic": {"images": images}, "classes": always + known}
    targets = [
        {"name": look, "synthetic": {"look": look, "images": target_images}, "classes": always + met}
        for look in looks
    ]
    return Domains.parse({"task": task, "shift": shift, "sources": [source], "targets": targets, **fields})


def synthetic_scenario(task: Task, shift: Shift = "closeSet", **options: Any) -> Scenario:
    """Takes what `synthetic_domains` takes."""
    return build_scenario(synthetic_domains(task, shift, **options))
