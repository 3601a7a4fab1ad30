"""How an Experiment's answers were scored, and what is said of their accuracy."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from cloudletbench.accuracy.scores import Scorer, describe_score
from cloudletbench.errors import InputError
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.results.accuracy import Reference, ReferenceFigures, Scoring, accuracy_name
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.stats.distribution import significant

_SHOWN_CHARACTERS = 80


def scoring_of(
    folder: Path,
    accuracy: Accuracy | None,
    references: Sequence[Run],
    points: Sequence[PointSummary],
    application: str = "",
) -> Scoring | None:
    """None where nothing is scored."""
    if accuracy is None:
        served = (point.served.score for point in points if point.served and point.served.scored)
        score = next(served, None)
        return Scoring(answer="reported", against="labels", score=score) if score else None
    return Scoring(
        answer=accuracy.kind,
        against=accuracy.scored_against,
        score=describe_score(accuracy),
        reference_point=accuracy.reference_point,
        references=[_figures(folder, run, Scorer(accuracy)) for run in references],
        mismatch=_mismatch(folder, points, application) if accuracy.needs_labels else None,
    )


def _figures(folder: Path, run: Run, scorer: Scorer) -> ReferenceFigures:
    path = folder / AttemptPaths(run.number, run.attempt).reference
    if (reference := read_record(Reference, path)) is None:
        raise InputError(f"{path} is missing")
    answers = [answer for clip in reference.answers for answer in clip]
    scores = [scorer.score(second, first) for first, second in reference.repeats]
    return ReferenceFigures(
        run=run.number,
        trace_set=run.point.trace_set,
        frames=len(answers),
        answered=len(answers) - answers.count(None),
        repeated=len(scores),
        self_agreement=significant(statistics.fmean(scores)) if scores else None,
    )


def _mismatch(
    folder: Path, points: Sequence[PointSummary], application: str
) -> tuple[str | None, str] | None:
    scored = [point for point in points if point.accuracy and point.accuracy.scored]
    if not scored or any(point.accuracy and point.accuracy.mean for point in scored):
        return None
    run = scored[0].runs[0]
    for frames in (
        StoredAttempt(folder, AttemptPaths(run.run, run.attempt)).applications[application].frame_columns()
    ):
        for row in (frames["score"] == 0).nonzero()[0][:1]:
            answer, truth = frames["answer"][row], frames["truth"][row]
            return answer and answer[:_SHOWN_CHARACTERS], truth[:_SHOWN_CHARACTERS]
    return None


def describe_accuracy(points: Sequence[PointSummary], scoring: Scoring | None) -> str:
    """Sentences to follow the one on the objective, each with its leading space."""
    if scoring is None:
        return ""
    return "".join(f" {sentence}" for sentence in (*_figures_in_words(points, scoring), *_caveats(scoring)))


def describe_caveats(points: Sequence[PointSummary]) -> str:
    """Likewise, of the applications of mixed points."""
    scored = ((each.name, each.scoring) for point in points for each in point.applications if each.scoring)
    caveats = (f" For {name}, {said[0].lower()}{said[1:]}" for name, own in scored for said in _caveats(own))
    return "".join(dict.fromkeys(caveats))


def _figures_in_words(points: Sequence[PointSummary], scoring: Scoring) -> Iterator[str]:
    scores = [
        (timely, point)
        for point in points
        if point.valid and point.accuracy and (timely := point.accuracy.timely) is not None
    ]
    if not scores:
        return
    name = f"Timely {accuracy_name(scoring)}"
    (low, worst), (high, best) = (pick(scores, key=lambda pair: pair[0]) for pick in (min, max))
    if low != high:
        yield f"{name} runs from {low:.1%} at {worst.label} to {high:.1%} at {best.label}."
    elif len(points) > 1:
        yield f"{name} is {low:.1%} at {'every point' if len(scores) == len(points) else best.label}."
    elif name.lower() not in best.objective_message:
        yield f"{name} is {low:.1%}."


def _caveats(scoring: Scoring) -> Iterator[str]:
    for reference in scoring.references:
        which = f"The reference to {reference.trace_set}" if len(scoring.references) > 1 else "The reference"
        if reference.self_agreement is not None and reference.self_agreement < 1:
            shown = min(reference.self_agreement, 0.999)
            yield f"{which} agrees with itself only {shown:.1%}, so no point can be expected to do better."
        if lacking := reference.frames - reference.answered:
            yield f"{which} has no answer to {lacking:,} of {reference.frames:,} frames, which go unscored."
    if scoring.mismatch:
        answer, truth = scoring.mismatch
        said = "had the wrong form" if answer is None else f"was {answer!r}"
        yield f"No answer was right: one {said} where the label is {truth!r}."
