"""The commands that come before a run: `doctor`, `init`, `validate` and `ui`."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.commands.options import Context, Namespace
from cloudletbench_cli.commands.trace_common import refuse_unused
from cloudletbench_cli.examples import (
    SCHEMA_FILE,
    example_files,
    opening_comment,
    own_service_files,
    schema_text,
    starter_files,
    write_new,
)
from cloudletbench_cli.outputs import note


def doctor(
    cluster: Annotated[bool, typer.Option("--cluster", help="Check a cluster, through kubectl.")] = False,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Say what this machine or a cluster can do, and how to mend the rest.

    On a cluster it creates a UserPopulation and, where Pod Security allows, one small pod. It removes both.

    Exit status: 1 if something that every Experiment needs is missing, or could not be checked.

    \b
    Examples:
      cloudletbench doctor
      cloudletbench doctor --cluster -n lab --json
    """
    from cloudletbench_cli.doctor.findings import conclusion, findings_table
    from cloudletbench_cli.interrupts import unwinding_on_signals
    from cloudletbench_cli.terminal import Terminal

    if not cluster and (namespace or context):
        raise InputError("--namespace and --context need --cluster")
    with unwinding_on_signals(), Terminal(stderr=True).status("Checking"):
        if cluster:
            from cloudletbench_cli.doctor.cluster import examine_cluster

            findings = examine_cluster(namespace, context)
        else:
            from cloudletbench_cli.doctor.machine import examine_machine

            findings = examine_machine()
    if as_json:
        typer.echo(json.dumps({"checks": [finding.as_json() for finding in findings]}, indent=2))
    else:
        Terminal().print(findings_table(findings), "", conclusion(findings), sep="\n")
    raise typer.Exit(0 if all(finding.answer.ok for finding in findings if finding.required) else 1)


def init(
    starter: Annotated[
        str,
        typer.Argument(
            metavar="STARTER",
            help="One of those that --list shows.",
            autocompletion=lambda: list(example_files()),
        ),
    ] = "demo",
    out: Annotated[
        Path, typer.Option(metavar="DIR", show_default=False, help="Where to write. Default: here.")
    ] = Path(),
    list_starters: Annotated[bool, typer.Option("--list", help="List the starters instead.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema instead.")] = False,
    service: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND|URL",
            help="For own-service: a command that starts your HTTP service on $PORT, or its address.",
        ),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --service: the video that cameras send.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="/PATH", help="With --service: where frames are posted.")
    ] = None,
    form_field: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --service: post a form with the JPEG in this field."),
    ] = None,
) -> None:
    """Write a manifest to start from, and a JSON Schema for editors.

    It overwrites nothing. The main starters are demo, capacity, papers-study (a sweep), own-service,
    vision-classification and served. With --service, own-service searches for your service's capacity.

    \b
    Examples:
      cloudletbench init
      cloudletbench init own-service --out study
      cloudletbench init own-service --service "python service.py" --video clip.mov
      cloudletbench init own-service --service http://localhost:8000/detect --form-field file
      cloudletbench init --schema > cloudletbench.jsonschema
    """

    examples = example_files()
    if list_starters and schema:
        raise InputError("give --list or --schema, not both")
    if schema:
        typer.echo(schema_text(), nl=False)
        return
    if list_starters:
        _list(examples)
        return
    if starter not in examples:
        raise InputError(f"there is no starter {starter}; choose one of {', '.join(examples)}")
    if service is None:
        refuse_unused("needs --service", video=video, path=path, form_field=form_field)
        files = starter_files(examples[starter])
    elif starter != "own-service":
        raise InputError("--service is for the starter own-service: cloudletbench init own-service --service")
    else:
        files = own_service_files(service, video=video, path=path, form_field=form_field, folder=out)
    schema_path, current = out / SCHEMA_FILE, schema_text()
    if not (has_schema := os.path.lexists(schema_path)):
        files[schema_path.name] = current
    write_new(files, out)
    for name in files:
        typer.echo(f"Wrote {out / name}")
    if has_schema and not (schema_path.is_file() and schema_path.read_bytes() == current.encode()):
        renewal = f"cloudletbench init --schema > {shlex.quote(str(schema_path))}"
        typer.echo(f"note: kept {schema_path}, which is not this release's. To renew it: {renewal}", err=True)
    manifest = shlex.quote(str(out / examples[starter].name))
    if service:
        typer.echo(f"To try one frame: cloudletbench trace send {manifest}")
    typer.echo(f"Next: cloudletbench run {manifest}")


def _list(examples: dict[str, Path]) -> None:
    """Each with the first sentence of its comment."""
    from rich.table import Table

    from cloudletbench_cli.terminal import Terminal

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for name, path in examples.items():
        table.add_row(name, re.split(r"(?<=[.?]) ", opening_comment(path))[0])
    Terminal().print(table)


def validate(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Manifests, folders of them, or - for standard input."),
    ],
    cluster: Annotated[
        bool,
        typer.Option("--cluster", help="Judge them as `kubectl apply` would send them. Needs no cluster."),
    ] = False,
) -> None:
    """Report every mistake in manifests, with its file, line and field.

    It checks each point of a sweep, and opens local recordings, data sets and link traces. It downloads
    nothing. For each Experiment, it says how many runs and how long it takes.
    Exit status: 2 if there is a mistake.

    \b
    Examples:
      cloudletbench validate study.yaml
      cloudletbench validate --cluster manifests/
      kubectl get cloudletbench -o yaml | cloudletbench validate --cluster -
    """
    from cloudletbench.cache import default_cache
    from cloudletbench.manifests import Manifests
    from cloudletbench.manifests.documents import ManifestError
    from cloudletbench.manifests.review import review_anywhere, review_for_cluster
    from cloudletbench.resources.experiment import Experiment
    from cloudletbench_cli.duration import describe_duration
    from cloudletbench_cli.inputs import check_domains

    manifests = Manifests(files, read_footprints=not cluster)
    review = (
        review_for_cluster(manifests)
        if cluster
        else review_anywhere(manifests, cache=default_cache(), check_domains=check_domains)
    )
    for remark in dict.fromkeys([*manifests.notes, *review.notes]):
        if remark not in review.mistakes:
            note(str(remark))
    if review.mistakes:
        raise ManifestError(review.mistakes)
    for resource in manifests.resources:
        typer.echo(f"{type(resource).__name__} {resource.name} is valid")
        if isinstance(resource, Experiment) and (setup := manifests.unchecked_setup(resource)):
            typer.echo(f"  It takes {describe_duration(setup, None if cluster else default_cache())}.")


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
