"""Builds results folders whose right answers are known."""

import numpy as np

from cloudletbench.plan.placement import place
from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout, samples
from cloudletbench.results.accuracy import Reference
from cloudletbench.results.attempt import Assignment, AttemptManifest, Provenance, RunningInstance
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.observed import pod_selectors
from cloudletbench.results.runs import Conclusion, Verdict
from cloudletbench.results.samples import (
    FRAMES,
    TASKS,
    Feedback,
    FrameOutcome,
    TaskOutcome,
    readings_to_parquet,
)
from cloudletbench.results.shard import BackendClock, ClockReading, ShardReport
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.summary.summarise import summarise
from tests.plan.setups import make_setup

FPS, STEP_FRAMES, STEPS = 10, 10, 3
TASK_SECONDS = STEP_FRAMES * STEPS / FPS
TRACE = TraceInfo(
    digest="sha256:" + "0" * 64, steps=STEPS, frames=STEP_FRAMES * STEPS, fps=FPS, size_bytes=900_000
)
OFFSET = 1.7e9
"""How far the backends' clocks are ahead."""


def play(user, *, start=0.0, tasks=10, rtt=0.04, steps=STEPS, step_frames=STEP_FRAMES):
    """A user's frames and tasks. A step's last frame is rich. The round trip splits as 2 : 7 : 1."""
    index = np.arange(tasks * steps * step_frames)
    frames = FRAMES.blank(len(index))
    frames["user"] = user
    frames["score"] = frames["backendCpu"] = np.nan
    frames["task"] = index // (steps * step_frames) + 1
    frames["step"] = frames["clip"] = index // step_frames % steps + 1
    frames["traceFrame"] = index % step_frames + 1
    frames["captured"] = frames["planned"] = start + index / FPS
    frames["sent"] = frames["planned"] + 0.0002
    frames["requestBytes"], frames["replyBytes"] = 30_000, 100
    frames["feedback"] = np.where(frames["traceFrame"] == step_frames, Feedback.POSITIVE, Feedback.NONE)
    set_rtt(frames, slice(None), rtt)
    rows = np.zeros(tasks, TASKS.row)
    rows["user"], rows["task"], rows["stepsCompleted"] = user, np.arange(tasks) + 1, steps
    rows["started"] = start + np.arange(tasks) * steps * step_frames / FPS
    rows["ended"] = rows["started"] + steps * step_frames / FPS
    rows["outcome"] = TaskOutcome.FINISHED
    return frames, rows


def set_rtt(frames, chosen, rtt):
    sent = frames["sent"][chosen]
    frames["answered"][chosen] = sent + rtt
    frames["backendReceived"][chosen] = OFFSET + sent + 0.2 * rtt
    frames["backendSent"][chosen] = OFFSET + sent + 0.9 * rtt


def lose(frames, chosen, outcome=FrameOutcome.TIMEOUT):
    frames["outcome"][chosen], frames["feedback"][chosen] = outcome, Feedback.NONE
    for column in ("answered", "backendReceived", "backendSent"):
        frames[column][chosen] = np.nan
    if outcome == FrameOutcome.SKIPPED:
        frames["sent"][chosen] = frames["planned"][chosen] = np.nan


def put_shard(files, assignment, shard, users, *, chunk_rows, texts=None, **changes):
    """Plays a shard's part. `texts` gives a frame's answer and truth. `changes` are to its report."""
    paths = assignment.paths
    frames = np.concatenate([np.zeros(0, FRAMES.row), *(user[0] for user in users)])
    frames = frames[np.argsort(frames["captured"], kind="stable")]
    tasks = np.concatenate([np.zeros(0, TASKS.row), *(user[1] for user in users)])
    for chunk, first in enumerate(range(0, len(frames), chunk_rows)):
        rows = frames[first : first + chunk_rows]
        columns = texts and dict(
            zip(("answer", "truth"), np.array([*map(texts, rows)], object).T, strict=True)
        )
        files.put(paths.frames(shard, chunk), FRAMES.to_parquet(rows, texts=columns))
    if len(tasks):
        files.put(paths.tasks(shard, 0), TASKS.to_parquet(tasks))
    steps = np.concatenate([np.zeros(0, samples.STEPS.row), *(rows for user in users for rows in user[2:])])
    if len(steps):
        files.put(paths.steps(shard, 0), samples.STEPS.to_parquet(steps))
    seconds = float(tasks["ended"].max(initial=0))
    before, after = (ClockReading(at=at, offset=OFFSET, error=0.0001) for at in (-1, seconds + 1))
    report = {
        "shard": shard,
        "node": f"client-{shard}",
        "outcome": "completed",
        "frame_rows": len(frames),
        "task_rows": len(tasks),
        "step_rows": len(steps),
        "seconds": seconds,
        "start_lateness": 0.001,
        "start_error": 0.001,
        "cpu_seconds": 0.02 * seconds,
        "congestion_control": "cubic",
        "clocks": [BackendClock(instance=i.name, before=before, after=after) for i in assignment.instances],
    }
    files.put(paths.shard_report(shard), ShardReport(**report | changes).to_json())


