"""How an Experiment's answers were scored, and what is said of their accuracy."""

from collections.abc import Sequence
from pathlib import Path

from cloudletbench.plan.setup import Setup
from cloudletbench.results.accuracy import Scoring
from cloudletbench.results.attempt import AttemptManifest
from cloudletbench.results.summary import PointSummary


def scoring_of(
    folder: Path, setup: Setup, manifests: Sequence[AttemptManifest], points: Sequence[PointSummary]
) -> Scoring | None:
    if (accuracy := setup.spec.accuracy) is None:
        return None
    return Scoring(
        answer=accuracy.kind, against="reference" if accuracy.needs_reference else "labels", score=""
    )


def describe_accuracy(points: Sequence[PointSummary], scoring: Scoring | None) -> str:
    """A sentence to follow the one on the objective, with its leading space. Empty if nothing was scored."""
    scores = [
        (timely, point)
        for point in points
        if point.valid and point.served and (timely := point.served.timely_accuracy) is not None
    ]
    if not scores:
        return ""
    (low, worst), (high, best) = (pick(scores, key=lambda pair: pair[0]) for pick in (min, max))
    if low == high:
        return f" Timely accuracy is {low:.1%}" + ("." if len(points) == 1 else f" at {best.label}.")
    return f" Timely accuracy runs from {low:.1%} at {worst.label} to {high:.1%} at {best.label}."
