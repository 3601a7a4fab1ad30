"""`cloudletbench trace inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench.files import replacing
from cloudletbench.text.display import printable
from cloudletbench_cli.commands import trace_common as common
from cloudletbench_cli.outputs import Force

if TYPE_CHECKING:
    from PIL.Image import Image

    from cloudletbench.resources.traceset import TraceSet
    from cloudletbench.traces.description import TraceDescription
    from cloudletbench_vision.data.inspection import DomainsDescription

_SHEET_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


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
    trace_set: common.TraceSetName = None,
    experiment: common.Experiment = None,
    endpoint: common.Endpoint = None,
    real_time: common.RealTime = False,
    force: Force = False,
) -> None:
    """Show a trace's digest, steps and frames, and check that a backend follows it.

    For evolving domains, it shows each one's shared, missing and unknown classes, and always writes a contact
    sheet, by default NAME-contact-sheet.png.

    Exit status: 2 bad input, 1 the backend failed, 3 it does not follow the trace.

    \b
    Examples:
      cloudletbench trace inspect traces/HeadTrace2 --sheet sheet.png --backend lego
      cloudletbench trace inspect shelf.trace --backend study.yaml --json
    """
    from cloudletbench.traces.description import describe

    named = common.named_in(source, trace_set)
    if backend is None:
        common.refuse_unused("needs --backend", experiment=experiment, endpoint=endpoint, real_time=real_time)
    if sheet:
        if sheet.suffix.lower() not in _SHEET_FORMATS:
            raise InputError(f"--sheet must end in .png or .jpg, and {sheet} does not")
        common.check_writable(sheet, force=force, option="--sheet")
    if named and named.spec.domains:
        common.refuse_unused("is for a recording", fps=fps, step_ends=step_ends, backend=backend)
        _show(_inspect_domains(named, sheet or Path(f"{named.name}-contact-sheet.png")), as_json=as_json)
        return
    spec = common.source_spec(source, named, fps=fps, step_ends=step_ends)
    check = None
    if backend is None:
        trace = common.read(spec)
    else:
        import asyncio

        from cloudletbench_cli.tracing.backend import choose_backend, running
        from cloudletbench_cli.tracing.replay import Replay

        choice = choose_backend(backend, experiment=experiment, endpoint=endpoint, task=spec.rendered)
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


def _show(description: "TraceDescription | DomainsDescription", *, as_json: bool) -> None:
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
