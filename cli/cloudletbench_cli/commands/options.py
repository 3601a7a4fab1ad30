"""The options that several commands have."""

from typing import Annotated

import typer

Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Namespace = Annotated[
    str | None,
    typer.Option("--namespace", "-n", metavar="NAME", help="The namespace. Default: the kubeconfig's."),
]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig context.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
