"""`cloudletbench trace`."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench.files import replacing
from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench.text.display import printable
from cloudletbench_cli.commands import trace_common as common
from cloudletbench_cli.commands import trace_steps
from cloudletbench_cli.commands.options import Context, Force, Namespace

if TYPE_CHECKING:
    from PIL.Image import Image

    from cloudletbench.resources.traceset import TraceSet
    from cloudletbench.traces.conversations.description import ConversationsDescription
    from cloudletbench.traces.description import TraceDescription
    from cloudletbench_vision.data.inspection import DomainsDescription

_SHEET_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


app = typer.Typer(help="Inspect, convert, record, render and upload camera traces.", no_args_is_help=True)


@app.command()
def inspect(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help=common.SOURCE_HELP)],
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw steps and key frames on a .png or .jpg contact sheet."),
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option(
            "--backend", metavar="BACKEND", help=f"Check the trace against it. {common.BACKEND_HELP}"
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    fps: common.Fps = None,
    step_ends: common.StepEnds = None,
    annotations: common.Annotations = None,
    first_frame_number: common.FirstFrameNumber = None,
    trace_set: common.TraceSetName = None,
    experiment: common.Experiment = None,
    pool: common.Pool = None,
    endpoint: common.Endpoint = None,
    real_time: common.RealTime = False,
    force: Force = False,
) -> None:
    """Show a trace's digest, steps and frames, and check that a backend follows it.

    For conversations, it shows their lengths and the first few.

    For evolving domains, it shows each one's shared, missing and unknown classes, and always writes a contact
    sheet, by default NAME-contact-sheet.png.

    Exit status: 2 bad input, 1 the backend failed, 3 it does not follow the trace.

    \b
    Examples:
      cloudletbench trace inspect traces/HeadTrace2 --sheet sheet.png --backend lego
      cloudletbench trace inspect shelf.trace --backend study.yaml --json
      cloudletbench trace inspect talks.jsonl
    """
    from cloudletbench.traces.description import describe

    named = common.named_in(source, trace_set)
    if backend is None:
        common.refuse_unused(
            "needs --backend", experiment=experiment, pool=pool, endpoint=endpoint, real_time=real_time
        )
    if sheet:
        if sheet.suffix.lower() not in _SHEET_FORMATS:
            raise InputError(f"--sheet must end in .png or .jpg, and {sheet} does not")
        common.check_writable(sheet, force=force, option="--sheet")
    if named and named.spec.domains:
        common.refuse_unused("is for a recording", fps=fps, step_ends=step_ends, backend=backend)
        common.refuse_unused(
            "is for a recording", annotations=annotations, first_frame_number=first_frame_number
        )
        _show(_inspect_domains(named, sheet or Path(f"{named.name}-contact-sheet.png")), as_json=as_json)
        return
    spec = common.source_spec(
        source,
        named,
        fps=fps,
        step_ends=step_ends,
        annotations=annotations,
        first_frame_number=first_frame_number,
    )
    if spec.conversations:
        common.refuse_unused(common.NOT_FOR_CONVERSATIONS, backend=backend, sheet=sheet)
    check = None
    if backend is None:
        trace = common.read(spec)
    else:
        import asyncio

        from cloudletbench_cli.tracing.backend import choose_backend, running
        from cloudletbench_cli.tracing.replay import Replay

        choice = choose_backend(
            backend, experiment=experiment, pool=pool, endpoint=endpoint, task=spec.rendered
        )
        trace = common.read(spec)
        with running(choice) as started:
            check = asyncio.run(Replay(started, trace, real_time).check())
    _show(describe(trace, check), as_json=as_json)
    if sheet:
        from cloudletbench.traces.contact_sheet import draw_sheet

        _write_sheet(draw_sheet(trace, check), sheet)
        common.say(f"Contact sheet: {sheet}")
    if check and not check.as_expected:
        raise typer.Exit(3)


def _show(
    description: "TraceDescription | ConversationsDescription | DomainsDescription", *, as_json: bool
) -> None:
    typer.echo(
        json.dumps(description.model_dump(mode="json"), indent=2)
        if as_json
        else printable(description.as_text())
    )


def _inspect_domains(trace_set: "TraceSet", sheet: Path) -> "DomainsDescription":
    from cloudletbench.cache import default_cache
    from cloudletbench.traces.domains import open_domains
    from cloudletbench_vision.data import load_scenario, materialise
    from cloudletbench_vision.data.inspection import contact_sheet, describe

    path, info = materialise(trace_set.spec, cache=default_cache())
    _write_sheet(contact_sheet(load_scenario(path)), sheet)
    return describe(open_domains(path).header, info, str(sheet))


def _write_sheet(picture: "Image", path: Path) -> None:
    with replacing(path) as file:
        picture.save(file, _SHEET_FORMATS[path.suffix.lower()], quality=90, compress_level=3)


@app.command()
def send(
    manifest: Annotated[Path, typer.Argument(metavar="FILE", help="A manifest with an Experiment.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Experiment, where the manifest holds several.")
    ] = None,
    pool: common.Pool = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the manifest's backend already runs.")
    ] = None,
) -> None:
    """Send one frame to an Experiment's backend, and show the reply.

    It starts the backend if need be. The frame is from the middle of the trace, at the users' resolution.

    Exit status: 2 bad input, 1 no reply came, 3 the backend refused the frame.

    \b
    Examples:
      cloudletbench trace send own-service.yaml
      cloudletbench trace send site.yaml --pool detector --endpoint http://localhost:8000
    """
    from cloudletbench_cli.tracing.one_frame import send_one_frame

    if not manifest.exists():
        raise InputError(f"there is no file {manifest}")
    sent = send_one_frame(manifest, experiment=experiment, pool=pool, endpoint=endpoint)
    typer.echo(sent.model_dump_json(indent=2) if as_json else printable(sent.as_text()))
    raise typer.Exit(0 if sent.answered else 3)


@app.command("import")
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
    annotations: common.Annotations = None,
    first_frame_number: common.FirstFrameNumber = None,
    steps: common.Steps = None,
    duration: common.Duration = None,
    trace_set: common.TraceSetName = None,
    experiment: common.Experiment = None,
    pool: common.Pool = None,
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
      cloudletbench trace import photos/ --annotations boxes.csv --out shelf.trace
      cloudletbench trace import shelf.mp4 --step-ends 12s,31.5s,1m --out shelf.trace
      cloudletbench trace import shelf.mp4 --backend study.yaml --out shelf.trace
      cloudletbench trace import --camera 0 --backend lego:tower --steps 3 --out tower.trace
    """
    if (source is None) == (camera is None):
        raise InputError("give either a SOURCE or --camera")
    if backend is None:
        common.refuse_unused(
            "needs --backend", experiment=experiment, pool=pool, endpoint=endpoint, real_time=real_time
        )
    else:
        common.refuse_unused("and --backend both decide where steps end; give one", step_ends=step_ends)
    if source is None:
        common.refuse_unused("is not for a camera", trace_set=trace_set, real_time=real_time)
        common.refuse_unused(
            "is not for a camera", annotations=annotations, first_frame_number=first_frame_number
        )
    else:
        common.refuse_unused("needs --camera", duration=duration)
    if step_ends is not None or (source and backend is None):
        common.refuse_unused("is for steps that --backend or Enter marks", steps=steps)
    named = common.named_in(source, trace_set) if source else None
    spec = common.source_spec(
        source or Path("camera"),
        named,
        fps=fps,
        step_ends=step_ends,
        annotations=annotations,
        first_frame_number=first_frame_number,
    )
    if spec.conversations:
        common.refuse_unused(common.NOT_FOR_CONVERSATIONS, backend=backend)
    choice = None
    if backend is not None:
        from cloudletbench_cli.tracing.backend import choose_backend

        choice = choose_backend(
            backend, experiment=experiment, pool=pool, endpoint=endpoint, task=spec.rendered
        )
    common.check_writable(out, force=force)
    if camera is not None and spec.recording:
        trace_steps.film(
            camera, spec.recording, choice, out, steps=steps, seconds=common.seconds_of(duration)
        )
    elif choice:
        trace_steps.find_steps(trace_steps.uncut(spec), choice, out, steps=steps, real_time=real_time)
    else:
        common.write(common.read(spec), out)


