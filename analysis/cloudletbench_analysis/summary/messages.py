"""Points and their figures, in words."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.figures import WorstUser
from cloudletbench.results.summary import VERDICTS, PointSummary, count_of

_LOSSES = {
    "timeout": "time-outs",
    "error": "errors",
    "dropped": "drops by the backend",
    "disconnected": "closed connections",
    "unreadable": "replies that could not be read",
}


def describe_points(points: Sequence[PointSummary]) -> str:
    """One sentence."""
    if not points:
        return "No run has been completed."
    if len(points) == 1:
        return _describe_point(points[0])
    kinds = {
        "met at": [point for point in points if point.objective_met],
        "missed at": [point for point in points if point.objective_met is False],
        "undecided at": [point for point in points if point.objective_met is None and point.valid],
        "not validly measured at": [point for point in points if not point.valid],
    }
    clauses = [f"{kind} {_listed(chosen)}" for kind, chosen in kinds.items() if chosen]
    if unsteady := [point for point in points if point.valid and not point.steady]:
        clauses.append(f"the runs were not steady at {_listed(unsteady)}")
    return f"The objective is {'; '.join(clauses)}."


def _describe_point(point: PointSummary) -> str:
    users = count_of(point.population_users, "user")
    if not point.valid:
        return f"The measurement of {users} is not valid. {point.problems[0].message}"

    reasons = "; ".join(filter(None, (point.objective_message, point.unsteadiness)))
    return f"With {users} the objective is {VERDICTS[point.objective_met]}: {reasons}."


def describe_losses(point: PointSummary) -> str | None:
    """As a clause."""
    causes = [f"{count:,} to {_LOSSES[outcome]}" for outcome, count in point.frames.lost_by.items()]
    return f"frames were lost: {', '.join(causes)}" if causes else None


def describe_user(user: WorstUser, point: PointSummary) -> str:
    """With only the places that tell them from the others."""
    places = {
        f"of run {user.run}": len(point.runs),
        f"in group {user.group}": len(point.groups),
        f"on instance {user.instance}": len(point.instances),
        f"played on {user.node}": len(point.nodes),
    }
    return " ".join([f"user {user.user}", *(place for place, alike in places.items() if alike > 1)])


def _listed(points: Sequence[PointSummary]) -> str:
    labels = ", ".join(point.label for point in points)
    is_ambiguous = any(", " in point.label for point in points)
    return count_of(len(points), "point") if is_ambiguous or len(labels) > 60 else labels


def describe_machines(points: Sequence[PointSummary]) -> Iterator[str]:
    """What besides the backend used its machine."""
    if nodes := sorted({node for point in points for node in point.emulator.shared_nodes}):
        where = nodes[0] if len(nodes) == 1 else f"{len(nodes)} nodes"
        yield f"Emulators and the backend shared {where}, and so its cores."
    if (cores := max((point.emulator.foreign_cpu_cores or 0 for point in points), default=0)) >= 0.5:
        yield f"Other programs used up to {cores:.1f} of the backend's cores."
    if (steal := max((point.emulator.steal_share or 0 for point in points), default=0)) >= 0.05:
        yield f"The hypervisor took up to {steal:.0%} of the CPU time."
