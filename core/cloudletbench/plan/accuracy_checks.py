"""Refuses a `spec.accuracy` that could score nothing, and a bound on accuracy that nothing would measure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from cloudletbench.plan.applications import Application, applications, pool_field
from cloudletbench.plan.points import PointError, each_point, format_parameters
from cloudletbench.plan.reference import played_traces, reference_point, wanted_references
from cloudletbench.plan.setup import Problem, Setup
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Point
from cloudletbench.traces.labels import check_labels


def accuracy_problems(setup: Setup) -> Iterator[Problem]:
    """Raises PointError."""
    if not (setup.may_be_mixed or setup.spec.accuracy or setup.spec.objective):
        return
    by_name: defaultdict[str, list[Application]] = defaultdict(list)
    for point in each_point(setup):
        for application in applications(point, with_idle=True):
            by_name[application.name].append(application)
    problems = [problem for at_points in by_name.values() for problem in _unscored(setup, at_points)]
    yield from problems or _reference_problems(setup)


def _unscored(setup: Setup, at_points: list[Application]) -> Iterator[Problem]:
    """Of one application."""
    found: list[tuple[Application, ExperimentSpec, str]] = []
    for application in at_points:
        spec, own = application.spec(setup.spec), application.point.parameters
        is_bounded = spec.effective_objective.min_accuracy is not None and setup.population
        if (spec.accuracy or is_bounded) and (why := _why_unscored(setup, application.point, spec.accuracy)):
            found.append((application, spec, f"at {format_parameters(own)}: {why}" if own else why))
    for application, spec, why in found:
        # A sweep may set a backend that scores itself beside one that does not.
        if spec.accuracy and (not spec.accuracy.reported or len(found) == len(at_points)):
            field, message = application.finding(setup, ("accuracy",), f"{why}; change or leave out accuracy")
        elif spec.effective_objective.min_accuracy is not None:
            field, message = application.finding(setup, ("objective", "minAccuracy"), why)
        else:
            continue
        yield Problem(setup.experiment, ("spec", *field), message)
        return


def _scored(setup: Setup) -> Iterator[tuple[str, Accuracy]]:
    """Each TraceSet that is played, with how its answers are scored."""
    if setup.may_be_mixed:
        for each in (each for point in each_point(setup) for each in applications(point, with_idle=True)):
            if accuracy := each.accuracy_given(setup.spec.accuracy):
                yield each.point.trace_set, accuracy
    elif setup.spec.accuracy:
        yield from ((name, setup.spec.accuracy) for name in played_traces(setup))


def check_trace_labels(setup: Setup, traces: Mapping[str, TraceInfo]) -> None:
    """Of those traces that are at hand. Raises InputError."""
    for name, accuracy in _scored(setup):
        if accuracy.needs_labels and name in traces:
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
    for wanted in wanted_references(setup):
        try:
            app = reference_point(setup, wanted).backend.app
            why = app and f"app: {app} cannot give the reference"
        except PointError as error:
            why = error.cause
        if why:
            if wanted.accuracy.reference_point is None:
                why = f"the reference is taken from the manifests as written, but {why}; name a point here"
            holder = pool_field(setup, wanted.pool) if wanted.accuracy != setup.spec.accuracy else ()
            yield Problem(setup.experiment, ("spec", *holder, "accuracy", "referencePoint"), why)
            return


def spelling_notes(setup: Setup, traces: Mapping[str, TraceInfo]) -> list[str]:
    """Speech has no spelling, so a transcript can be right and still differ from its label."""
    spelt = (
        traces[name].conversations
        for name, accuracy in _scored(setup)
        if name in traces and accuracy.text and accuracy.needs_labels and not accuracy.text.normalize
    )
    if not any(conversations and conversations.only_speech for conversations in spelt):
        return []
    return ["Speech is scored as it is spelt, so 7 for seven is an error; see accuracy.text.normalize."]
