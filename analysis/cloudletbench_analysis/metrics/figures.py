"""Turns the sums of declared metrics into the figures of summary.json, with their intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cloudletbench.results.criteria import samples_needed
from cloudletbench.results.figures import PERCENTILES, Cluster, Interval, Quotient, Spread
from cloudletbench.results.metric_kinds import PERCENT_UNITS, Counter, Metric, Rate, Ratio, Statistic
from cloudletbench.results.metrics import METRICS
from cloudletbench_analysis.metrics.aggregates import Aggregate, MetricSums
from cloudletbench_analysis.stats.distribution import Distribution, significant
from cloudletbench_analysis.stats.intervals import ROUNDING, ratio_variance, spread_intervals


@dataclass
class Published:
    """Some metrics of one scope. The last three are by path."""

    values: dict[str, Any] = field(default_factory=dict)
    """Nested, as in summary.json."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    too_few_samples: dict[str, int] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)

    def put(self, path: str, value: Any, reason: str) -> None:
        """`reason` is kept if the value is null. What lies within a null is left out."""
        *parents, key = path.split(".")
        section = self.values
        for parent in parents:
            if (section := section.setdefault(parent, {})) is None:
                return
        section[key] = value
        if value is None:
            self.unavailable[path] = reason


def publish(
    metrics: Iterable[Metric],
    sums: MetricSums,
    clusters: Sequence[Cluster] = (),
    confidence: float = 0.95,
    seconds: float = 0.0,
) -> Published:
    """`seconds` are those of the window."""
    metrics, published = [metric for metric in metrics if metric.scopes != "none"], Published()
    users = sums.user_kinds
    sections = {metric.path.partition(".")[0] for metric in metrics if metric.users in users}
    for metric in metrics:
        path, aggregate = metric.path, sums[metric.path]
        if metric.users not in users:
            section = path.partition(".")[0]
            published.put(path if section in sections else section, None, _why_nobody_has(metric, sums))
        elif reason := metric.unless and metric.unless(sums.count):
            published.put(path, None, reason)
        elif isinstance(metric, Rate):
            published.put(
                path, significant(aggregate.total / seconds) if seconds else None, "there was no window"
            )
        elif aggregate.count or not (isinstance(metric, Counter) and metric.empty == "absent"):
            published.put(path, value := _value(metric, aggregate), metric.missing)
            if value is not None and isinstance(metric, Statistic) and metric.has_interval:
                own = [each for cluster in clusters if (each := cluster.of(metric))]
                if aggregate.distribution:
                    _add_spread_intervals(published, path, aggregate.distribution, own, confidence)
                else:
                    published.intervals[path] = _ratio_interval(metric, value, own, confidence)
    return published


def _why_nobody_has(metric: Metric, sums: MetricSums) -> str:
    if metric.users == "scored":
        return "no frame had a truth to be scored against; see spec.accuracy"
    if metric.users == "stream":
        return "there are no stream users"
    if metric.users == "generation":
        return "the protocol has no replies in parts; see protocol.openai and protocol.http.stream"
    who = "users in conversations" if sums.has_conversations else "stream users"
    return f"{who} have no {'task' if metric.rows == 'tasks' else 'steps'}"


def _value(metric: Metric, aggregate: Aggregate) -> Any:
    if isinstance(metric, Counter) and (aggregate.count or metric.empty == "zero"):
        return (
            int(aggregate.total) if float(aggregate.total).is_integer() else _rounded(metric, aggregate.total)
        )
    if not aggregate.count:
        return None
    if aggregate.distribution:
        return dict(aggregate.distribution.figures)
    if isinstance(metric, Ratio):
        return _rounded(metric, aggregate.total / aggregate.per) if aggregate.per else None
    return _rounded(metric, aggregate.largest)


def _rounded(metric: Metric, value: float) -> float:
    return significant(value) if metric.unit in PERCENT_UNITS else round(value, metric.decimals) + 0.0


def _add_spread_intervals(
    published: Published, path: str, pooled: Distribution, clusters: Sequence[Any], confidence: float
) -> None:
    intervals = spread_intervals(pooled, list(map(Spread.model_validate, clusters)), confidence)
    published.intervals |= {f"{path}.{figure}": interval for figure, interval in intervals.items()}
    for figure, percentile in PERCENTILES.items():
        if pooled.count < (needed := samples_needed(percentile)):
            published.too_few_samples[f"{path}.{figure}"] = needed


def _ratio_interval(metric: Metric, value: float, clusters: Sequence[Any], confidence: float) -> Interval:
    """Open where the clusters all agree, since a tie can be luck and bounds nothing."""
    variance = ratio_variance([(own.total, own.per) for own in map(Quotient.model_validate, clusters)])
    if variance is None or variance.value <= (ROUNDING * max(1, abs(value))) ** 2:
        return None, None
    low, high = variance.around(value, confidence)
    if metric.unit in PERCENT_UNITS:
        low, high = max(low, 0), min(high, 1) if metric.unit == "share" else high
    return _rounded(metric, low), _rounded(metric, high)


def is_clustered(metric: Metric) -> bool:
    """Whether an interval, here or in `compare`, needs it for each run, or each block of a run's time."""
    is_estimated = isinstance(metric, Statistic) and (metric.has_interval or metric.gated_paths("p95"))
    return bool(is_estimated or metric.cluster_key)


def clustered_metrics() -> list[Metric]:
    return list(filter(is_clustered, METRICS.values()))


def cluster_of(run: int, block: int | None, metrics: Iterable[Metric], sums: MetricSums) -> Cluster:
    values: dict[str, Any] = {"run": run, "block": block}
    for metric in metrics:
        own = sums[metric.path]
        quotient = {"count": own.count, "total": own.total, "per": own.per} if own.count else None
        values[metric.cluster_key or metric.path] = (
            quotient if isinstance(metric, Ratio) else _value(metric, own)
        )
    return Cluster.model_validate(values)
