"""Whether a run will find its model's weights."""

from collections.abc import Iterator
from pathlib import Path

from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.vision import Vision

WEIGHTS_PATH: FieldPath = ("backend", "vision", "weights", "path")


def cluster_weights_findings(vision: Vision | None) -> Iterator[tuple[FieldPath, str]]:
    if vision and vision.weights and (path := vision.weights.path) and not path.startswith("/"):
        advice = "give a url, a hub file, or an absolute path in vision.image"
        yield WEIGHTS_PATH, f"a cluster cannot read weights on your machine; {advice}"


def missing_weights(setup: Setup, folder: Path) -> dict[str, bool]:
    """What to say of each file that is not here, and whether an image could hold it."""
    has_domains = any(trace_set.spec.domains for trace_set in setup.trace_sets.values())
    points = each_point(setup) if has_domains else ()
    chosen = (point.backend.vision and point.backend.vision.weights for point in points)
    paths = [weights.path for weights in chosen if weights and weights.path]
    return {
        f"there is no file {file}": path.startswith("/")
        for path in paths
        if not (file := folder / Path(path).expanduser()).is_file()
    }
