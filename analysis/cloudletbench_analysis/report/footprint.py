"""The report's account of what the application costs."""

import itertools
from collections.abc import Iterator, Sequence

from cloudletbench.errors import InputError
from cloudletbench.resources.footprint import NEGATIVE, POSITIVE, Footprint
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.wording import (
    COST_HEADINGS,
    KIND_HEADINGS,
    cost_cells,
    describe_fit,
    describe_origin,
    kind_rows,
)
from cloudletbench_analysis.report.charts.catalogue import MAX_EXPERIMENTS_IN_DETAIL
from cloudletbench_analysis.report.markup import Content, folded, note, table, tag
from cloudletbench_analysis.report.source import Source

_MAX_STEPS = 40
_MAX_SPANS = 4
_LEGEND = (
    "Frames that cost alike make a kind. Times are means, without waiting for other frames. For the fit, "
    "one half of the frames predicts the service times of the other: KS is the largest gap between the two "
    "distributions, from 0 to 1, and an error is predicted over held out, less 1."
)


def footprints(sources: Sequence[Source]) -> Iterator[Content]:
    for source in sources[:MAX_EXPERIMENTS_IN_DETAIL]:
        if not any(point.frames.sent for point in source.summary.points):
            continue
        if len(sources) > 1:
            yield tag("h3", source.name)
        try:
            footprint = derive_footprint(source.folder)
        except InputError as error:
            yield note(str(error).replace(str(source.folder), "This folder"), ".")
        else:
            yield from _footprint(footprint, is_input=source.summary.simulated)


def _footprint(footprint: Footprint, *, is_input: bool) -> Iterator[Content]:
    yield tag("p", "The simulation's input: " if is_input else "", describe_origin(footprint))
    yield table(["Kind", *(f"#{heading}" for heading in KIND_HEADINGS)], kind_rows(footprint))
    yield note(describe_fit(footprint), " ", _LEGEND)
    if doubts := footprint.calibration.doubts:
        yield tag("ul", (tag("li", doubt) for doubt in doubts))
    rows = (
        [
            str(number),
            cost.kind,
            *cost_cells([cost]),
            _frames(step.feedback) if cost.kind == "feedback" else "",
        ]
        for number, step in enumerate(footprint.steps[:_MAX_STEPS], 1)
        for cost in step.costs
    )
    headings = ["Step", "Kind", *(f"#{heading}" for heading in COST_HEADINGS), "Given by frames"]
    more = (
        "`cloudletbench footprint` writes the later steps too." if len(footprint.steps) > _MAX_STEPS else ""
    )
    yield folded("By step", table(headings, rows), note(more))


def _frames(signs: str) -> str:
    spans, first = [], 1
    for sign, same in itertools.groupby(signs):
        last = first + len(list(same)) - 1
        span = f"{first} to {last}" if last > first else str(first)
        if sign == POSITIVE:
            spans.append(f"from {first}" if last == len(signs) else span)
        elif sign == NEGATIVE:
            spans.append(f"{span} (negative)")
        first = last + 1
    return ", ".join(spans[:_MAX_SPANS]) + (", …" if len(spans) > _MAX_SPANS else "")
