"""The top of the report: the finding, and whether it finished, is valid and met its objective."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.marks import describe_extrapolations, describe_prediction
from cloudletbench.results.summary import Summary, count_of
from cloudletbench.text.display import shortened
from cloudletbench_analysis.report.cells import badge
from cloudletbench_analysis.report.conditions import differences
from cloudletbench_analysis.report.markup import Content, Html, facts, joined, note, tag
from cloudletbench_analysis.report.source import Source, describe_objective

_SHAPING = {"netem": "links shaped by netem", "model": "modelled links", "none": "the real network, unshaped"}
_RUNNERS = {
    "edgedroid": "imported from EdgeDroid",
    "local": "on one machine",
    "cluster": "on a cluster",
    "simulation": "simulated",
}
_WORDS = {True: "Yes", False: "No", None: "Undecided"}


def opening(sources: Sequence[Source]) -> Html:
    if len(sources) == 1:
        return _answers(sources[0], "h1")
    served = [source for source in sources if not source.summary.on_device]
    met = sum(source.summary.objective_met is True and source.summary.valid for source in sources)
    sentence = (
        f"Of {len(sources)} experiments, {met or 'none'} met {'their' if met > 1 else 'its'} objective."
    )
    if len(served) < len(sources):
        sentence = (
            f"{len(sources)} experiments, {len(sources) - len(served) if served else 'all'} on the device."
        )
    answers = (tag("div", _answers(source, "p"), class_="merged") for source in sources)
    return joined([tag("h1", sentence), _differences(sources), answers])


def _answers(source: Source, element: str) -> Html:
    summary = source.summary
    questions = [
        _finished(summary),
        _valid(summary),
        *([] if summary.on_device else [_objective_met(summary)]),
    ]
    cards = (
        tag("div", tag("span", question, class_="question"), badge(_WORDS[answer], answer), tag("p", detail))
        for question, answer, detail in questions
    )
    length = "answer long" if len(summary.answer) > 150 else "answer"
    default = "" if summary.objective.stated else " (none was stated, so this is the default)"
    return joined(
        [
            tag(
                "p", tag("strong", source.name), (f" · {part}" for part in _context(source)), class_="context"
            ),
            tag(element, shortened(summary.answer, 600), class_=length),
            tag("div", cards, class_="cards"),
            _not_the_application(source),
            None
            if summary.on_device
            else note(f"Objective{default}: {describe_objective(summary.objective)}."),
        ]
    )


def _not_the_application(source: Source) -> Iterator[Html]:
    if simulation := source.provenance.simulation:
        outside = [tag("li", shortened(line, 1500)) for line in describe_extrapolations(source.summary)]
        yield tag(
            "div",
            tag("strong", "Simulated: these figures are predictions, not measurements. "),
            f"They rest on the footprint of {simulation.calibrated_on}. ",
            " ".join(describe_prediction(source.summary)),
            [tag("p", "Outside the calibration:"), tag("ul", outside)] if outside else None,
            class_="callout",
        )
    elif source.summary.stand_in:
        explanation = "It spent the CPU time and sent the reply sizes of a footprint, and read no image."
        yield tag(
            "div", tag("strong", "A stand-in answered, not the application. "), explanation, class_="callout"
        )


def _context(source: Source) -> Iterator[str]:
    yield source.provenance.started_at[:10]
    yield _RUNNERS[source.provenance.runner]
    if source.provenance.resumptions:
        yield "resumed"
    if source.summary.stand_in:
        yield "stand-in backend"
    if source.summary.on_device:
        yield "adapted on the device"
    elif not source.summary.simulated or source.summary.shaping != "none":
        yield _SHAPING[source.summary.shaping]
    if source.summary.synthetic:
        yield "synthetic images" if source.summary.on_device else "synthetic trace"


def _finished(summary: Summary) -> tuple[str, bool, str]:
    runs = count_of(sum(len(point.runs) for point in summary.points), "run")
    when = f"after {runs}" if summary.points else "before any run was completed"
    detail = {
        "Complete": f"{runs} of {len(summary.points):,} points." if len(summary.points) > 1 else f"{runs}.",
        "Running": f"This was written while it ran, {when}.",
        "Failed": f"{summary.reason or 'It failed'}, {when}.",
    }
    return "Finished", summary.phase == "Complete", detail[summary.phase]


def _valid(summary: Summary) -> tuple[str, bool, Content]:
    points = summary.points
    doubtful = [point for point in points if not point.valid]
    reasons = ", ".join(dict.fromkeys(problem.reason for point in doubtful for problem in point.problems))
    set_aside = sum(not run.counted for point in points for run in point.runs)
    link = tag("a", "See why.", href="#validity")
    detail: Content = "No check found fault with it."
    if not points:
        detail = "Nothing was measured."
    elif doubtful:
        detail = [f"{reasons}, at {len(doubtful):,} of {count_of(len(points), 'point')}. ", link]
    elif set_aside:
        detail = [f"Without {count_of(set_aside, 'run')} that the search set aside. ", link]
    return "Valid", summary.valid, detail


def _objective_met(summary: Summary) -> tuple[str, bool | None, str]:
    met, capacity = summary.objective_met, summary.capacity
    if met is None:
        undecided = next((point for point in summary.points if point.objective_met is None), None)
        reason = "not every point was measured" if summary.points else "nothing was measured"
        reason = undecided.objective_message if undecided else reason
        return "Objective met", None, f"{reason[:1].upper()}{reason[1:]}."
    deciding = [point.objective_supported for point in summary.points if point.objective_met == met]
    supported = capacity.supported if capacity else all(deciding) if met else any(deciding)
    detail = "As observed; more runs could rule out chance."
    if supported:
        detail = f"Supported at {summary.confidence * 100:g}% confidence."
    if capacity and (users := capacity.interval[0] if capacity.interval else capacity.users):
        detail = f"With up to {count_of(users, 'user')}. {detail}"
    elif not met and len(summary.points) > 1:
        if any(deciding) and not all(deciding):
            detail = f"{detail[:-1]} at {sum(deciding):,} of them."
        detail = f"Missed at {len(deciding):,} of {len(summary.points):,} points. {detail}"
    return "Objective met", met, detail


def _differences(sources: Sequence[Source]) -> Html | None:
    found = differences(sources)
    if not found:
        return None
    listed = facts(
        (
            name.capitalize(),
            [tag("div", f"{s.name}: {value}") for s, value in zip(sources, values, strict=True)],
        )
        for name, values in found.items()
    )
    warning = f"These experiments differ in {', '.join(found)}, so their figures are not like for like."
    return tag("div", tag("strong", warning), listed, class_="callout")
