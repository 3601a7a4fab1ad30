"""Carries out one attempt on this machine as the device."""

import math
import time

from cloudletbench.plan.commands import VISION_MODULE, adapt_arguments
from cloudletbench.plan.device_deadline import device_overdue
from cloudletbench.plan.secrets import redacted_settings
from cloudletbench.results.attempt import DEVICE_SHARD, Start
from cloudletbench.results.device import DeviceProgress
from cloudletbench_cli.local.attempt import Attempt, Ended
from cloudletbench_cli.local.backends import cores_of
from cloudletbench_cli.local.processes import python_module
from cloudletbench_cli.local.vision import local_inputs


class DeviceAttempt(Attempt):
    _CRASHED = "DeviceCrashed"
    _HUNG = "DeviceHung"
    _SHARDS = "the device"

    def _start_shards(self, indexes: list[int]) -> None:
        bench, run = self._bench, self._run
        (pool,) = run.point.backend.resolved_pools()
        arguments = adapt_arguments(run, local_inputs(pool, results=self._files.root, trace=self._trace_path))
        bench.metrics.forget("device")
        arguments += bench.metrics.options_for("device-0", role="device", run=str(run.number), pool=pool.name)
        self._shards[DEVICE_SHARD] = bench.launcher.start(
            "device-0",
            python_module(VISION_MODULE, arguments),
            cwd=bench.study.folder,
            environment=redacted_settings(run),
            cores=cores_of(pool),
            cpu_limit=pool.resources.cpu_limit if pool.resources else None,
        )

    def _watch(self) -> None:
        self._files.put(self._paths.start, Start(at=self._files.time()).to_json())
        began = heard_at = time.monotonic()
        heard = None
        for _ in self._polls(lambda: self._shards[DEVICE_SHARD].has_ended, math.inf, "finish"):
            now = time.monotonic()
            if (stored := self._files.get(self._paths.progress(DEVICE_SHARD))) != heard:
                heard, heard_at = stored, now
            if overdue := device_overdue(running=now - began, silent=now - heard_at):
                raise Ended("disturbed", self._HUNG, overdue)
            if stored:
                self._bench.display.adapting(self._trace, now - began, DeviceProgress.from_json(stored))
