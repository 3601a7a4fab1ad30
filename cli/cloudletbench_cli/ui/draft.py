"""The schema of the page's forms, what they hold as a manifest, and what `validate` says of it."""

import bisect
import contextlib
import itertools
import json
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError, writing
from cloudletbench.manifests import Manifests
from cloudletbench.manifests.documents import Mistake
from cloudletbench.manifests.objects import KINDS
from cloudletbench.manifests.review import review_anywhere
from cloudletbench.plan.checks import RUN_CLUSTER
from cloudletbench.records import Record
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.methods import METHODS
from cloudletbench.schema.openapi import RULES, Schema, structural_schema
from cloudletbench.text.scalars import dump_yaml
from cloudletbench.units import PATTERN_NAMES
from cloudletbench_cli.duration import describe_duration
from cloudletbench_cli.inputs import check_domains
from cloudletbench_cli.ui.findings import Finding, placed
from cloudletbench_cli.ui.named_files import files_outside, needed_files
from cloudletbench_cli.ui.typed import read_typed
from cloudletbench_cli.ui.workspace import Workspace

Where = Literal["local", "cluster"]


class Draft(Record):
    documents: list[dict[str, Any]]
    folder: str = "."
    """Where its relative paths start, and where it is saved."""
    where: Where = "local"


class Checked(Record):
    manifest: str
    mistakes: list[Finding]
    notes: list[Finding] = []
    experiment: str | None = None
    """Its name, if nothing keeps it from running."""
    namespace: str | None = None
    """If the manifest names one."""
    duration: str | None = None
    """How many runs, and how long."""
    files: list[str] = []
    """Those that it needs, as it names them."""
    commands: list[str] = []
    """Empty until a file in the folder holds exactly this manifest."""


def check(draft: Draft, workspace: Workspace) -> Checked:
    documents, refused = _read(draft, workspace)
    texts = [dump_yaml([document]) for document in documents]
    manifest, folder = "---\n".join(texts), workspace.inside(draft.folder)
    if refused:
        return Checked(manifest=manifest, mistakes=refused)
    with as_file(manifest, folder) as path:
        manifests = Manifests([path])
    review = review_anywhere(manifests, cache=default_cache(), check_domains=check_domains)
    here = [m for r in manifests.resources for m in manifests.mistakes_of(r, where="local")]
    on_cluster = [m for r in manifests.resources for m in manifests.mistakes_of(r, where="cluster")]
    there = [m for m in (here if draft.where == "local" else on_cluster) if RUN_CLUSTER not in m.message]
    mistakes = [*review.mistakes, *there]
    notes = [note for note in review.notes if note not in mistakes and note not in here]
    last_lines = list(itertools.accumulate(text.count("\n") + 1 for text in texts))

    def finding(mistake: Mistake) -> Finding:
        index = bisect.bisect_left(last_lines, mistake.line or 0)
        return placed(documents, index, mistake.field, mistake.message)

    files = needed_files(documents, folder, workspace)
    checked = Checked(
        manifest=_naming(files) + manifest,
        mistakes=list(map(finding, dict.fromkeys(mistakes))),
        notes=list(map(finding, dict.fromkeys(notes))),
        files=files,
    )
    if mistakes:
        return checked
    try:
        experiment = manifests.experiment()
    except InputError:
        message = "the page runs a manifest with exactly one Experiment"
        return Checked(manifest=manifest, mistakes=[Finding(document=0, field=(), message=message)])
    setup = manifests.unchecked_setup(experiment)
    saved = workspace.saved(folder, stem_of(experiment.name), checked.manifest)
    commands = ["validate", *["run"] * (not here)]
    commands += ["run --cluster"] * all(RUN_CLUSTER in m.message for m in on_cluster)
    file = saved and shlex.quote(f"./{name}" if (name := workspace.name_of(saved))[0] == "-" else name)
    return checked.model_copy(
        update={
            "experiment": experiment.name,
            "namespace": next(filter(None, (r.metadata.namespace for r in manifests.resources)), None),
            "duration": setup and describe_duration(setup, default_cache()),
            "commands": [f"cloudletbench {command} {file}" for command in commands if file],
        }
    )


def stem_of(experiment: str) -> str:
    return experiment[:200]


def _naming(files: list[str]) -> str:
    """In the manifest itself, since it travels alone."""
    listed = "".join(f"#   {json.dumps(file, ensure_ascii=not file.isprintable())}\n" for file in files)
    return f"# Bring these along. Relative paths start at this file.\n{listed}" if files else ""


def confined_manifest(draft: Draft, workspace: Workspace) -> str:
    """It may still have mistakes, but names no file outside."""
    documents, refused = _read(draft, workspace)
    if refused:
        raise InputError(refused[0].message)
    return dump_yaml(documents)


@contextlib.contextmanager
def as_file(manifest: str, folder: Path) -> Iterator[Path]:
    """In that folder, since relative paths start at the file."""
    with contextlib.ExitStack() as stack:
        with writing(folder):
            file = stack.enter_context(
                tempfile.NamedTemporaryFile(dir=folder, prefix=".cloudletbench-", suffix=".yaml", buffering=0)
            )
            file.write(manifest.encode())
        yield Path(file.name)


def _read(draft: Draft, workspace: Workspace) -> tuple[list[Any], list[Finding]]:
    """The documents as the manifest has them, and the reasons for not going on to check it."""
    folder, documents, refused = workspace.inside(draft.folder), [], []
    for index, typed in enumerate(draft.documents):
        found: list[tuple[FieldPath, str]] = []
        document = read_typed(typed, (), found)
        found += files_outside(document, folder, workspace, on_cluster=draft.where == "cluster")
        refused += [Finding(document=index, field=field, message=message) for field, message in found]
        documents.append(document)
    return documents, refused


def form_schemas() -> dict[str, Schema]:
    """By kind. It is the CRDs' schema, with what a form needs of the rules in place of their CEL."""
    return {name: _for_forms(structural_schema(kind)) for name, kind in KINDS.items()}


def method_schemas() -> dict[str, Schema]:
    """Of each built-in method's parameters, which the resources' own schema leaves open."""
    return {name: _for_forms(structural_schema(facts.parameters)) for name, facts in METHODS.items()}


def _for_forms(schema: Schema) -> Schema:
    form = {key: value for key, value in schema.items() if key not in (RULES, "pattern")}
    if unit := PATTERN_NAMES.get(schema.get("pattern", "")):
        form["unit"] = unit
    for rule in schema.get(RULES, ()):
        if choice := re.match(r"give exactly one of (\w+(?:, \w+)*)", rule["message"]):
            form["variants"] = choice[1].split(", ")
        elif choice := re.fullmatch(r"give (\w+), or one of (\w+(?:, \w+)*)", rule["message"]):
            form["instead"], form["variants"] = choice[1], choice[2].split(", ")
        elif choice := re.fullmatch(r"give at most one of (\w+(?:, \w+){3,})", rule["message"]):
            # Rules about two or three fields are clashes, and no choice among kinds.
            form.setdefault("variants", choice[1].split(", "))
            form["optional"] = True
        elif need := re.fullmatch(r"(\w+) needs (\w+)", rule["message"]):
            form.setdefault("needs", []).append(list(need.groups()))
    if "items" in schema:
        form["items"] = _for_forms(schema["items"])
    if "properties" in schema:
        form["properties"] = {name: _for_forms(field) for name, field in schema["properties"].items()}
    return form