@app.command()
def record(
    backend: Annotated[str, typer.Option("--backend", metavar="BACKEND", help=common.BACKEND_HELP)],
    out: common.Out,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="[HOST:]PORT", help="Where the client connects. Default: a free port of 127.0.0.1."
        ),
    ] = None,
    steps: common.Steps = None,
    duration: common.Duration = None,
    fps: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="The client's camera rate. Default: its usual rate of sending."),
    ] = None,
    experiment: common.Experiment = None,
    pool: common.Pool = None,
    endpoint: common.Endpoint = None,
    force: Force = False,
) -> None:
    """Sit between a real client and its backend, and cut what it sends into steps at the feedback.

    Ctrl-C ends the recording and keeps it. It prints the trace's digest.

    \b
    Examples:
      cloudletbench trace record --backend ws://cloudlet:9099 --listen 0.0.0.0:9099 --out shelf.trace
      cloudletbench trace record --backend study.yaml --steps 5 --out shelf.trace
    """
    import asyncio

    from cloudletbench_cli.tracing.backend import choose_backend, running
    from cloudletbench_cli.tracing.capture import Capture, parse_listen, record_client

    common.source_spec(Path("client"), fps=fps)
    seconds = common.seconds_of(duration)
    choice = choose_backend(backend, experiment=experiment, pool=pool, endpoint=endpoint)
    host, ports = parse_listen(listen, choice.backend.effective_protocol)
    common.check_writable(out, force=force)
    with (
        contextlib.closing(Capture("a client", steps=steps, seconds=seconds, say=common.say)) as capture,
        running(choice) as started,
    ):
        asyncio.run(record_client(started, capture, host, ports))
        # Still inside, where a second Ctrl-C cannot cut the writing short.
        common.write_cut(capture.cut(fps), out, keep_rest=True)
    if capture.failure:
        raise capture.failure


