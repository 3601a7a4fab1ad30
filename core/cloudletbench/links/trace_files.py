"""Tells which kind of link trace a file is, and reads it."""

from functools import cached_property
from pathlib import PurePath

from cloudletbench.errors import InputError
from cloudletbench.links.iperf import iperf_spans, is_iperf
from cloudletbench.links.log_columns import names_a_rate, open_log
from cloudletbench.links.log_rows import SET_UNIT, TIME_SETTINGS, log_spans, refuse_settings
from cloudletbench.links.mahimahi import DeliveryTrace
from cloudletbench.links.throughput import Span, ThroughputLog, unit_in
from cloudletbench.resources.link_conditions import MAX_RATE, MIN_RATE, WAYS, Trace, TraceSource
from cloudletbench.text.files import FileError, decode
from cloudletbench.units import format_rate

MAHIMAHI_UNIT = "ms"

_FEW_VALUES = 100
"""No measured log rises through more values than this without once falling."""
_IMPLAUSIBLY_SLOW = 100e3


class TraceFile:
    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name

    def read(self, source: TraceSource) -> Trace:
        """Raises InputError."""
        name, mahimahi = self._name, self._mahimahi
        is_log = any((source.unit, source.column, source.interval, source.time_unit, source.stamped_at))
        if source.unit == MAHIMAHI_UNIT or (isinstance(mahimahi, DeliveryTrace) and not is_log):
            refuse_settings(name, source, "column", "interval", *TIME_SETTINGS)
            if isinstance(mahimahi, InputError):
                raise mahimahi
            return mahimahi
        rises = isinstance(mahimahi, DeliveryTrace) and mahimahi.distinct_times > _FEW_VALUES
        if rises and not source.interval:
            raise InputError(
                f"{name}: its numbers never fall, like a Mahimahi trace's times; give only its path or, if "
                "they are rates, set trace.interval as well"
            )
        log = ThroughputLog(self._spans(source, is_log=is_log))
        if log.mean_rate == 0:
            raise FileError(name, None, f"its rate for the {source.way} is never above zero")
        if not MIN_RATE <= log.mean_rate <= MAX_RATE:
            raise InputError(
                f"{name}: its mean rate for the {source.way} is {log.mean_rate:.3g} bits a second, and must "
                f"be from {format_rate(MIN_RATE)} to {format_rate(MAX_RATE)}; check the unit"
            )
        return log

    def check(self, source: TraceSource) -> None:
        """Also refuses a list that could be of either kind. What was played before is only read."""
        trace = self.read(source)
        if isinstance(trace, DeliveryTrace) and source.unit is None and self._may_be_rates(trace):
            raise InputError(
                f"{self._name}: its numbers could be rates or a Mahimahi trace's milliseconds; for rates "
                f"{SET_UNIT}, and otherwise set it to {MAHIMAHI_UNIT}"
            )

    @cached_property
    def _mahimahi(self) -> DeliveryTrace | InputError:
        try:
            return DeliveryTrace(self._content, self._name)
        except InputError as error:
            return error

    @cached_property
    def _text(self) -> str:
        return decode(self._content, self._name)

    def _spans(self, source: TraceSource, *, is_log: bool) -> list[Span]:
        if is_iperf(self._text):
            refuse_settings(self._name, source, "unit", "interval", *TIME_SETTINGS)
            if (way := next((way for way in WAYS if way == (source.column or source.way)), None)) is None:
                raise FileError(self._name, None, "for iperf's output, trace.column is uplink or downlink")
            return iperf_spans(self._text, self._name, way)
        log = open_log(self._text, self._name, source)
        if is_log or unit_in(self._text[:4096]) or log.names or log.table.columns != ["rate"]:
            return log_spans(log, self._name, source)
        raise InputError(f"{self._mahimahi}. If the numbers are rates, the file omits their unit: {SET_UNIT}")

    def _may_be_rates(self, trace: DeliveryTrace) -> bool:
        values = trace.distinct_times
        if values > _FEW_VALUES:
            return False
        title = self._text.lstrip().partition("\n")[0][:200]
        # One with a number, such as "# 12 Mbit/s", describes the whole trace.
        if names_a_rate(title) and not any(map(str.isdigit, title)):
            return True
        # A chance in every millisecond is how constant rates are written for Mahimahi.
        return values < trace.milliseconds and (
            trace.chances >= 3 * values
            or (trace.chances > 1 and trace.mean_rate < _IMPLAUSIBLY_SLOW)
            or PurePath(self._name).suffix.lower() in (".csv", ".tsv")
        )
