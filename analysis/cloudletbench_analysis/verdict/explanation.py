"""Why a point met the objective, missed it or is undecided, and who suffered where."""

import math
from collections.abc import Iterator, Mapping, Sequence

from cloudletbench.plan.counts import END, Counts
from cloudletbench.resources.accuracy import Against
from cloudletbench.resources.objective import Objective
from cloudletbench.results.accuracy import titled
from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.metrics import METRICS
from cloudletbench.results.runs import Tally, Verdict
from cloudletbench.text.display import count_of
from cloudletbench_analysis.metrics.aggregates import ScopeSum, parts_of
from cloudletbench_analysis.metrics.waits import STOPPED_ANSWERING
from cloudletbench_analysis.verdict.objective import Evaluation

_TIMELY = METRICS["accuracy.timely"].title
_MOST_REASONS = 3
_MOST_PLACES = 3
_NOTICEABLE, _WEIGHED = 0.1, " with users weighed equally"
_PLACES = {"instance": "on", "group": "in", "pool": "in", "node": "played on"}


def explain_objective(
    evaluation: Evaluation,
    scopes: Mapping[str, ScopeSum],
    failures: Sequence[BackendFailure],
    runs: int,
    *,
    valid: bool,
    against: Against = "labels",
) -> str:
    """As a clause."""
    if not valid:
        return "the measurement is not valid"
    if evaluation.met is False:
        clauses = [*map(_describe_failure, failures[:1]), *_misses(evaluation, scopes, runs)]
    else:
        clauses = list(_kept(evaluation)) if evaluation.met else [_lack(evaluation)]
        if evaluation.counts.tallies["unserved"].bad:
            who = _who(evaluation, scopes, "unserved", runs)
            clauses.append(f"{who} went unserved, as maxUnserved allows")
    return "; ".join(clauses).replace(_TIMELY, titled(_TIMELY, against))


def _misses(evaluation: Evaluation, scopes: Mapping[str, ScopeSum], runs: int) -> Iterator[str]:
    objective, counts, scope = evaluation.objective, evaluation.counts, evaluation.scope
    reasons = [(name, _broken(evaluation, name)) for name in _broken_names(counts, objective)]
    if not reasons:
        reasons = [
            (name, f"in group {group}, {_broken(part, name)}")
            for group, part in evaluation.of_groups.items()
            for name in _broken_names(part.counts, objective)
        ]
    if not reasons and (end := counts.parts().get(END)):
        reasons = [
            (name, f"at the window's end, {_counted(name, end.tallies[name], objective, 'over')}")
            for name in _broken_names(end, objective)[:1]
        ]
    yield from (reason for _, reason in reasons[:_MOST_REASONS])
    if counts.tallies["unserved"].bad:
        yield f"{_who(evaluation, scopes, 'unserved', runs)} went unserved"
    elif reasons and scope.count("users.started") > runs and scope.affected[reasons[0][0]]:
        yield f"{_who(evaluation, scopes, reasons[0][0], runs)} suffered from it"
    if any(name == "wrong" for name, _ in reasons):
        yield "if the trace's key frames are marked late, raise objective.keyFrameTolerance"
    slow = counts.tallies.get("slow")
    got_nowhere = any(name in ("rewound", "gaveUp") for name, _ in reasons)
    is_sound = not counts.backend_failed and counts.keeps("lost", objective)
    if got_nowhere and is_sound and slow and not slow.total:
        yield "no reply brought feedback, so check that the backend guides this trace's task"


def _broken_names(counts: Counts, objective: Objective) -> list[str]:
    """Without the unserved, who are told of apart, and with only the first of those that bound waiting."""
    names = [name for name in counts.tallies if name != "unserved" and counts.keeps(name, objective) is False]
    waits = [name for name in names if CRITERIA[name].is_percentile and CRITERIA[name].users == "task"]
    return [name for name in names if name not in waits[1:]]


def _broken(evaluation: Evaluation, name: str) -> str:
    if name == "slow":
        return _round_trip(evaluation, "over")
    return _generation_time(evaluation, name, "over") or _counted(
        name,
        evaluation.counts.tallies[name],
        evaluation.objective,
        "over",
        turns=evaluation.scope.has_conversations,
    )


def _generation_time(evaluation: Evaluation, name: str, relation: str) -> str | None:
    """None where there is no such time, or its bound differs between users."""
    objective, scope = evaluation.objective, evaluation.scope
    first_token = objective.first_token_bound if scope.has_conversations else objective.first_token
    what, key, bound = {
        "firstToken": ("time to the first token", "firstTokenMs", first_token),
        "betweenTokens": ("time between tokens", "betweenTokensMs", objective.between_tokens),
        "listenerStall": ("of a reader's longest stall", "longestStallMs", first_token),
        "wholeReply": ("time to the whole reply", "replyMs", objective.stated_flawless),
    }.get(name, ("", "", None))
    time = scope.timed[name].percentile(objective.percentile) if bound and name in scope.timed else None
    if bound is None or not time:
        return None
    pooled = scope.distribution(f"generation.{key}").percentile(objective.percentile) or 0
    shown = f"{format_ms(time)} ms{_WEIGHED if abs(time - pooled) > _NOTICEABLE * time else ''}"
    return f"the p{objective.percentile:g} {what} is {shown}, {relation} {bound * 1000:,g} ms"


