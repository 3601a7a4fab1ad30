"""`cloudletbench trace`."""

from typing import Annotated

import typer

from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench_cli.commands import trace_common as common
from cloudletbench_cli.commands.trace_import import import_
from cloudletbench_cli.commands.trace_inspect import inspect
from cloudletbench_cli.commands.trace_push import push
from cloudletbench_cli.commands.trace_record import record
from cloudletbench_cli.outputs import Force

app = typer.Typer(help="Inspect, convert, record, render and upload camera traces.", no_args_is_help=True)
app.command()(inspect)
app.command("import")(import_)
app.command()(record)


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


app.command()(push)
