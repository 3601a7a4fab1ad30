"""`cloudletbench init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.examples import example_files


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
) -> None:
    """Write a manifest to start from, and a JSON Schema for editors.

    It overwrites nothing. The main starters are demo, capacity, papers-study (a sweep), own-service,
    vision-classification and served.

    \b
    Examples:
      cloudletbench init
      cloudletbench init own-service --out study
      cloudletbench init --schema > cloudletbench.jsonschema
    """
    from cloudletbench_cli import starters

    examples = example_files()
    if list_starters and schema:
        raise InputError("give --list or --schema, not both")
    if schema:
        typer.echo(starters.schema_text(), nl=False)
        return
    if list_starters:
        _list(examples)
        return
    if starter not in examples:
        raise InputError(f"there is no starter {starter}; choose one of {', '.join(examples)}")
    files = starters.starter_files(examples[starter])
    schema_path, schema_text = out / starters.SCHEMA_FILE, starters.schema_text()
    if not (has_schema := os.path.lexists(schema_path)):
        files[schema_path.name] = schema_text
    starters.write_new(files, out)
    for name in files:
        typer.echo(f"Wrote {out / name}")
    if has_schema and not (schema_path.is_file() and schema_path.read_bytes() == schema_text.encode()):
        renewal = f"cloudletbench init --schema > {shlex.quote(str(schema_path))}"
        typer.echo(f"note: kept {schema_path}, which is not this release's. To renew it: {renewal}", err=True)
    typer.echo(f"Next: cloudletbench run {shlex.quote(str(out / examples[starter].name))}")


def _list(examples: dict[str, Path]) -> None:
    from rich.table import Table

    from cloudletbench_cli.starters import summary_of
    from cloudletbench_cli.terminal import Terminal

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for name, path in examples.items():
        table.add_row(name, summary_of(path))
    Terminal().print(table)