class _Folder(ResultsFolder):
    """Spares the wait for the disk after each file."""

    def put(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content)


class Results:
    """Plays the runner's part."""

    def __init__(self, folder, *, population=None, trace=TRACE, shaping="model", **experiment):
        self.folder, self.trace, self.shaping = folder, trace, shaping
        self.setup = make_setup(population=population, **experiment)
        self.files = _Folder(folder)
        self.verdicts = []
        self.files.put(layout.MANIFESTS, self.setup.to_yaml())
        self._put_provenance(None)

    @property
    def next(self):
        return next_run(self.setup, self.verdicts)

    def add_run(
        self,
        users=None,
        *,
        report=None,
        readings=(),
        chunk_rows=200,
        judge=True,
        texts=None,
        running=(),
        **manifest,
    ):
        """`users` has each one's frames, tasks and perhaps steps.

        `report` changes the shards' reports: a dict or one each. `running` adds to each instance."""
        run = self.next
        placement = place(run.point, users_per_shard=self.setup.spec.emulator.users_per_shard)
        if users is None:
            users = [play(seat.user) for seat in placement.seats]
        instances = [
            RunningInstance(**dict(instance), url="ws://127.0.0.1:1", node="edge", cores=4, **dict(running))
            if instance.pool not in pod_selectors(run.point.backend)
            else RunningInstance(**dict(instance), url="ws://127.0.0.1:1")
            for instance in placement.instances
        ]
        assignment = Assignment(
            experiment="test",
            run=run,
            objective=self.setup.spec.effective_objective,
            accuracy=self.setup.spec.accuracy,
            shaping=self.shaping,
            trace=self.trace,
            traces={"turtle": self.trace} if run.point.is_mixed else {},
            instances=instances,
            shards=placement.shards,
            seats=placement.seats,
        )
        paths = assignment.paths
        self.files.put(paths.assignment, assignment.to_json())
        for shard in placement.shards:
            own = [users[s.user] for s in placement.seats if s.shard == shard.index and s.user < len(users)]
            changes = report[shard.index] if isinstance(report, list) else report or {}
            put_shard(self.files, assignment, shard.index, own, chunk_rows=chunk_rows, texts=texts, **changes)
        if readings:
            self.files.put(paths.resources(0), readings_to_parquet(readings))
        self.files.put(
            paths.manifest, AttemptManifest(run=run, **{"outcome": "completed", **manifest}).to_json()
        )
        self.paths = paths
        if judge:
            self.verdicts.append(judge_attempt(self.folder, paths))
        else:
            self.verdicts.append(
                Verdict(run=run.number, attempt=1, point=run.point.index, outcome="completed")
            )
        return self

    def add_reference(self, answers, repeats):
        run = self.next
        paths = layout.AttemptPaths(run.number, run.attempt)
        self.files.put(paths.reference, Reference(answers=[answers], repeats=repeats).to_json())
        self.files.put(paths.manifest, AttemptManifest(run=run, outcome="completed").to_json())
        self.verdicts.append(judge_attempt(self.folder, paths))
        return self

    def finish(self):
        self.summary()
        return write_outputs(self.folder)

    def summary(self):
        """Like `finish`, without the cost of drawing the report."""
        self._put_provenance(ending if isinstance(ending := self.next, Conclusion) else None)
        return summarise(self.folder).summary

    def point(self):
        (point,) = self.summary().points
        return point

    def _put_provenance(self, ending):
        provenance = Provenance(
            experiment="test",
            runner="local",
            started_at="2026-01-01T00:00:00Z",
            ending=ending,
            seed=1,
            shaping=self.shaping,
            shaping_reason="asked for",
            versions={},
            traces={"turtle": self.trace},
        )
        self.files.put(layout.PROVENANCE, provenance.to_json())
