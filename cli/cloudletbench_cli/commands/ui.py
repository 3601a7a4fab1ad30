"""`cloudletbench ui`."""

from pathlib import Path
from typing import Annotated

import typer

from cloudletbench_cli.cluster.options import Context, Namespace


def ui(
    port: Annotated[
        int | None,
        typer.Option("--port", min=1, max=65535, metavar="PORT", help="On 127.0.0.1. Default: a free one."),
    ] = None,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Build, run and compare experiments on a web page.

    It prints an address with a token, and serves until Ctrl-C. The page works with the files below the
    current folder. It reaches a cluster only when you ask it to.

    \b
    Examples:
      cloudletbench ui
      cloudletbench ui --port 8470 --context lab -n team
    """
    from cloudletbench_cli.ui.server import serve

    serve(Path.cwd(), port=port, namespace=namespace, context=context)
