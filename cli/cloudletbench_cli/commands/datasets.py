"""`cloudletbench datasets`."""

import json
import shutil
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args

import typer

from cloudletbench.errors import InputError
from cloudletbench.text.display import aligned
from cloudletbench_cli.commands.options import AsJson

if TYPE_CHECKING:
    from cloudletbench.catalogue import Entry
    from cloudletbench.resources.domains import Task

app = typer.Typer(
    help="Look through the catalogue of data sets that `dataset` can name.", no_args_is_help=True
)

_Choice = TypeVar("_Choice")
_Task = Annotated[
    str | None,
    typer.Option("--task", metavar="TASK", help="Only classification, detection, segmentation or action."),
]


@app.command("list")
def list_(
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Only those with this in their name or title.")
    ] = None,
    task: _Task = None,
    as_json: AsJson = False,
) -> None:
    """List the data sets.

    \b
    Examples:
      cloudletbench datasets list --task detection
      cloudletbench datasets list imagenet
    """
    tasks, wanted = set(_tasks(task)), _plain(text or "")
    found = [
        entry
        for entry in _entries()
        if tasks & set(entry.tasks) and any(wanted in _plain(name) for name in (entry.name, entry.title))
    ]
    rows = [
        (e.name, ",".join(e.tasks), str(len(e.classes)), str(e.domain_count), e.read, e.title) for e in found
    ]
    if as_json:
        _echo_json({"items": list(map(_facts, found))})
    elif found:
        typer.echo(aligned([("NAME", "TASKS", "CLASSES", "DOMAINS", "FILES-READ", "TITLE"), *rows]))
    else:
        typer.echo("No data set fits.", err=True)


@app.command()
def show(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: AsJson = False) -> None:
    """Show where to get a data set, and its classes and domains.

    \b
    Example:
      cloudletbench datasets show office-home
    """
    entry = _entry(name)
    if as_json:
        _echo_json(_facts(entry))
        return
    from cloudletbench.resources.data_sets import DATA_VARIABLE

    numberings = (f"{n} ({min(entry.numbered(n))} to {max(entry.numbered(n))})" for n in entry.numberings)
    lines = {
        "Title": entry.title,
        "Tasks": ", ".join(entry.tasks),
        "Get it from": entry.url,
        "Put it in": f"data/{entry.name} beside the manifest, or ${DATA_VARIABLE}/{entry.name}",
        "Layout": entry.layout,
        "Note": entry.note,
        "Licence": entry.licence,
        "Citation": entry.citation,
        "Real files read": entry.read,
        "Domains": _with_spellings(entry.domains),
        "On request": _with_spellings(entry.extra_domains),
        "Severities": entry.severities and f"1 to {entry.severities}",
        "Repeats images of": ", ".join(dict.fromkeys(entry.repeats)),
        "Numberings": ", ".join(numberings) or "none, so the files must name the classes",
        "Classes read in": entry.classes_from,
        f"{len(entry.classes)} classes": _with_spellings(spellings[:2] for spellings in entry.labels),
    }
    indent = max(map(len, lines)) + 2
    wrapper = textwrap.TextWrapper(
        max(shutil.get_terminal_size().columns, 2 * indent),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    for label, value in lines.items():
        if value:
            typer.echo(wrapper.fill(f"{label:{indent}}{value}"))


@app.command()
def pairs(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="One: its pairs. Several: only the pairs among them."),
    ] = None,
    task: _Task = None,
    shift: Annotated[
        str | None,
        typer.Option("--shift", metavar="SHIFT", help="Only closeSet, partial, openSet or universal."),
    ] = None,
    min_shared: Annotated[int, typer.Option(min=1, metavar="N", help="The fewest classes in common.")] = 2,
    as_json: AsJson = False,
) -> None:
    """List the sources and targets whose classes overlap, and the shifts that they can make.

    \b
    Examples:
      cloudletbench datasets pairs cifar10
      cloudletbench datasets pairs office31 office-home --json
      cloudletbench datasets pairs --task detection --shift openSet
    """
    from cloudletbench.resources.domains import Shift
    from cloudletbench_vision.data.overlaps import overlaps

    named = {name: _entry(name) for name in names or ()}
    shifts = set(_chosen("--shift", shift, get_args(Shift)))
    found = [
        pair
        for pair in overlaps(named.values() if len(named) > 1 else _entries(), _tasks(task))
        if len(pair.shared) >= min_shared
        and shifts & set(pair.shifts)
        and (not named or named.keys() & {pair.source, pair.target})
    ]
    found.sort(key=lambda pair: -len(pair.shared))
    rows = [
        (
            p.source,
            p.target,
            p.task,
            *map(str, (len(p.shared), p.only_source, p.only_target)),
            ",".join(p.shifts),
        )
        for p in found
    ]
    if as_json:
        _echo_json({"items": [pair.model_dump() for pair in found]})
    elif found:
        head = ("SOURCE", "TARGET", "TASK", "SHARED", "ONLY-SOURCE", "ONLY-TARGET", "SHIFTS")
        typer.echo(aligned([head, *rows]))
    else:
        typer.echo(f"No such pair has {min_shared} or more classes in common.", err=True)


def _entries() -> "list[Entry]":
    from cloudletbench import catalogue

    return list(map(catalogue.entry, catalogue.names()))


def _entry(name: str) -> "Entry":
    from cloudletbench import catalogue
    from cloudletbench.resources.data_sets import check_in_catalogue

    try:
        check_in_catalogue(name)
    except ValueError as error:
        raise InputError(str(error)) from None
    return catalogue.entry(name)


def _tasks(task: str | None) -> "list[Task]":
    from cloudletbench.resources.domains import Task

    return _chosen("--task", task, get_args(Task))


def _chosen(option: str, given: str | None, choices: tuple[_Choice, ...]) -> list[_Choice]:
    if chosen := [choice for choice in choices if given in (None, choice)]:
        return chosen
    raise InputError(f"{option} must be one of {', '.join(map(str, choices))}, not {given!r}")


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _with_spellings(rows: Iterable[list[str]]) -> str:
    return ", ".join(f"{name} [{', '.join(others)}]" if others else name for name, *others in rows)


def _facts(entry: "Entry") -> dict[str, Any]:
    domains = {
        "domains": [name for name, *_ in entry.domains],
        "extraDomains": [name for name, *_ in entry.extra_domains],
    }
    return (
        entry.model_dump(exclude={"labels"}) | domains | {"classes": entry.classes, "aliases": entry.aliases}
    )


def _echo_json(content: dict[str, Any]) -> None:
    typer.echo(json.dumps(content, indent=2))
