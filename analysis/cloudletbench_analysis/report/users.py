"""The report's section on who fared how: the spread over users, the worst of them, and each instance."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import CriterionFigures, OverUsers, WorstUser
from cloudletbench_analysis.report.cells import (
    badge,
    milliseconds,
    missing,
    percent,
    point_name,
    share_of,
    verdict,
)
from cloudletbench_analysis.report.entries import Entry, count_parts, left_out, list_parts, telling
from cloudletbench_analysis.report.markup import Content, folded, note, table, tag, titled
from cloudletbench_analysis.summary.wording import describe_losses, describe_user

_MAX_POINTS = 30
_MAX_ROWS = 60
_WORST_OF_A_POINT = 5


def users(entries: Sequence[Entry]) -> Iterator[Content]:
    spreads = {entry: entry.point.over_users for entry in entries if entry.point.over_users}
    if not spreads:
        return
    shown = telling(list(spreads), _MAX_POINTS)
    headings = ["Point", "#Unserved", "#Best user (ms)", "#Median user (ms)", "#Worst user (ms)"]
    headings += ["#Late, median user", "#Late, worst user"]
    yield table(headings, (_spread_row(entry, spreads[entry]) for entry in shown))
    yield note(
        "A user's time is their own at the objective's percentile: for feedback or, in a stream, from "
        "capture. Late is how much of it broke the bound. A user is unserved if their own service was bad "
        "beyond chance, or they waited in vain. ",
        left_out(len(shown), len(spreads)),
    )
    remarks = [
        tag("li", f"At {entry.label}, {remark}.")
        for entry in shown
        for remark in (entry.point.unsteadiness, describe_losses(entry.point))
        if remark
    ]
    yield tag("ul", remarks) if remarks else None
    worst = (
        _worst_row(entry, user)
        for entry in telling(shown, _MAX_ROWS // _WORST_OF_A_POINT)
        for user in spreads[entry].worst[:_WORST_OF_A_POINT]
    )
    yield titled("Who fared worst", table(["Point", "User", "#Time (ms)", "Worst fault", "Service"], worst))
    yield _instances([entry for entry in spreads if len(entry.point.instances) > 1])
    criteria = (
        _criterion_row(entry, criterion)
        for entry in telling(shown, _MAX_ROWS // len(CRITERIA))
        for criterion in entry.point.criteria
    )
    headings = ["Point", "Criterion", "#Events", "#Share", "#Limit", "Kept"]
    yield folded("The criteria", table(headings, criteria), note("In a share, each user weighs the same."))


def _spread_row(entry: Entry, spread: OverUsers) -> list[Content]:
    times, late, none = spread.time_ms, spread.late_percent, "no user has such a time"
    worst = milliseconds(times.max if times else None, none)
    if spread.unanswered:
        worst = [missing("no answer came"), tag("small", f"for {spread.unanswered:,}")]
    return [
        point_name(entry),
        share_of(entry.point.unserved_users, entry.point.users.started),
        *(milliseconds(getattr(times, figure, None), none) for figure in ("min", "p50")),
        worst,
        *(percent(getattr(late, figure) / 100 if late else None, none) for figure in ("p50", "max")),
    ]


def _worst_row(entry: Entry, user: WorstUser) -> list[Content]:
    return [
        point_name(entry),
        describe_user(user, entry.point),
        milliseconds(user.time_ms, "no answer came"),
        [CRITERIA[user.criterion].title, ": ", percent(user.share)] if user.criterion else "none",
        badge("unserved" if user.unserved else "served", not user.unserved),
    ]


def _criterion_row(entry: Entry, criterion: CriterionFigures) -> list[Content]:
    return [
        point_name(entry),
        CRITERIA[criterion.name].title,
        f"{criterion.bad:,} of {criterion.total:,}",
        percent(criterion.share),
        percent(criterion.limit),
        verdict(criterion.met, valid=entry.point.valid),
    ]


def _instances(entries: Sequence[Entry]) -> Content:
    shown = list_parts(entries, "instances", _MAX_ROWS)
    headings = ["Instance", "#Users", "#Unserved", "#Frames", "#Lost", "#Objective's time (ms)", "Objective"]
    rows = [
        [
            [part.name, tag("small", entry.label)],
            f"{part.users.started:,}",
            f"{part.unserved_users:,}",
            f"{part.frames.sent:,}",
            share_of(part.frames.lost, part.frames.sent),
            milliseconds(part.objective_rtt_ms, part.unavailable.get("objectiveRttMs", "")),
            verdict(part.objective_met, valid=entry.point.valid),
        ]
        for entry, part in shown
    ]
    more = note(left_out(len(shown), count_parts(entries, "instances"), "rows"))
    return titled("Backend instances", table(headings, rows), more)
