"""A backend's own Prometheus metrics: where they are, and which series are recorded."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Spec, Text, check_unique, matching

Combine = Literal["sum", "mean", "max"]

_MetricName = Annotated[
    str,
    matching(r"^[A-Za-z_:][A-Za-z0-9_:]*$", "be a metric's name; labels go under labels", max_length=253),
]
_SHARE = re.compile(r"_(ratio|perc|percent|percentage|fraction|utilization|usage|hit_rate)$")


class Series(Spec):
    name: _MetricName
    """A gauge, a counter, a histogram or a summary, such as vllm:request_queue_time_seconds."""
    labels: dict[Text, Text] | None = Field(default=None, max_length=16)
    """Takes only the series that have these labels."""
    combine: Combine | None = None
    """How a gauge's series, and a pool's instances, become one number. The default is sum, or mean for a
    name that ends like a share, in _ratio, _perc, _percent, _percentage, _fraction, _utilization, _usage
    or _hit_rate."""

    @property
    def selector(self) -> str:
        """As in PromQL. It names the series in results."""
        labels = sorted((self.labels or {}).items())
        pairs = ",".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels)
        return f"{self.name}{{{pairs}}}" if pairs else self.name

    @property
    def effective_combine(self) -> Combine:
        return self.combine or ("mean" if _SHARE.search(self.name) else "sum")


class Metrics(Spec):
    path: Annotated[str, matching(r"^/[!-~]*$", "start with / and have no spaces", max_length=4096)] = (
        "/metrics"
    )
    """Where the backend serves them."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """The default is the port that users reach, with the protocol's TLS and headers. Any other is read over
    plain HTTP, without them. A command can take a free one instead, as $(METRICS_PORT)."""
    series: list[Series] | None = Field(default=None, max_length=32)
    """What to record besides the queue and cache gauges of vLLM, llama.cpp and Triton."""

    @model_validator(mode="after")
    def _series_are_distinct(self) -> Self:
        check_unique((series.selector for series in self.series or ()), "series")
        return self
