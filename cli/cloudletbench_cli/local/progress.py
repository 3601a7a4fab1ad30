"""What a local run shows while it works: a live line in a terminal or notebook, and plain lines elsewhere."""

import contextlib
import time
from collections.abc import Mapping

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TextColumn
from rich.progress import Progress as Bar

from cloudletbench.plan.applications import applications, stop_time_of
from cloudletbench.plan.schedule import describe_parameters, describe_run
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.device import DeviceProgress
from cloudletbench.results.labels import SweepLabels
from cloudletbench.results.runs import Run, Verdict
from cloudletbench.results.shard import Progress
from cloudletbench_cli.terminal import Notebook, clearing_progress, tell_progress

_PLAIN_LINE_SECONDS = 15.0
_NOTEBOOK_SECONDS = 1.0


class ProgressDisplay:
    def __init__(
        self, console: Console, *, total_runs: int | None, labels: SweepLabels | None = None
    ) -> None:
        self._labels = labels
        self._console = console
        self._total_runs = total_runs
        self._bar = Bar(
            SpinnerColumn(),
            BarColumn(bar_width=16),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,  # A caller's other threads may print too.
            disable=not console.is_terminal,
        )
        self._line = self._bar.add_task("", total=1)
        self._printed_at = 0.0
        self._in_notebook = isinstance(console, Notebook)
        self._lead = "  "
        """Of a line about the run. A notebook has no title above it, so there it is the title."""

    def shown(self) -> contextlib.AbstractContextManager[object]:
        return self._bar if self._console.is_terminal else clearing_progress(self._console)

    def preparing(self, run: Run) -> None:
        title, settings = describe_run(run, self._total_runs), describe_parameters(run.point, self._labels)
        title = f"{title}: {settings}" if settings else title
        tell_progress(self._console, title)
        self._lead = f"{title}; " if self._in_notebook else "  "
        first = "loading the domains" if run.point.on_device else "starting and warming the backends"
        self._bar.update(self._line, completed=0, description=first)
        self._printed_at = time.monotonic()

    def running(
        self, run: Run, traces: Mapping[str, TraceInfo], seconds: float, progress: Progress | None
    ) -> None:
        played = [(traces[each.point.trace_set], each.point.users) for each in applications(run.point)]
        users, stop = run.point.users, stop_time_of(run, traces)
        converses = all(trace.conversations for trace, _ in played)
        so_far = progress or Progress()
        if run.takes_reference:
            sent, planned = so_far.frames_sent, so_far.frames_planned
            noun = "turns" if converses else "frames"
            frames = f"{sent}/{planned} {noun}" if planned else f"no {noun} yet"
            self._show(f"{max(0, seconds):.0f}s: {frames}", sent / planned if planned else 0)
            return
        done = f"{so_far.steps_completed} steps, {so_far.frames_sent} frames"
        if converses:
            done = f"{so_far.steps_completed} replies"
        elif all(group.model.stream for group in run.point.groups):
            done = f"{so_far.frames_sent} frames"
        active = f"{so_far.users_running}/{users} users active"
        text = f"{max(0, seconds):.0f}s: {active}, {done}, {so_far.frames_lost} lost"
        self._show(
            text,
            seconds / stop
            if stop
            else so_far.steps_completed / sum(own * trace.steps for trace, own in played),
        )

    def adapting(self, trace: TraceInfo, seconds: float, progress: DeviceProgress) -> None:
        done = progress.steps_completed
        self._show(
            f"{seconds:.0f}s: {done}/{trace.steps} domains done, {progress.activity}", done / trace.steps
        )

    def _show(self, text: str, share: float) -> None:
        self._bar.update(self._line, completed=min(max(0, share), 0.999), description=text)
        interval = _NOTEBOOK_SECONDS if self._in_notebook else _PLAIN_LINE_SECONDS
        if not self._console.is_terminal and time.monotonic() - self._printed_at > interval:
            tell_progress(self._console, self._lead + text)
            self._printed_at = time.monotonic()

    def stopping(self) -> None:
        again = "Another interrupt" if self._in_notebook else "Ctrl-C again"
        self._console.print(
            f"Stopping, and summarising the finished runs. {again} stops the processes at once."
        )

    def note(self, text: str) -> None:
        self._console.print(self._lead + text)

    def summarising(self) -> None:
        self._bar.update(self._line, completed=0, description="summarising")

    def judged(self, verdict: Verdict) -> None:
        if verdict.outcome == "disturbed":
            self._console.print(f"{self._lead}disturbed: {verdict.message}")
        for problem in verdict.problems:
            self._console.print(f"{self._lead}not valid: {problem.message}")
