"""What iperf3 prints, as text, with --json or with --json-stream, and iperf 2's text."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cloudletbench.links.throughput import Span, bits_per_second
from cloudletbench.resources.base import format_path
from cloudletbench.resources.link_conditions import Way
from cloudletbench.text.files import FileError, numbered_lines

_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_INTERVAL = (
    r"\[ *(?P<stream>[0-9]+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])?"
    rf"\s+(?P<start>{_NUMBER}) ?- *(?P<end>{_NUMBER})\s+sec"
)
_ROW = re.compile(
    rf"{_INTERVAL}\s+{_NUMBER}\s[KMGT]?Bytes"
    rf"\s+(?P<rate>{_NUMBER})\s(?P<unit>[KMG]?(?:bits|Bytes)/sec)(?P<rest>.*)"
)
_BEGUN_ROW = re.compile(rf"{_INTERVAL}.*Bytes")
_NO_INTERVAL = re.compile(r"omitted|sender|receiver")
_UDP = re.compile(r"Total Datagrams|UDP buffer size")
_OFFERED = "a UDP sender reports what it sent, not what the link carried; use the receiver's output"
_SEVERAL = "a second test begins; keep one test in the file"
_DOWNLINK_ROLES = ("RX-C", "TX-S")


class _Interval(NamedTuple):
    line: int | None
    start: float
    end: float
    rate: float


def is_iperf(text: str) -> bool:
    return _is_json(text) or _ROW.search(text) is not None


def iperf_spans(text: str, name: str, way: Way) -> list[Span]:
    """`way` matters only after --bidir, where the uplink is what the client sends."""
    intervals = list(_in_json(text, name, way)) if _is_json(text) else _in_text(text, name, way)
    if not intervals:
        raise FileError(name, None, "it has no intervals of iperf's; run iperf with -i 1")
    for earlier, later in pairwise(intervals):
        if later.start < earlier.start or (later.start == earlier.start < earlier.end):
            raise FileError(name, later.line, _SEVERAL)
    ends = [*(interval.start for interval in intervals[1:]), intervals[-1].end]
    return [Span(end - interval.start, interval.rate) for interval, end in zip(intervals, ends, strict=True)]


def _in_text(text: str, name: str, way: Way) -> list[_Interval]:
    own_output = text.partition("Server output:")[0]
    is_udp = _UDP.search(own_output)
    sums: list[_Interval] = []
    streams: list[_Interval] = []
    for line, written in numbered_lines(own_output):
        if (row := _ROW.search(written)) is None:
            if _BEGUN_ROW.search(written) and written.endswith("\n"):
                raise FileError(name, line, "this interval's rate cannot be read")
            continue
        is_other_way = row["role"] and (row["role"] in _DOWNLINK_ROLES) != (way == "downlink")
        if not (is_other_way or _NO_INTERVAL.search(row["rest"])):
            if is_udp and " ms" not in row["rest"]:  # Only a receiver knows the jitter.
                raise FileError(name, line, _OFFERED)
            rate = float(row["rate"]) * (bits_per_second(row["unit"]) or 0)
            interval = _Interval(line, float(row["start"]), float(row["end"]), rate)
            (sums if row["stream"] == "SUM" else streams).append(interval)
    intervals = sums or streams
    # iperf 2 does not mark its summary.
    is_summed_up = (
        len(intervals) > 1 and intervals[-1].start == 0 and intervals[-1].end >= intervals[-2].start
    )
    return intervals[:-1] if is_summed_up else intervals


class _Sum(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    start: float = Field(ge=0, lt=1e12)
    end: float = Field(ge=0, lt=1e12)
    bits_per_second: float = Field(ge=0)
    omitted: bool = False
    packets: int | None = None
    """Like the next, only for UDP."""
    lost_packets: int | None = None
    """Only a receiver knows."""


class _Sums(BaseModel):
    model_config = ConfigDict(defer_build=True)

    sum: _Sum
    sum_bidir_reverse: _Sum | None = None


def _is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def _in_json(text: str, name: str, way: Way) -> Iterator[_Interval]:
    for document in _documents(text, name):
        fields = document if isinstance(document, dict) else {}
        written = fields.get("intervals")
        if "event" in fields:
            written = [fields.get("data")] if fields["event"] == "interval" else []
        if not isinstance(written, list):
            raise FileError(name, None, "of JSON, only iperf3's is read, and this has no intervals")
        for each in written:
            try:
                sums = _Sums.model_validate(each)
            except ValidationError as invalid:
                first = invalid.errors()[0]
                reason = f"in an interval, {format_path(first['loc'])}: {first['msg']}"
                raise FileError(name, None, reason) from None
            own = (way == "downlink" and sums.sum_bidir_reverse) or sums.sum
            if own.packets is not None and own.lost_packets is None:
                raise FileError(name, None, _OFFERED)
            if not own.omitted:
                yield _Interval(None, own.start, own.end, own.bits_per_second)


def _documents(text: str, name: str) -> Iterator[Any]:
    decoder, filled, place = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := filled.search(text, place):
        try:
            document, place = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            reason = f"it is not valid JSON: {str(error).partition(':')[0]}"
            raise FileError(name, getattr(error, "lineno", None), reason) from None
        yield document
