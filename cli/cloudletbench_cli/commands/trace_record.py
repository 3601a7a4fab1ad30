"""`cloudletbench trace record`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench_cli.commands import trace_common as common
from cloudletbench_cli.outputs import Force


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
    choice = choose_backend(backend, experiment=experiment, endpoint=endpoint)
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
