"""A Scenario that reads its images from the data sets themselves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cloudletbench.resources.data_sets import Look
from cloudletbench.resources.domains import Domains
from cloudletbench_vision.data.construction import Construction, construct
from cloudletbench_vision.data.digests import content_digests
from cloudletbench_vision.data.locating import Locator
from cloudletbench_vision.data.samples import BACKGROUND
from cloudletbench_vision.data.synthetic import ACTIONS, SHAPES
from cloudletbench_vision.data.views import Unlabelled
from cloudletbench_vision.scenario import Domain, Scenario, Shift, Task


def build_scenario(spec: Domains, *, cache: Path | None = None, claim_root: Path | None = None) -> Scenario:
    """Each image is decoded, or drawn, whenever it is asked for."""
    construction = construct(spec, Locator(spec.task, cache=cache, claim_root=claim_root).read)
    return scenario_of(construction, *content_digests(construction))


def scenario_of(construction: Construction, source_digest: str, digest: str) -> Scenario:
    return Scenario(
        task=construction.spec.task,
        shift=construction.spec.shift,
        classes=construction.classes,
        height=construction.shape.height,
        width=construction.shape.width,
        train=construction.train,
        validation=construction.validation,
        domains=[
            Domain(
                index,
                a.name,
                Unlabelled(a.adapt),
                a.test,
                a.stream,
                a.shared,
                a.missing,
                a.unknown,
                a.corruption,
            )
            for index, a in enumerate(construction.arrivals)
        ],
        period=construction.spec.period,
        source_digest=source_digest,
        digest=digest,
        synthetic=construction.synthetic,
    )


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
