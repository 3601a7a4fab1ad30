"""Whether a population can be played in an Experiment, and on a trace."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.plan.applications import applications
from cloudletbench.plan.conversation_checks import check_conversations
from cloudletbench.plan.setup import Findings
from cloudletbench.redaction import REDACTED
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.runs import Point
from cloudletbench.users.lengths import last_start
from cloudletbench.users.model import User, build_custom_model


def user_findings(population: PopulationSpec, trace_set: TraceSetSpec) -> Findings:
    """What the manifests alone show, each with the Experiment's field."""
    if trace_set.rendered and not trace_set.rendered.mistakes:
        yield from ((("traceSet",), _no_error_branches(g)) for g in population.resolved_groups() if _errs(g))
    for group in population.resolved_groups():
        if group.model.custom and REDACTED in str(group.model.custom.parameters):
            remedy = "results are stored without credentials, so put the value back"
            yield ("population",), f"the model of group {group.name} has a parameter {REDACTED}; {remedy}"


def arrival_findings(experiment: ExperimentSpec, population: PopulationSpec) -> Findings:
    poisson = population.arrival.poisson
    if poisson is None:
        return
    if experiment.capacity:
        remedy = "sweep population.arrival.poisson.interval instead"
        yield ("capacity",), f"a search needs a fixed number of users, which Poisson arrivals lack; {remedy}"
    elif experiment.duration:
        remedy = "leave it out, and set arrival.poisson.session for how long each user stays"
        yield ("duration",), f"with Poisson arrivals a run lasts until its last user has left; {remedy}"
    elif (span := last_start(population)) <= (settling := poisson.settling_seconds or 0):
        message = (
            f"the Poisson arrivals would end after about {span:g}s, before the load is steady"
            f"{f' at {settling:g}s' if settling else ''}; let more users come"
        )
        yield ("population",), message


def check_users(points: Iterable[Point], traces: Mapping[str, TraceInfo], folder: Path = Path()) -> None:
    """For a run on this machine: it imports custom models, from `folder` too. Raises InputError."""
    for point in (each.point for whole in points for each in applications(whole, with_idle=True)):
        trace = traces[point.trace_set]
        check_conversations(point, trace)
        for group in point.groups:
            check_group(group, trace)
            if group.model.custom:
                build_custom_model(group.model.custom, User(0, trace.fps, 0), folder)


def check_group(group: ResolvedGroup, trace: TraceInfo) -> None:
    if trace.uncut and not (group.model.stream or group.model.conversation):
        raise InputError(
            f"the users of group {group.name} follow steps, but the recording has none; for a video give "
            "stepEnds: [12s, 31.5s], and for images put each step's in a sub-folder, or let "
            "`trace import --backend` find the steps; users with model: {stream: {}} need none"
        )
    if _errs(group) and not trace.mistakes:
        raise InputError(_no_error_branches(group))


def _errs(group: ResolvedGroup) -> bool:
    return group.model.human is not None and group.model.human.chance_of_mistake(1) > 0


def _no_error_branches(group: ResolvedGroup) -> str:
    return (
        f"the users of group {group.name} make mistakes, but the trace has no error branches; "
        "a rendered one gets them with rendered.mistakes"
    )
