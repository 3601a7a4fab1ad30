"""Finds, downloads and deletes the results that a store keeps."""

import shutil
import tarfile
import tempfile
import time
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from pathlib import Path, PurePosixPath

from rich.console import Console

from cloudletbench.errors import InputError, RunError, writing
from cloudletbench.results import layout
from cloudletbench.results.files import read_record
from cloudletbench.results.summary import Summary
from cloudletbench.store.client import save_stream
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import FILE_COUNT_HEADER, ExperimentKey, experiments_route
from cloudletbench.store.records import ExperimentState, StoredExperiment, StoredExperiments
from cloudletbench_cli.outputs import check_unused_folder

POLL_SECONDS = 0.5


def list_results(store: StoreConnection, namespace: str) -> list[StoredExperiment]:
    return StoredExperiments.from_json(store.request("GET", experiments_route(namespace))).items


def find_results(
    store: StoreConnection, namespace: str, name: str, uid: str | None
) -> list[StoredExperiment]:
    """At least one, oldest first."""
    stored = list_results(store, namespace)
    if not (named := [experiment for experiment in stored if experiment.name == name]):
        recent = list(dict.fromkeys(experiment.name for experiment in reversed(stored)))[:10]
        others = f"; the newest are {', '.join(recent)}" if recent else ", nor of any other"
        raise InputError(f"namespace {namespace} has no results of an Experiment {name}{others}")
    if not (found := [experiment for experiment in named if uid in (None, experiment.uid)]):
        raise InputError(f"no results of {name} have the UID {uid}, only {', '.join(e.uid for e in named)}")
    return found


def read_state(store: StoreConnection, key: ExperimentKey) -> ExperimentState | None:
    found = store.get_unless("NoSuchExperiment", f"{key.route}/state")
    return None if found is None else ExperimentState.from_json(found)


def fetch_results(store: StoreConnection, key: ExperimentKey, out: Path, console: Console) -> Summary:
    """Where the store has no summary, as during a run, one is made here from the finished runs."""
    state = read_state(store, key)
    if state and state.ending and not state.settled:
        console.print("Waiting for the summary")
    while state and state.ending and not state.settled:
        time.sleep(POLL_SECONDS)
        state = read_state(store, key)
    download(store, key, out)
    if state and state.headline and (summary := read_record(Summary, out / layout.SUMMARY)):
        return summary
    if state and state.summary_error:
        console.print(
            f"In the store, {state.summary_error}\nThe samples are in {out}. Summarising them here."
        )
    else:
        console.print("The Experiment is still running. The summary covers the runs that have finished.")
    from cloudletbench_analysis.outputs import write_outputs

    return write_outputs(out)


def download(store: StoreConnection, key: ExperimentKey, out: Path) -> None:
    """`out` gets all of the results or stays as it was."""
    check_unused_folder(out)
    is_new = not out.exists()
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=out))
    try:
        store.stream(f"{key.route}/archive", lambda reply: _unpack(reply, partial))
        with writing(out):
            for entry in partial.iterdir():
                entry.rename(out / entry.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # It goes only if it is empty.
                out.rmdir()


def _unpack(reply: HTTPResponse, folder: Path) -> None:
    count = 0
    try:
        with tarfile.open(fileobj=reply, mode="r|") as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                content = archive.extractfile(member) if member.isreg() else None
                if content is None or path.is_absolute() or ".." in path.parts:
                    raise RunError(f"the store sent {member.name!r}, which is no file of a results folder")
                save_stream(content, folder / path)
                count += 1
    except tarfile.TarError as error:
        raise HTTPException(f"the download broke off: {error}") from error
    if str(count) != reply.headers[FILE_COUNT_HEADER]:
        raise HTTPException(f"the download broke off after {count} files")
