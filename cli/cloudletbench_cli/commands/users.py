"""`cloudletbench users`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Work with models of users.", no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def _group() -> None:
    pass


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with a row for each step.")],
    name: Annotated[str, typer.Option(help="The name of the UserPopulation.")] = "fitted",
    levels: Annotated[int, typer.Option(min=1, max=32, help="How many levels of delay to tell apart.")] = 7,
    memory: Annotated[int, typer.Option(min=1, max=1000, help="How many past delays count.")] = 12,
    decay: Annotated[
        float, typer.Option(min=0, max=100, help="A delay that is i steps old weighs exp(-decay i).")
    ] = 0.7,
) -> None:
    """Fit the human model to your own people's step times, and print a UserPopulation that uses it.

    The columns are run_id (the participant), exec_time (seconds from the instruction until the step was
    done), ttf (seconds from then until the next instruction) and, if known, neuroticism (0 to 1). Each
    participant's rows are in the order of their steps.

    \b
    Example:
      cloudletbench users fit steps.csv --name fitters > fitters.yaml
    """
    from pydantic import ValidationError

    from cloudletbench.errors import InputError
    from cloudletbench.resources.base import API_VERSION, Metadata
    from cloudletbench.text.scalars import dump_yaml
    from cloudletbench.users.fitting import fit_timing, read_participants

    try:
        Metadata(name=name)
    except ValidationError:
        raise InputError(f"--name {name} must have only lower-case letters, digits, - and .") from None
    if not decay >= 0:
        raise InputError(f"--decay must be a number from 0 to 100, not {decay}")
    participants = read_participants(file)
    timing = fit_timing(participants, levels=levels, memory=memory, decay=decay)
    delays = [delay for person in participants for delay in person.delays]
    typer.echo(f"# Fitted by `cloudletbench users fit`: {len(delays):,} steps, {len(participants):,} people.")
    typer.echo(f"# It knows nothing of a time-to-feedback outside {min(delays):.2f} to {max(delays):.2f} s.")
    if participants[0].neuroticism is None:
        typer.echo("note: there is no column neuroticism, so both of its levels get the same fit", err=True)
    spec = {"users": 1, "model": {"human": {"timing": timing.resolved()}}}
    population = {
        "apiVersion": API_VERSION,
        "kind": "UserPopulation",
        "metadata": {"name": name},
        "spec": spec,
    }
    typer.echo(dump_yaml([population]), nl=False)
