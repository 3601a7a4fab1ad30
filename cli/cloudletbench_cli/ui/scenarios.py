"""What a draft can start from: the examples, and the manifests in the workspace."""

from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES, ManifestError, Mistake, parse_documents
from cloudletbench.manifests.objects import objects_in
from cloudletbench.records import Record
from cloudletbench.resources.base import GROUP
from cloudletbench.results import layout
from cloudletbench.text.files import read_bytes
from cloudletbench.traces.folders import RECORDING_SUFFIXES
from cloudletbench_cli.examples import example_files, opening_comment, programs_of
from cloudletbench_cli.own_service import own_service_documents
from cloudletbench_cli.ui.draft import Draft
from cloudletbench_cli.ui.typed import YAML
from cloudletbench_cli.ui.workspace import Workspace

_MOST_LISTED = 300
_DATA_DEPTH = 3
_LARGEST_IN_JAVASCRIPT = 2**53 - 1


class Scenario(Record):
    name: str
    description: str
    draft: Draft


class Contents(Record):
    manifests: list[str]
    paths: list[str]
    """To suggest where a field takes a trace or a data set."""


class OwnService(Record):
    service: str
    """A command or an address."""
    video: str = ""
    path: str = ""
    form_field: str = ""


def own_service_draft(asked: OwnService) -> Draft:
    options = {"video": asked.video, "path": asked.path, "form_field": asked.form_field}
    return Draft(documents=own_service_documents(asked.service, **options))


def ready_scenarios() -> list[Scenario]:
    return [
        Scenario(name=name, description=opening_comment(path), draft=Draft(documents=_documents(path)))
        for name, path in example_files().items()
        if not programs_of(path)  # It would need that program beside it.
    ]


def assistant_draft() -> Draft:
    """The example without its stand-in. The page asks for the endpoint and the model."""
    documents = _documents(example_files()["assistant"])
    backend = next(document["spec"]["backend"] for document in documents if document["kind"] == "Experiment")
    del backend["command"]
    return Draft(documents=documents)


def open_manifest(name: str, workspace: Workspace) -> Draft:
    path = workspace.inside(name)
    if not path.is_file():
        raise InputError(f"there is no file {name}")
    return Draft(documents=_documents(path), folder=workspace.name_of(path.parent))


def list_contents(workspace: Workspace) -> Contents:
    manifests, paths = [], []
    for folder, files in workspace.folders():
        if layout.PROVENANCE in files:
            continue
        if 0 < len(folder.relative_to(workspace.root).parts) <= _DATA_DEPTH:
            paths.append(workspace.name_of(folder))
        for path in (folder / file for file in files):
            if path.suffix.lower() in (*RECORDING_SUFFIXES, ".jsonl"):
                paths.append(workspace.name_of(path))
            elif path.suffix in (".yaml", ".yml") and _holds_an_experiment(path):
                manifests.append(workspace.name_of(path))
    return Contents(manifests=manifests[:_MOST_LISTED], paths=paths[:_MOST_LISTED])


def _holds_an_experiment(path: Path) -> bool:
    try:
        return GROUP.encode() in _content(path) and any(
            d.get("kind") == "Experiment" for d in _documents(path)
        )
    except InputError as error:
        return isinstance(error, ManifestError)  # Opening it then shows what is wrong.


def _content(path: Path) -> bytes:
    return read_bytes(path, limit=MAX_MANIFEST_BYTES, noun="a manifest")


def _documents(path: Path) -> list[dict[str, Any]]:
    mistakes: list[Mistake] = []
    wholes = parse_documents(path.name, _content(path), mistakes)
    if mistakes:
        raise ManifestError(mistakes)
    values = (document.root.value for whole in wholes for document in objects_in(whole))
    return [_exact(value) for value in values if isinstance(value, dict)]


def _exact(value: Any) -> Any:
    """JavaScript would round a large seed."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    return {YAML: str(value)} if isinstance(value, int) and abs(value) > _LARGEST_IN_JAVASCRIPT else value
