"""The device's part in an attempt. It keeps an emulator shard's protocol, from assignment to report."""

import argparse
import contextlib
import logging
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry

from cloudletbench.cpu import node_name
from cloudletbench.errors import CloudletbenchError
from cloudletbench.exposition import expose_metrics
from cloudletbench.plan.secrets import read_assignment
from cloudletbench.resources.vision import Vision
from cloudletbench.results.attempt import DEVICE_SHARD, Start
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import Ready, ShardReport
from cloudletbench.store.client import open_results
from cloudletbench.store.protocol import StoreRefusal, StoreUnavailable
from cloudletbench_vision.inputs import add_input_options, open_model_cache, open_scenario, set_up_process
from cloudletbench_vision.on_device.metrics import Scrapes
from cloudletbench_vision.on_device.restart import RestartState, Trained
from cloudletbench_vision.scenario import Scenario

if TYPE_CHECKING:
    from cloudletbench_vision.models.checkpoints import Cache

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class _Stopped(BaseException):
    """No Exception, so that a method's own handlers let it through."""


class _Restarted(Exception):
    pass


@dataclass
class DeviceShard:
    files: ResultFiles
    paths: AttemptPaths
    set_up: Callable[[], None]
    load_scenario: Callable[[], Scenario]
    cache: "Cache"
    registry: CollectorRegistry
    _report: dict[str, Any] = field(default_factory=dict)

    def run(self, earlier: RestartState | None) -> ShardReport | RestartState:
        path = self.paths.shard_report(DEVICE_SHARD)
        if stored := self.files.get(path):
            return ShardReport.from_json(stored)
        self._report = {"shard": DEVICE_SHARD, "node": node_name(), "outcome": "completed"}
        try:
            with _stopped_by_signals():
                if restart_state := self._run_attempt(earlier):
                    return restart_state
        except (Exception, SystemExit, _Stopped) as error:
            self._report["outcome"], self._report["reason"], self._report["message"] = _outcome_of(error)
        report = ShardReport.model_validate(self._report)
        self.files.put(path, report.to_json())
        return report

    def _run_attempt(self, earlier: RestartState | None) -> RestartState | None:
        self.set_up()
        # Here, so that a broken installation of torch is reported like any other failure.
        from cloudletbench_vision.evaluation import evaluate
        from cloudletbench_vision.models.devices import choose_device
        from cloudletbench_vision.monitors.hardware import describe_device, monitor_of
        from cloudletbench_vision.on_device.recorder import Recorder

        if earlier is None and self.files.get(self.paths.ready(DEVICE_SHARD)):
            raise _Restarted("the device's process was restarted during the attempt")
        assignment = read_assignment(self._wait_for(self.paths.assignment))
        vision = assignment.run.point.backend.vision or Vision()
        device = choose_device(vision.device)
        scenario = self.load_scenario()
        monitor = monitor_of(device)
        self.files.put(self.paths.ready(DEVICE_SHARD), Ready(node=node_name()).to_json())
        # There is nobody to start together with, so the start time only says that the runner is watching.
        Start.from_json(self._wait_for(self.paths.start))

        described = describe_device(device, monitor.sources)
        recorder = Recorder(self.files, assignment, described, monitor, self.registry, earlier)
        wall, awake, cpu = time.time(), time.monotonic(), time.process_time()
        try:
            with recorder.recording():
                evaluate(scenario, vision, assignment.run.seed, recorder, cache=self.cache)
        except Trained:
            return recorder.restart_state()
        finally:
            seconds = time.monotonic() - awake
            self._report |= {"seconds": seconds, "cpu_seconds": time.process_time() - cpu}
            self._report["slept_seconds"] = max(0.0, time.time() - wall - seconds)
        return None

    def _wait_for(self, path: str) -> bytes:
        while (stored := self.files.get(path)) is None:
            time.sleep(_POLL_SECONDS)
        return stored


def _outcome_of(error: BaseException) -> tuple[str, str, str]:
    """With its reason and message. A mistake in a model or a method would recur, so it is not retried."""
    message = str(error)
    if isinstance(error, _Stopped):
        return "interrupted", "Interrupted", "the device's process was stopped"
    if isinstance(error, _Restarted):
        return "disturbed", "DeviceRestarted", message
    if isinstance(error, StoreUnavailable):
        return "disturbed", "StoreUnavailable", message
    if isinstance(error, StoreRefusal) and error.reason == "StoreFull":
        return "disturbed", "StoreFull", message
    if _lacks_memory(error):
        return "failed", "OutOfMemory", f"the device ran out of memory: {message[:1000]}"
    if not isinstance(error, CloudletbenchError):
        log.error("the evaluation crashed", exc_info=error)
        message = f"{type(error).__name__}: {message[:1000]} (the device's log has the traceback)"
    return "failed", "DeviceFailed", message


def _lacks_memory(error: BaseException | None) -> bool:
    if error is None:
        return False
    is_own = "MemoryError" in type(error).__name__ or "can't allocate memory" in str(error)
    return is_own or _lacks_memory(error.__context__)


@contextlib.contextmanager
def _stopped_by_signals() -> Iterator[None]:
    numbers = (signal.SIGTERM, signal.SIGINT)

    def stop(*_: object) -> None:
        for number in numbers:  # A second signal must not cut the storing short.
            signal.signal(number, signal.SIG_IGN)
        raise _Stopped

    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


add_options = add_input_options


def main(options: argparse.Namespace) -> None:
    registry, scrapes = expose_metrics(options), Scrapes()
    registry.register(scrapes)
    with tempfile.TemporaryDirectory() as scratch:
        shard = DeviceShard(
            open_results(options.results, options.token_file),
            AttemptPaths(options.run, options.attempt),
            set_up=lambda: set_up_process(options),
            load_scenario=lambda: open_scenario(options, Path(scratch)),
            cache=open_model_cache(options),
            registry=registry,
        )
        report = shard.run(RestartState.received())
    if isinstance(report, RestartState):
        report.restart()
    if report.outcome != "completed":
        sys.exit(f"{report.reason}: {report.message}")
    scrapes.wait_for_another()
