"""What each task took: time, frames, rewinds, mistakes and the device's modelled energy."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cloudletbench.results.figures import Tasks
from cloudletbench_analysis.summary.attempts import GAVE_UP, StoredAttempt
from cloudletbench_analysis.summary.distribution import Distribution, tidy
from cloudletbench_analysis.summary.sums import Columns, ScopeSum, TaskSum

_TASK = ["user", "task"]
_EFFORT = ["framesSent", "framesTimed", "networkMs"]
_NO_NETWORK_TIME = "the backend does not say how long it took, so the time spent communicating is not known"


def task_effort(frames: pd.DataFrame) -> pd.DataFrame:
    """For each task in a batch of frames."""
    network = (frames["rttMs"] - frames["processingMs"]).clip(lower=0)
    effort = frames[_TASK].assign(
        framesSent=frames["sent"].notna(), framesTimed=network.notna(), networkMs=network
    )
    return effort.groupby(_TASK, sort=False).sum()


def with_effort(attempt: StoredAttempt, efforts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The attempt's tasks, with `seconds`, `framesSent`, `rewinds`, `mistakes` and `energyMillijoules`."""
    tasks, steps = attempt.tasks, attempt.steps
    keys = pd.MultiIndex.from_frame(tasks[_TASK])
    sent = timed = network_ms = np.zeros(len(tasks))
    if efforts:
        effort = pd.concat(efforts).groupby(_TASK).sum().reindex(keys, fill_value=0)
        sent, timed, network_ms = (effort[column].to_numpy(float) for column in _EFFORT)
    work = steps[[*_TASK, "replays"]].assign(mistakes=steps["kind"] == "mistake")
    work = work.groupby(_TASK).sum().reindex(keys, fill_value=0)
    seconds = (tasks["ended"] - tasks["started"]).to_numpy()
    # A lost frame is taken to cost what the task's other frames do.
    each = np.divide(network_ms / 1000, timed, out=np.where(sent > 0, np.nan, 0.0), where=timed > 0)
    communicating = np.minimum(each * sent, seconds)
    idle, busy = (
        tasks["group"].map({n: getattr(g.energy, power) for n, g in attempt.groups.items()}).to_numpy(float)
        for power in ("idle_watts", "communication_watts")
    )
    return tasks.assign(
        seconds=seconds,
        framesSent=sent.astype(np.int64),
        rewinds=work["replays"].to_numpy(np.int64),
        mistakes=work["mistakes"].to_numpy(np.int64),
        energyMillijoules=1000 * (idle * seconds + (busy - idle) * communicating),
    )


def task_columns(tasks: pd.DataFrame) -> Columns:
    """Of what `with_effort` gave."""
    outcome = tasks["outcome"]
    figures = ("seconds", "framesSent", "rewinds", "mistakes", "energyMillijoules", "deadlineMs")
    return {
        **{name: tasks[name].to_numpy(float) for name in figures},
        "finished": (outcome == "finished").to_numpy(),
        "gaveUp": outcome.isin(GAVE_UP).to_numpy(),
        "abandoned": (outcome == "abandoned").to_numpy(),
    }


def task_sum(tasks: Columns) -> TaskSum:
    energy = tasks["energyMillijoules"]
    done, modelled = tasks["finished"] & np.isnan(tasks["deadlineMs"]), ~np.isnan(energy)
    return TaskSum(
        started=len(energy),
        finished=int(tasks["finished"].sum()),
        gave_up=int(tasks["gaveUp"].sum()),
        abandoned=int(tasks["abandoned"].sum()),
        rewinds=int(tasks["rewinds"].sum()),
        mistakes=int(tasks["mistakes"].sum()),
        seconds=Distribution.of(tasks["seconds"][done]),
        frames_sent=Distribution.of(tasks["framesSent"][done]),
        millijoules=Distribution.of(energy[done]),
        all_millijoules=float(energy[modelled].sum()),
        modelled_seconds=float(tasks["seconds"][modelled].sum()),
    )


def task_figures(scope: ScopeSum) -> tuple[Tasks, dict[str, tuple[object, str]]]:
    """Also gives each field that can be null, with the reason if it is."""
    sums = scope.tasks
    # Tasks that sent nothing have a known energy, but must not stand for those that sent frames.
    is_modelled = sums.modelled_seconds > 0 and (scope.rich + scope.poor).processing.count > 0
    tasks = Tasks(
        started=sums.started,
        finished=sums.finished,
        gave_up=sums.gave_up,
        abandoned=sums.abandoned,
        stopped=sums.started - sums.finished - sums.gave_up,
        rewinds=sums.rewinds,
        mistakes=sums.mistakes,
        seconds=sums.seconds.spread(),
        frames_sent=sums.frames_sent.spread(),
        energy_millijoules=sums.millijoules.spread(),
        mean_milliwatts=tidy(sums.all_millijoules / sums.modelled_seconds) if is_modelled else None,
    )
    none = "no task was finished" if scope.has_tasks else "stream users have no task"
    answered = scope.outcomes.frames().answered
    return tasks, {
        "tasks.seconds": (tasks.seconds, none),
        "tasks.framesSent": (tasks.frames_sent, none),
        "tasks.energyMillijoules": (tasks.energy_millijoules, _NO_NETWORK_TIME if tasks.seconds else none),
        "tasks.meanMilliwatts": (
            tasks.mean_milliwatts,
            _NO_NETWORK_TIME if answered else "no frame was answered while all users ran",
        ),
    }
