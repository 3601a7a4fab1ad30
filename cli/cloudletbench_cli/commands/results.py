"""`cloudletbench results`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench.text.display import aligned
from cloudletbench_cli import outputs
from cloudletbench_cli.commands.options import AsJson, Context, Namespace

if TYPE_CHECKING:
    from cloudletbench.store.connection import StoreConnection
    from cloudletbench.store.records import DeletedNamespace, StoredExperiment

app = typer.Typer(
    help="List, download, delete and restore the results kept in a cluster.", no_args_is_help=True
)

_Name = Annotated[str, typer.Argument(metavar="NAME", help="The Experiment. It need not exist any more.")]
_Uid = Annotated[
    str | None, typer.Option("--uid", metavar="UID", help="Which one, where several had that name.")
]


@contextmanager
def _opened(
    namespace: str | None, context: str | None, *, as_operator: bool = False
) -> "Iterator[tuple[StoreConnection, str]]":
    """The store, and the namespace that was chosen."""
    from cloudletbench_cli.cluster.kubectl import Kubectl
    from cloudletbench_cli.cluster.tunnel import open_store

    kubectl = Kubectl.choose(namespace, context)
    with open_store(kubectl, as_operator=as_operator) as store:
        yield store, kubectl.namespace


@app.command("list")
def list_(
    namespace: Namespace = None,
    context: Context = None,
    as_json: AsJson = False,
) -> None:
    """List a namespace's results, oldest first.

    \b
    Example:
      cloudletbench results list -n lab
    """
    from cloudletbench.store.records import StoredExperiments
    from cloudletbench_cli.cluster.results import list_results

    with _opened(namespace, context) as (store, namespace):
        stored = list_results(store, namespace)
    if as_json:
        typer.echo(StoredExperiments(items=stored).to_json(), nl=False)
    elif stored:
        typer.echo(_table(stored))
    else:
        typer.echo(f"Namespace {namespace} has no results.", err=True)


@app.command()
def get(
    name: _Name,
    uid: _Uid = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. Default: results/NAME-UID.")
    ] = None,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Download the results of the newest Experiment of that name.

    \b
    Examples:
      cloudletbench results get turtle-scaling -n lab
      cloudletbench results get turtle-scaling --uid 6f1c0a52-... --out results/monday
    """
    from cloudletbench.store.protocol import ExperimentKey
    from cloudletbench_cli.cluster.results import fetch_results, find_results
    from cloudletbench_cli.terminal import notes_console

    if out is not None:
        outputs.check_unused_folder(out)
    with _opened(namespace, context) as (store, namespace):
        newest = find_results(store, namespace, name, uid)[-1]
        out = out or outputs.default_folder(name, newest.uid[:8])
        with outputs.claimed_folder(out):
            summary = fetch_results(store, ExperimentKey(namespace, newest.uid), out, notes_console())
    outputs.present(summary, out, json=False)


@app.command()
def delete(
    name: _Name,
    uid: _Uid = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Delete the results of one Experiment from the cluster, for good.

    \b
    Example:
      cloudletbench results delete turtle-scaling -n lab
    """
    from cloudletbench.store.protocol import ExperimentKey
    from cloudletbench_cli.cluster.results import find_results

    with _opened(namespace, context) as (store, namespace):
        found = find_results(store, namespace, name, uid)
        if len(found) > 1:
            raise InputError(f"several Experiments were named {name}; choose one with --uid\n{_table(found)}")
        if not yes:
            if not sys.stdin.isatty():
                raise InputError("there is no terminal to ask on; add --yes to delete")
            typer.confirm(f"{_table(found)}\nDelete these results for good?", abort=True, err=True)
        store.request("DELETE", ExperimentKey(namespace, found[0].uid).route)
    typer.echo(f"Deleted the results of {name} ({found[0].uid})", err=True)


@app.command()
def restore(
    deleted: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The deleted namespace. Without it, they are listed.")
    ] = None,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Give a deleted namespace's results and traces to a namespace that exists. For administrators.

    \b
    Examples:
      cloudletbench results restore
      cloudletbench results restore lab -n lab
    """
    from cloudletbench.store.protocol import DELETED_NAMESPACES_ROUTE, restore_route
    from cloudletbench.store.records import DeletedNamespaces

    if deleted and not namespace:
        raise InputError("say with -n which namespace gets them; its editors can then read them")
    with _opened(namespace, context, as_operator=True) as (store, namespace):
        found = DeletedNamespaces.from_json(store.request("GET", DELETED_NAMESPACES_ROUTE)).items
        listed = _deleted_table(found) if found else "The store has nothing of a deleted namespace."
        if deleted is None:
            typer.echo(listed, err=not found)
            return
        if deleted not in (each.id for each in found):
            raise InputError(f"no deleted namespace has the ID {deleted}\n{listed}")
        store.request("PUT", restore_route(namespace, deleted))
    typer.echo(f"Namespace {namespace} now has the results and traces of {deleted}", err=True)


def _table(stored: "list[StoredExperiment]") -> str:
    from cloudletbench.limits import format_size

    rows = [("NAME", "UID", "STARTED", "PHASE", "REASON", "RUNS", "SIZE")]
    for e in stored:
        size = format_size(e.size_bytes).replace(" ", "")
        rows.append((e.name, e.uid, e.started_at, e.phase, e.reason or "-", str(e.runs), size))
    return aligned(rows)


def _deleted_table(deleted: "list[DeletedNamespace]") -> str:
    rows = [("ID", "NAMESPACE", "RESULTS", "NEWEST", "STARTED")]
    for each in deleted:
        newest = (each.results[-1].name, each.results[-1].started_at) if each.results else ("-", "-")
        rows.append((each.id, each.name, str(len(each.results)), *newest))
    return aligned(rows)
