"""The table of the backends' own Prometheus metrics. Without `backend.metrics` it has no rows."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.figures import BackendMetrics, Level, PoolFigures, SeriesFigures
from cloudletbench_analysis.report.cells import Row, Table, detailed, missing, point_name
from cloudletbench_analysis.sources.entries import Entry, list_parts, with_users

_MAX_POOLS = 30
_OVER_SERIES = {"sum": "summed", "mean": "averaged", "max": "the largest"}


def table(entries: Sequence[Entry]) -> Table:
    scraped = [entry for entry in with_users(entries) if any(p.backend_metrics for p in entry.point.pools)]
    pools, omitted = list_parts(scraped, "pools", _MAX_POOLS)
    rows = [
        [point_name(entry), pool.name, *cells]
        for entry, pool in pools
        if isinstance(pool, PoolFigures) and pool.backend_metrics
        for cells in _rows(pool.backend_metrics, pool.unavailable)
    ]
    return Table(["Point", "Pool", "Metric", "#Mean", "#Peak", "#A second"], rows, omitted)


def _rows(metrics: BackendMetrics, unavailable: dict[str, str]) -> Iterator[Row]:
    def absent(title: str, field: str) -> Row:
        reason = unavailable[f"backendMetrics.{field}"]
        return [detailed(title, reason), missing(reason), "", ""]

    def level(title: str, field: str, value: Level | None, factor: int = 1) -> Row:
        if value is None:
            return absent(title, field)
        return [title, _number(value.mean * factor), _number(value.max * factor), ""]

    yield level("Requests queued", "queuedRequests", metrics.queued_requests)
    yield level("Requests running", "runningRequests", metrics.running_requests)
    yield level("KV cache in use (%)", "cacheUsage", metrics.cache_usage, 100)
    if metrics.preemptions_per_second is not None:
        yield ["Preemptions", "", "", _number(metrics.preemptions_per_second)]
    for name, series in metrics.series.items():
        yield _series_row(name, series) if series else absent(name, f"series.{name}")


def _series_row(name: str, series: SeriesFigures) -> Row:
    kind = f"{series.kind}, {_OVER_SERIES[series.combine]}" if series.combine else series.kind
    return [detailed(name, kind), *map(_number, (series.mean, series.max, series.per_second))]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
