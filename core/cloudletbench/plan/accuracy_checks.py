"""Refuses a `spec.accuracy` that could score nothing, and a bound on accuracy that nothing would measure."""

from collections.abc import Iterator, Mapping

from cloudletbench.plan.points import PointError, each_point, format_parameters
from cloudletbench.plan.reference import played_traces, reference_point, reference_traces
from cloudletbench.plan.setup import Problem, Setup
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Point
from cloudletbench.traces.labels import check_labels


def accuracy_problems(setup: Setup) -> Iterator[Problem]:
    """Raises PointError."""
    accuracy, is_bounded = setup.spec.accuracy, setup.spec.effective_objective.min_accuracy is not None
    if not (accuracy or is_bounded) or (setup.population is None and not accuracy):
        return
    points = [(point.parameters, _why_unscored(setup, point, accuracy)) for point in each_point(setup)]
    unscored = [f"at {format_parameters(own)}: {why}" if own else why for own, why in points if why]
    # A sweep may set a backend that scores itself beside one that does not.
    if accuracy and unscored and (not accuracy.reported or len(unscored) == len(points)):
        yield Problem(setup.experiment, ("spec", "accuracy"), f"{unscored[0]}; change or leave out accuracy")
    elif is_bounded and unscored:
        yield Problem(setup.experiment, ("spec", "objective", "minAccuracy"), unscored[0])
    else:
        yield from _reference_problems(setup)


def check_trace_labels(setup: Setup, traces: Mapping[str, TraceInfo]) -> None:
    """Of those traces that are at hand. Raises InputError."""
    if (accuracy := setup.spec.accuracy) and accuracy.needs_labels:
        for name in played_traces(setup):
            if name in traces:
                check_labels(traces[name], accuracy.kind, name)


def _why_unscored(setup: Setup, point: Point, accuracy: Accuracy | None) -> str | None:
    app = point.backend.app
    if point.on_device:
        return "on the device there are no replies to read an answer from"
    if app == "vision":
        is_its_own = accuracy is None or (accuracy.reported and accuracy.field == "score")
        return None if is_its_own else "app: vision scores its own answers"
    if app:
        return f"the replies of app: {app} have no answer to score"
    if accuracy is None:
        return "it needs spec.accuracy, which says where the answer is in a reply"
    if accuracy.needs_labels and setup.trace_sets[point.trace_set].spec.rendered:
        return f"TraceSet {point.trace_set} is rendered, so only against: reference can score it"
    return None


def _reference_problems(setup: Setup) -> Iterator[Problem]:
    for trace_set in reference_traces(setup):
        try:
            app = reference_point(setup, trace_set).backend.app
            why = app and f"app: {app} cannot give the reference"
        except PointError as error:
            why = error.cause
        if why:
            assert setup.spec.accuracy is not None
            if setup.spec.accuracy.reference_point is None:
                why = f"the reference is taken from the manifests as written, but {why}; name a point here"
            yield Problem(setup.experiment, ("spec", "accuracy", "referencePoint"), why)
            return


def spelling_notes(setup: Setup, traces: Mapping[str, TraceInfo]) -> list[str]:
    """Speech has no spelling, so a transcript can be right and still differ from its label."""
    accuracy = setup.spec.accuracy
    is_speech = any(trace.conversations and trace.conversations.only_speech for trace in traces.values())
    if not (is_speech and accuracy and accuracy.text and accuracy.needs_labels) or accuracy.text.normalize:
        return []
    return ["Speech is scored as it is spelt, so 7 for seven is an error; see accuracy.text.normalize."]
