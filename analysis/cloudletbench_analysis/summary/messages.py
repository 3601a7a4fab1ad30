"""Points and their figures, in words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cloudletbench.results.accuracy import titled
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import WorstUser
from cloudletbench.results.interference import Interference
from cloudletbench.results.observed import Replicas
from cloudletbench.results.summary import VERDICTS, PointSummary
from cloudletbench.text.display import count_of

_LOSSES = {
    "timeout": "time-outs",
    "error": "errors",
    "dropped": "drops by the backend",
    "disconnected": "closed connections",
    "unreadable": "replies that could not be read",
}


_OF_CONVERSATIONS = {"frame": "turn", "task": "conversation", "round trip": "wait"}
_OF_FRAMES = re.compile(rf"\b({'|'.join(_OF_CONVERSATIONS)})(?=s?\b)", re.IGNORECASE)


def worded(text: str, *, conversations: bool) -> str:
    """A fixed text, in the words of conversations where it is about those. Not for one with users' names."""

    def replacement(found: re.Match[str]) -> str:
        word = _OF_CONVERSATIONS[found[0].lower()]
        return word.capitalize() if found[0][0].isupper() else word

    return _OF_FRAMES.sub(replacement, text) if conversations else text


def all_converse(points: Iterable[PointSummary]) -> bool:
    return {point.has_conversations for point in points} == {True}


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
    users = count_of(point.population_users + point.background_users, "user")
    if not point.valid:
        return f"The measurement of {users} is not valid. {point.problems[0].message}"

    reasons = "; ".join(filter(None, (point.objective_message, point.unsteadiness)))
    return f"With {users} the objective is {VERDICTS[point.objective_met]}: {reasons}."


TIMES = {
    "feedbackRich.rttMs": "feedback",
    "stream.latencyMs": "from capture",
    "generation.firstTokenMs": "first token",
}
"""What each of a point's `response_path` is called."""


def describe_neighbours(interference: Interference) -> str:
    return ", ".join(f"{name} ({count_of(users, 'user')})" for name, users in interference.beside.items())


def describe_losses(point: PointSummary) -> str | None:
    """As a clause."""
    causes = [f"{count:,} to {_LOSSES[outcome]}" for outcome, count in point.frames.lost_by.items()]
    lost = "turns" if point.has_conversations else "frames"
    return f"{lost} were lost: {', '.join(causes)}" if causes else None


def describe_token_count(points: Sequence[PointSummary]) -> str | None:
    """None where the server counted all tokens, or no figure rests on their number."""
    streamed = [p.generation for p in points if p.generation and p.generation.between_tokens_ms]
    if not (by_chunks := sum(each.counted_by_chunks for each in streamed)):
        return None
    whole = sum(each.replies - each.interrupted for each in streamed)
    which = "" if by_chunks == whole else f" of {by_chunks:,} of {whole:,} whole replies"
    return (
        f"The server did not count the tokens{which}, so each chunk of text counts as one. If it sends "
        "several tokens in a chunk, their true rate is higher, and the gap between them shorter."
    )


def criterion_title(name: str, point: PointSummary) -> str:
    return worded(titled(CRITERIA[name].title, point.accuracy), conversations=point.has_conversations)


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


def describe_replicas(replicas: Replicas) -> str:
    steady = replicas.min == replicas.max
    ready = (
        count_of(replicas.max, "replica")
        if steady
        else f"{replicas.min} to {count_of(replicas.max, 'replica')}"
    )
    mean = "" if steady or replicas.mean is None else f" ({replicas.mean:.1f} while all users ran)"
    restarts = count_of(replicas.restarts, "restart") if replicas.restarts else "no restart"
    return f"{ready} ready{mean}, {restarts}"


def describe_machines(points: Sequence[PointSummary]) -> Iterator[str]:
    """What besides the backend used its machine."""
    if nodes := sorted({node for point in points for node in point.emulator.shared_nodes}):
        where = nodes[0] if len(nodes) == 1 else f"{len(nodes)} nodes"
        yield f"Emulators and the backend shared {where}, and so its cores."
    if (cores := max((point.emulator.foreign_cpu_cores or 0 for point in points), default=0)) >= 0.5:
        yield f"Other programs used up to {cores:.1f} of the backend's cores."
    if (steal := max((point.emulator.steal_share or 0 for point in points), default=0)) >= 0.05:
        yield f"The hypervisor took up to {steal:.0%} of the CPU time."
