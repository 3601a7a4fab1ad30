"""`cloudletbench trace import`."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.commands import trace_common as common
from cloudletbench_cli.outputs import Force

if TYPE_CHECKING:
    from cloudletbench.resources.traceset import Recording, TraceSetSpec
    from cloudletbench.traces.trace import Trace
    from cloudletbench_cli.tracing.backend import Choice


def import_(
    out: common.Out,
    source: Annotated[Path | None, typer.Argument(metavar="[SOURCE]", help=common.SOURCE_HELP)] = None,
    camera: Annotated[
        int | None, typer.Option(min=0, max=99, metavar="N", help="Film with this camera, from 0, instead.")
    ] = None,
    step_ends: common.StepEnds = None,
    backend: Annotated[
        str | None,
        typer.Option(
            "--backend", metavar="BACKEND", help=f"Find the steps by its feedback. {common.BACKEND_HELP}"
        ),
    ] = None,
    fps: common.Fps = None,
    steps: common.Steps = None,
    duration: common.Duration = None,
    trace_set: common.TraceSetName = None,
    experiment: common.Experiment = None,
    endpoint: common.Endpoint = None,
    real_time: common.RealTime = False,
    force: Force = False,
) -> None:
    """Make one trace file of a recording or with a camera, and print its digest.

    Steps end where the recording or --step-ends says, or where --backend gives positive feedback. With a
    camera and neither, they end where you press Enter.

    \b
    Examples:
      cloudletbench trace import photos/ --fps 10 --out shelf.trace
      cloudletbench trace import shelf.mp4 --step-ends 12s,31.5s,1m --out shelf.trace
      cloudletbench trace import shelf.mp4 --backend study.yaml --out shelf.trace
      cloudletbench trace import --camera 0 --backend lego:tower --steps 3 --out tower.trace
    """
    if (source is None) == (camera is None):
        raise InputError("give either a SOURCE or --camera")
    if backend is None:
        common.refuse_unused("needs --backend", experiment=experiment, endpoint=endpoint, real_time=real_time)
    else:
        common.refuse_unused("and --backend both decide where steps end; give one", step_ends=step_ends)
    if source is None:
        common.refuse_unused("is not for a camera", trace_set=trace_set, real_time=real_time)
    else:
        common.refuse_unused("needs --camera", duration=duration)
    if step_ends is not None or (source and backend is None):
        common.refuse_unused("is for steps that --backend or Enter marks", steps=steps)
    named = common.named_in(source, trace_set) if source else None
    spec = common.source_spec(source or Path("camera"), named, fps=fps, step_ends=step_ends)
    choice = None
    if backend is not None:
        from cloudletbench_cli.tracing.backend import choose_backend

        choice = choose_backend(backend, experiment=experiment, endpoint=endpoint, task=spec.rendered)
    common.check_writable(out, force=force)
    if camera is not None and spec.recording:
        _film(camera, spec.recording, choice, out, steps=steps, seconds=common.seconds_of(duration))
    elif choice:
        _find_steps(_uncut(spec), choice, out, steps=steps, real_time=real_time)
    else:
        common.write(common.read(spec), out)


def _uncut(spec: "TraceSetSpec") -> "Trace":
    from cloudletbench.traces.recordings import find_recording, read_uncut

    recording = spec.recording
    if not (recording and recording.path) or recording.ends or recording.first_steps:
        return common.read(spec)
    trace = read_uncut(find_recording(Path(recording.path)))
    return replace(trace, fps=recording.fps or trace.fps)


def _find_steps(trace: "Trace", choice: "Choice", out: Path, *, steps: int | None, real_time: bool) -> None:
    import asyncio

    from cloudletbench_cli.tracing.backend import running
    from cloudletbench_cli.tracing.replay import Replay

    with running(choice) as started:
        common.say(f"Showing {sum(map(len, trace.steps))} frames to {choice.name}.")
        cut = asyncio.run(Replay(started, trace, real_time).find_steps(steps, common.say))
    common.write_cut(cut, out, keep_rest=False)
    if steps and len(cut.trace.steps) < steps:
        common.say(f"note: Only {len(cut.trace.steps)} of the {steps} steps were found.")


def _film(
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