def _kept(evaluation: Evaluation) -> Iterator[str]:
    if "slow" in evaluation.counts.tallies:
        yield _round_trip(evaluation, "within")
    if missed := evaluation.counts.tallies.get("missed"):
        yield _counted("missed", missed, evaluation.objective, "within")
    for name in ("firstToken", "betweenTokens", "wholeReply"):
        if name in evaluation.counts.tallies and (clause := _generation_time(evaluation, name, "within")):
            yield clause
    if accuracy := evaluation.counts.tallies.get("accuracy"):
        yield _counted("accuracy", accuracy, evaluation.objective, "within")


def _round_trip(evaluation: Evaluation, relation: str) -> str:
    objective = evaluation.objective
    time = evaluation.scope.timed["slow"].percentile(objective.percentile) or 0
    pooled = evaluation.scope.distribution("feedbackRich.rttMs").percentile(objective.percentile) or 0
    # The tables have the percentile of all frames.
    weighed = _WEIGHED if abs(time - pooled) > _NOTICEABLE * time and not evaluation.scope.has_streams else ""
    bound = f"{objective.flawless_bound * 1000:,g}"
    return (
        f"the feedback-rich p{objective.percentile:g} is {format_ms(time)} ms{weighed}, {relation} {bound} ms"
    )


def _counted(name: str, tally: Tally, objective: Objective, relation: str, *, turns: bool = False) -> str:
    criterion, share = CRITERIA[name], tally.share or 0
    limit = f"{relation} {criterion.limit(objective) * 100:g}%"
    if criterion.score:
        least, is_kept = 1 - criterion.limit(objective), relation == "within"
        # Rounded away from the bound, or 89.96% would be "90.0%, below 90%".
        shown = (math.ceil if is_kept else math.floor)(round(1000 * (1 - share), 6)) / 10
        shown = shown if abs(1 - share - least) < 0.001 else 100 * (1 - share)
        return f"{_TIMELY} is {shown:.1f}%, {'not ' * is_kept}below {least * 100:g}%"
    if criterion.share:
        return f"{share * 100:.3g}% of {criterion.events} {criterion.fault}, {limit}"
    events = "turns" if turns and criterion.events == "frames" else criterion.events
    counted = f"{tally.bad:,} of {tally.total:,} {events} {criterion.fault}"
    plain, allowed = tally.bad / tally.total, criterion.limit(objective)
    if abs(share - plain) > _NOTICEABLE * share or (plain > allowed) != (share > allowed):
        counted += f", or {share * 100:.3g}%{_WEIGHED}"
    return f"{counted}, {limit}"


def _lack(evaluation: Evaluation) -> str:
    objective, counts = evaluation.objective, evaluation.counts
    for name in counts.tallies:
        criterion, tally = CRITERIA[name], counts.tallies[name]
        if counts.keeps(name, objective) is None and criterion.is_percentile:
            return (
                f"p{objective.percentile:g} needs {criterion.samples_needed(objective):,} {criterion.events} "
                f"and has {tally.total:,}; add repetitions or a duration"
            )
        if counts.keeps(name, objective) is None and criterion.score:
            return "no frame was scored while all users ran; add a duration"
    for name, part in counts.parts().items():
        if part.as_part(objective) is None:
            who = "the window's end" if name == END else name.replace("/", " ", 1)
            return f"{who} looks bad, but has too few samples to tell; add repetitions or a duration"
    return "no step ended while all users ran; add a duration"


def _who(evaluation: Evaluation, scopes: Mapping[str, ScopeSum], criterion: str, runs: int) -> str:
    """Such as "2 of 8 users, both on instance default-3,". The narrowest place that has them all is named."""
    affected, users = evaluation.scope.affected[criterion], evaluation.scope.count("users.started")
    who = f"{affected:,} of {count_of(users, 'user')}" + (f" in {runs:,} runs" if runs > 1 else "")
    places = []
    for kind, preposition in _PLACES.items():
        parts = {name: part for name, part in parts_of(scopes, kind).items() if part.affected.get(criterion)}
        among = sum(part.count("users.started") for part in parts.values())
        if among < users and len(parts) <= _MOST_PLACES:
            names = " and ".join(filter(None, (", ".join(list(parts)[:-1]), list(parts)[-1])))
            places.append((among, len(parts), f"{preposition} {kind}{'s' * (len(parts) > 1)} {names}"))
    if not places:
        return who
    _, count, place = min(places, key=lambda found: found[:2])
    every = "" if count > 1 else {1: "", 2: "both "}.get(affected, "all ")
    return f"{who}, {every}{place},"


def explain_unsteadiness(evaluation: Evaluation, runs: Sequence[Verdict]) -> str:
    """As a clause. Empty if the runs were steady."""
    drifts = [run.drift for run in runs if run.drift]
    if drifts:
        drift = max(drifts, key=lambda each: (each.kind == "rising", abs(each.end_ms - each.start_ms)))
        which = "the run" if len(runs) == 1 else f"{len(drifts):,} of {len(runs):,} runs"
        which += " was" if len(drifts) == 1 else " were"
        time = "time to the first token" if evaluation.scope.has_conversations else "round trip"
        how = "rose" if drift.kind == "rising" else "started cold, and fell"
        return (
            f"{which} not steady: the median {time}{f' of {drift.where}' if drift.where else ''} {how} "
            f"from {format_ms(drift.start_ms)} to {format_ms(drift.end_ms)} ms"
        )
    if evaluation.met and evaluation.counts.end_misses(evaluation.objective):
        return "it is not steady: the last sixth of the window misses the objective by itself"
    return ""


def _describe_failure(failure: BackendFailure) -> str:
    message = failure.message.rstrip(".")
    # Silence may be the link's doing.
    return message if failure.reason == STOPPED_ANSWERING else f"the backend failed ({message})"
