"""A backend's page of Prometheus metrics, reduced to the few numbers that are recorded."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from cloudletbench.results.backend_metrics import Kind, Recorded, measures

_COMBINE: dict[str, Callable[[list[float]], float]] = {"sum": math.fsum, "mean": statistics.fmean, "max": max}
_TYPE = re.compile(r"#\s*TYPE\s+(\S+)\s+(\w+)")
_Identity = tuple[str, str, frozenset[tuple[str, str]]]


class PageReader:
    """Of one instance, since it follows that one's counters from page to page."""

    def __init__(self, wanted: Mapping[str, Recorded]) -> None:
        self._wanted = wanted
        names = {source.name for each in wanted.values() for source in each.sources}
        stems = "|".join(sorted({re.sub("_(total|sum|count)$", "", name) for name in names}))
        # The parser would hold the GIL for tens of milliseconds over all the buckets on vLLM's page.
        self._lines = re.compile(
            rf"\n[ \t]*((?:#[ \t]*TYPE[ \t]+)?(?:{stems})(?:_total|_sum|_count)?[ \t{{][^\r\n]*)".encode()
        )
        self._last: dict[_Identity, float] = {}
        self._growth: defaultdict[str, float] = defaultdict(float)
        self._is_first = True
        self.kinds: dict[str, Kind] = {}
        """Of all that any page has had."""

    def read(self, page: bytes) -> dict[str, float]:
        """By measure. Raises ValueError for a wanted line that is malformed."""
        found = self._lines.findall(b"\n" + page.removeprefix(b"\xef\xbb\xbf"))
        lines = [line.decode(errors="replace") for line in found]
        types = {match[1]: match[2] for line in lines if (match := _TYPE.match(line))}
        # Without their types, under which the parser would rename a counter.
        text = "\n".join(line for line in lines if not line.startswith("#"))
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        values = {}
        for name, wanted in self._wanted.items():
            for measure, matched in self._matches(name, wanted, samples, types).items():
                if self.kinds[name] == "gauge":
                    values[measure] = _COMBINE[wanted.combine]([sample.value for sample in matched])
                else:
                    values[measure] = self._grown(measure, matched)
        self._is_first = False
        return values

    def _matches(
        self, name: str, wanted: Recorded, samples: list[Sample], types: Mapping[str, str]
    ) -> dict[str, list[Sample]]:
        matched = defaultdict(list)
        for source in wanted.sources:
            kind, spellings = _kind_of(source.name, types)
            for measure, names in zip(measures(name, kind), spellings, strict=True):
                for sample in _finite(samples, names):
                    if (source.labels or {}).items() <= sample.labels.items():
                        matched[measure].append(sample)
                        self.kinds[name] = kind
        return matched

    def _grown(self, measure: str, samples: list[Sample]) -> float:
        """Series by series, since in their sum one's growth would hide another's restart."""
        for sample in samples:
            identity = measure, sample.name, frozenset(sample.labels.items())
            # A series that appears later has started from zero.
            last = self._last.get(identity, sample.value if self._is_first else 0.0)
            self._growth[measure] += sample.value - last if sample.value >= last else sample.value
            self._last[identity] = sample.value
        return self._growth[measure]


def _kind_of(name: str, types: Mapping[str, str]) -> tuple[Kind, list[tuple[str, ...]]]:
    """With the names that the samples of each of its measures may have."""
    if types.get(name) in ("histogram", "summary"):
        return "histogram", [(f"{name}_sum",), (f"{name}_count",)]
    declared = types.get(name) or types.get(f"{name}_total")
    is_part = types.get(re.sub("_(sum|count)$", "", name)) in ("histogram", "summary")
    if declared == "counter" or is_part or (declared != "gauge" and name.endswith("_total")):
        return "counter", [(name, f"{name}_total")]
    return "gauge", [(name,)]


def _finite(samples: list[Sample], names: tuple[str, ...]) -> Iterator[Sample]:
    return (sample for sample in samples if sample.name in names and math.isfinite(sample.value))
