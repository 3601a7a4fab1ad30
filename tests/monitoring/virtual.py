"""Watches a site that is played in virtual time, as its shards' metrics would."""

import math
from types import SimpleNamespace
from unittest import mock

import numpy as np

from benchmarks._verdicts import site as sites
from cloudletbench.plan.placement import place
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.attempt import Assignment, RunningInstance
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.timers import VirtualTimers
from tests.analysis.folders import TRACE
from tests.plan.setups import make_setup

_TABLES = ("frames", "tasks", "steps")


def assignment_of(population, **experiment):
    setup = make_setup(population=population, **experiment)
    run = next_run(setup, [])
    placement = place(run.point, users_per_shard=100)
    instances = [
        RunningInstance(**dict(i), url="ws://127.0.0.1:1", node="edge", cores=2) for i in placement.instances
    ]
    return Assignment(
        experiment="e", run=run, objective=setup.spec.effective_objective, shaping="model", trace=TRACE,
        accuracy=setup.spec.accuracy, instances=instances, shards=placement.shards, seats=placement.seats,
    )  # fmt: skip


def watch(site, folder):
    """Its summary and its batches, which are taken twice a second."""
    timers, batches = VirtualTimers(), []

    class Watched(Recorder):
        def __init__(self):
            super().__init__()
            timers.call_at(0.5, self._take_batch)

        def _take_batch(self, at):
            batches.append(batch := super().take(0.0, at))
            if batch.running or batch.waiting_since or at < site.duration:
                timers.call_at(at + 0.5, self._take_batch)

        def take(self, zero):
            batches.append(last := super().take(zero, timers.now()))
            rows = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in _TABLES}
            for batch in () if site.is_marked else batches:
                batch.steps["finished"] = batch.steps["keyFrame"] = batch.steps["framesEarly"] = math.nan
            return last._replace(**rows)

    with mock.patch.multiple(sites, Recorder=Watched, VirtualTimers=lambda: timers):
        summary, _ = site.judge(folder)
    [stored] = folder.rglob("assignment.json")
    [point] = summary.points
    return SimpleNamespace(point=point, batches=batches, assignment=Assignment.from_json(stored.read_bytes()))


def series_at(watched, until=math.inf, shards=1):
    """The gauges that Prometheus would have then, with the users dealt out to that many shards."""
    series = {}
    for shard in range(shards):
        seats = watched.assignment.seats[shard::shards]
        metrics, users = ShardMetrics(watched.assignment, seats), {seat.user for seat in seats}
        for batch in watched.batches:
            if batch.time <= until:
                metrics.observe(_only(users, batch))
        for family in metrics.collect():
            for name, labels, value, *_ in family.samples if family.type == "gauge" else ():
                pairs = {**labels, "experiment": "e", "pod": f"emulator-{shard}"}.items()
                series[name + "{" + ",".join(f'{key}="{text}"' for key, text in pairs) + "}"] = value
    return series


def _only(users, batch):
    tables = {name: getattr(batch, name) for name in _TABLES}
    return batch._replace(
        **{name: rows[np.isin(rows["user"], list(users))] for name, rows in tables.items()},
        running=[user for user in batch.running if user in users],
        steps_completed={user: steps for user, steps in batch.steps_completed.items() if user in users},
        waiting_since={user: since for user, since in batch.waiting_since.items() if user in users},
    )