@app.command()
def render(
    out: common.Out,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(TASKS)}. Default: turtle.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Chooses the viewpoint, light and movements. Default: 1.")
    ] = None,
    fps: Annotated[float | None, typer.Option(metavar="RATE", help="Frames a second. Default: 15.")] = None,
    step_duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="The mean length of a step. Default: 4s.")
    ] = None,
    mistakes: Annotated[
        int | None, typer.Option(metavar="N", help="Error branches to draw for each step. Default: 0.")
    ] = None,
    force: Force = False,
) -> None:
    """Draw a synthetic LEGO task into a trace file, and print its digest.

    For a task of your own, give `trace import` a manifest with rendered.states.

    \b
    Example:
      cloudletbench trace render --task house --seed 7 --out house.trace
    """
    options = {"task": task, "seed": seed, "fps": fps, "stepDuration": step_duration, "mistakes": mistakes}
    spec = common.parse_spec({"rendered": common.given(options)})
    common.check_writable(out, force=force)
    common.write(common.read(spec), out)


@app.command()
def push(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="A recording in any form that `trace inspect` reads, or a manifest that names local files.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The TraceSet's name. Default: the file's.")
    ] = None,
    fps: common.Fps = None,
    step_ends: Annotated[
        str | None,
        typer.Option(metavar="TIMES", help="For a video: when each step ends, such as 12s,31.5s,1m."),
    ] = None,
    annotations: common.Annotations = None,
    first_frame_number: common.FirstFrameNumber = None,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Upload a recording to a cluster, and print the TraceSet that names it by digest.

    Given a manifest, it uploads every recording, link trace, set of domains and file of conversations that
    has a path, and prints those resources with digests instead. It applies nothing.

    \b
    Examples:
      cloudletbench trace push traces/HeadTrace2 --name turtle -n lab | kubectl apply -n lab -f -
      cloudletbench trace push study.yaml -n lab
    """
    from cloudletbench.manifests import load_manifests
    from cloudletbench.text.scalars import dump_yaml
    from cloudletbench_cli.cluster.kubectl import Kubectl
    from cloudletbench_cli.cluster.tunnel import open_store
    from cloudletbench_cli.cluster.uploads import Uploads, document_of, pin_manifests, trace_set_of
    from cloudletbench_cli.terminal import Terminal

    uploads, manifests = Uploads(), None
    if common.is_manifest(source):
        if (name, fps, step_ends) != (None, None, None):
            raise InputError("--name, --fps and --step-ends are for a recording; a manifest has its own")
        common.refuse_unused(
            "is for a recording; a manifest has its own",
            annotations=annotations,
            first_frame_number=first_frame_number,
        )
        manifests = load_manifests([source])
        pinned = pin_manifests(manifests, uploads)
        if not (uploads.traces or uploads.link_traces):
            raise InputError(f"{source} names no trace, data set or link trace by path, so apply it as it is")
    else:
        spec = common.source_spec(
            source,
            fps=fps,
            step_ends=step_ends,
            annotations=annotations,
            first_frame_number=first_frame_number,
        )
        pinned = [uploads.pin(trace_set_of(source, name, spec))]
    kubectl = Kubectl.choose(namespace, context, pinned)
    with open_store(kubectl) as store:
        uploads.send(store, kubectl.namespace, Terminal(stderr=True))
    typer.echo(dump_yaml(document_of(resource, manifests) for resource in pinned), nl=False)
