"""How `trace import` finds the steps of a recording that has none, or of what a camera films."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cloudletbench_cli.commands import trace_common as common

if TYPE_CHECKING:
    from cloudletbench.resources.traceset import Recording, TraceSetSpec
    from cloudletbench.traces.trace import Trace
    from cloudletbench_cli.tracing.backend import Choice


def uncut(spec: "TraceSetSpec") -> "Trace":
    from cloudletbench.traces.recordings import read_uncut
    from cloudletbench.traces.sources import locate

    recording = spec.recording
    if not (recording and recording.path) or recording.ends or recording.first_steps:
        return common.read(spec)
    trace = read_uncut(locate(recording))
    return replace(trace, fps=recording.fps or trace.fps)


def find_steps(trace: "Trace", choice: "Choice", out: Path, *, steps: int | None, real_time: bool) -> None:
    import asyncio

    from cloudletbench_cli.tracing.backend import running
    from cloudletbench_cli.tracing.replay import Replay

    with running(choice) as started:
        common.say(f"Showing {sum(map(len, trace.steps))} frames to {choice.name}.")
        cut = asyncio.run(Replay(started, trace, real_time).find_steps(steps, common.say))
    common.write_cut(cut, out, keep_rest=False)
    if steps and len(cut.trace.steps) < steps:
        common.say(f"note: Only {len(cut.trace.steps)} of the {steps} steps were found.")


def film(
    number: int,
    settings: "Recording",
    choice: "Choice | None",
    out: Path,
    *,
    steps: int | None,
    seconds: float | None,
) -> None:
    import asyncio

    from cloudletbench.traces.video import Camera
    from cloudletbench_cli.interrupts import catching_interrupts
    from cloudletbench_cli.tracing.backend import running
    from cloudletbench_cli.tracing.capture import CameraCapture, Capture

    ends = settings.step_ends or []
    seconds = min([*ends[-1:], *([seconds] if seconds else [])], default=None)
    with contextlib.ExitStack() as stack:
        camera = stack.enter_context(contextlib.closing(Camera(number)))
        capture = stack.enter_context(
            contextlib.closing(Capture("the camera", steps=steps, seconds=seconds, say=common.say))
        )
        if choice:
            started = stack.enter_context(running(choice))
            asyncio.run(CameraCapture(camera, capture, started.interrupted, settings.fps).guided(started))
        else:
            source = CameraCapture(camera, capture, stack.enter_context(catching_interrupts()), settings.fps)
            asyncio.run(source.unattended() if ends else source.marked_by_enter())
        common.write_cut(capture.cut(None, ends), out, keep_rest=True)
    if capture.failure:
        raise capture.failure
