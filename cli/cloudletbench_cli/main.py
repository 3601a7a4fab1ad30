"""The entry point: gathers the commands, and turns errors into messages and exit statuses."""

import gc
import sys
from typing import Annotated

import typer

import cloudletbench
from cloudletbench.errors import CloudletbenchError, naming_paths
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.text.display import printable
from cloudletbench_cli.commands.analyse import compare, footprint, report
from cloudletbench_cli.commands.datasets import app as datasets
from cloudletbench_cli.commands.edgedroid import app as edgedroid
from cloudletbench_cli.commands.prepare import doctor, init, ui, validate
from cloudletbench_cli.commands.results import app as results
from cloudletbench_cli.commands.run import run, simulate
from cloudletbench_cli.commands.trace import app as trace
from cloudletbench_cli.commands.users import app as users


def _examples(*arguments: str) -> str:
    """For a group of commands. Each command has its own in its docstring."""
    return "\b\nExamples:\n" + "\n".join(f"  cloudletbench {line}" for line in arguments)


app = typer.Typer(
    help="Measures how many people an edge site can serve, on this machine or on Kubernetes.",
    epilog=_examples("doctor", "init", "run demo.yaml"),
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(doctor)
app.command()(init)
app.command()(validate)
app.command()(run)
app.command()(ui)
app.command()(report)
app.command()(compare)
app.command()(footprint)
app.command()(simulate)
app.add_typer(trace, name="trace", epilog=_examples("trace inspect shelf.trace"))
app.add_typer(datasets, name="datasets", epilog=_examples("datasets list", "datasets show pacs"))
app.add_typer(users, name="users", epilog=_examples("users fit steps.csv"))
app.add_typer(results, name="results", epilog=_examples("results list", "results get demo"))
app.add_typer(edgedroid, name="edgedroid", epilog=_examples("edgedroid convert experiment_config.toml"))


def _keep_summaries_whole(group: typer.Typer) -> None:
    """A list of commands would cut each one's first sentence to fit a line."""
    for command in group.registered_commands:
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]


for _group in (app, trace, datasets, users, results, edgedroid):
    _keep_summaries_whole(_group)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cloudletbench {cloudletbench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing pandas and Matplotlib would otherwise spend a tenth of its time in the collector.
    gc.set_threshold(50_000)
    raise_open_files_limit()
    try:
        with naming_paths():
            app(prog_name="cloudletbench")
    except CloudletbenchError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
