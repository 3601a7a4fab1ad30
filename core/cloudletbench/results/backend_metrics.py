"""What is recorded of a backend's own Prometheus metrics, and under which names."""

from typing import Literal, NamedTuple

from cloudletbench.records import Record
from cloudletbench.resources.backend_metrics import Combine, Metrics, Series

QUEUED, RUNNING, CACHE, PREEMPTIONS = "queuedRequests", "runningRequests", "cacheUsage", "preemptions"

Kind = Literal["gauge", "counter", "histogram"]
"""A Prometheus summary counts as a histogram, since both have a sum and a count."""


class Recorded(NamedTuple):
    """One number of each scrape, made of all the series that match any of `sources`."""

    combine: Combine
    sources: list[Series]


def recorded(metrics: Metrics) -> dict[str, Recorded]:
    """Those that are known by name, and then those that were asked for."""

    def known(combine: Combine, *names: str, tensorrt: Series | None = None) -> Recorded:
        return Recorded(combine, [*(Series(name=name) for name in names), *filter(None, [tensorrt])])

    def requests(kind: str) -> Series:
        return Series(name="nv_trt_llm_request_metrics", labels={"request_type": kind})

    return {
        # A request leaves Triton's own queue before it joins that of an engine inside Triton.
        QUEUED: known(
            "sum",
            "vllm:num_requests_waiting",
            "llamacpp:requests_deferred",
            "nv_inference_pending_request_count",
            tensorrt=requests("waiting"),
        ),
        RUNNING: known(
            "sum", "vllm:num_requests_running", "llamacpp:requests_processing", tensorrt=requests("active")
        ),
        # The fullest, since one engine's free blocks are of no use to another.
        CACHE: known(
            "max",
            "vllm:kv_cache_usage_perc",
            "vllm:gpu_cache_usage_perc",
            "llamacpp:kv_cache_usage_ratio",
            tensorrt=Series(
                name="nv_trt_llm_kv_cache_block_metrics", labels={"kv_cache_block_type": "fraction"}
            ),
        ),
        PREEMPTIONS: known("sum", "vllm:num_preemptions_total"),
    } | {series.selector: Recorded(series.effective_combine, [series]) for series in metrics.series or ()}


def measures(name: str, kind: Kind) -> list[str]:
    """Its rows in the table of readings. Those of counters hold the growth since the first scrape."""
    return {
        "gauge": [name],
        "counter": [f"{name} increase"],
        "histogram": [f"{name} sum", f"{name} count"],
    }[kind]


class Scrapes(Record):
    """How the scraping of one instance went."""

    instance: str
    answered: int
    failed: int
    error: str | None = None
    """Of the last that failed."""
    kinds: dict[str, Kind] = {}
    """Of what was found."""
