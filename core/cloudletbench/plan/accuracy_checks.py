"""Whether an Experiment's `accuracy` can have any effect."""

from collections.abc import Iterator

from cloudletbench.plan.points import each_point
from cloudletbench.plan.problem import Problem
from cloudletbench.plan.runs import Point
from cloudletbench.plan.setup import Setup


def accuracy_problems(setup: Setup) -> Iterator[Problem]:
    """One point that it reaches is enough. Raises PointError."""
    if not (reported := setup.spec.accuracy and setup.spec.accuracy.reported):
        return
    reasons = [_out_of_reach(setup, point, reported.field) for point in each_point(setup)]
    if all(reasons):
        yield Problem(setup.experiment, ("spec", "accuracy"), f"{reasons[0]}; leave accuracy out")


def _out_of_reach(setup: Setup, point: Point, field: str) -> str | None:
    app = point.backend.app
    if point.on_device:
        return "on the device there are no replies to read a score from"
    if app == "vision" and field != "score":
        return f"app: vision scores its own answers, and its replies have no {field}"
    if app not in (None, "vision"):
        return f"the replies of app: {app} have no score"
    if setup.trace_sets[point.trace_set].spec.domains is None:
        return f"accuracy is measured on domains, and TraceSet {point.trace_set} has none"
    return None
