"""A point on the device as rows of flat tables. Columns are named by their path in summary.json."""

from collections.abc import Iterator
from typing import Any

from cloudletbench.results.adaptation import AdaptationFigures
from cloudletbench.results.summary import PointSummary

Row = dict[str, Any]


def flat_figures(figures: AdaptationFigures) -> Row:
    """Each with its interval, as `.low` and `.high`."""
    row: Row = {}
    for field, value in _leaves("", figures.model_dump(include={"metrics", "adaptation", "use", "model"})):
        low, high = figures.intervals.get(field, (None, None))
        row |= {field: value, f"{field}.low": low, f"{field}.high": high}
    return row


def _leaves(prefix: str, dumped: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in dumped.items():
        if isinstance(value, dict):
            yield from _leaves(f"{prefix}{name}.", value)
        elif value is not None or name != "uncompressed":
            yield prefix + name, value


def domain_rows(point: PointSummary) -> Iterator[Row]:
    for domain in point.domains:
        lead = {"domain": domain.index, "domainName": domain.name, "testSamples": domain.test_samples}
        applied = domain.corruption
        yield lead | flat_figures(domain) | {"corruptionDefinition": applied and applied.definition}


def difference_rows(point: PointSummary) -> Iterator[Row]:
    for contrast in point.device.contrasts if point.device else ():
        lead = contrast.model_dump(exclude={"differences"}) | {"varies": " ".join(contrast.varies)}
        for difference in contrast.differences:
            low, high = difference.interval or (None, None)
            yield lead | difference.model_dump(exclude={"interval"}) | {"low": low, "high": high}
