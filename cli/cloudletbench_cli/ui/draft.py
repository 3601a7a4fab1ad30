"""The schema of the page's forms, what they hold as a manifest, and what `validate` says of it."""

import bisect
import contextlib
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError, writing
from cloudletbench.manifests import Manifests
from cloudletbench.manifests.documents import Mistake, parse_documents
from cloudletbench.manifests.objects import KINDS
from cloudletbench.manifests.review import review_anywhere
from cloudletbench.plan.checks import RUN_CLUSTER
from cloudletbench.records import Record
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.methods import METHODS
from cloudletbench.schema.openapi import RULES, Schema, structural_schema
from cloudletbench.text.scalars import dump_yaml
from cloudletbench.units import PATTERN_NAMES
from cloudletbench_cli.inputs import check_domains
from cloudletbench_cli.ui.workspace import Workspace, files_outside

TYPED = "$yaml"
"""{TYPED: text} stands for what the text means in YAML, so that the page needs no parser of its own."""

Where = Literal["local", "cluster"]


class Draft(Record):
    documents: list[dict[str, Any]]
    folder: str = "."
    """Where its relative paths start, and where it is saved."""
    where: Where = "local"


class Finding(Record):
    document: int
    field: FieldPath
    message: str


class Checked(Record):
    manifest: str
    mistakes: list[Finding]
    notes: list[Finding] = []
    experiment: str | None = None
    """Its name, if nothing keeps it from running."""
    namespace: str | None = None
    """If the manifest names one."""


def check(draft: Draft, workspace: Workspace) -> Checked:
    texts, refused = _written(draft, workspace)
    manifest = "---\n".join(texts)
    if refused:
        return Checked(manifest=manifest, mistakes=refused)
    with as_file(manifest, workspace.inside(draft.folder)) as path:
        manifests = Manifests([path])
    review = review_anywhere(manifests, cache=default_cache(), check_domains=check_domains)
    here = [m for r in manifests.resources for m in manifests.mistakes_of(r, where="local")]
    there = [m for r in manifests.resources for m in manifests.mistakes_of(r, where=draft.where)]
    mistakes = [*review.mistakes, *(m for m in there if RUN_CLUSTER not in m.message)]
    notes = [note for note in review.notes if note not in mistakes and note not in here]
    last_lines = list(itertools.accumulate(text.count("\n") + 1 for text in texts))

    def findings(found: list[Mistake]) -> list[Finding]:
        return [
            Finding(document=bisect.bisect_left(last_lines, m.line or 0), field=m.field, message=m.message)
            for m in dict.fromkeys(found)
        ]

    checked = Checked(manifest=manifest, mistakes=findings(mistakes), notes=findings(notes))
    if mistakes:
        return checked
    try:
        name = manifests.experiment().name
    except InputError:
        message = "the page runs a manifest with exactly one Experiment"
        return Checked(manifest=manifest, mistakes=[Finding(document=0, field=(), message=message)])
    namespace = next(filter(None, (r.metadata.namespace for r in manifests.resources)), None)
    return checked.model_copy(update={"experiment": name, "namespace": namespace})


def confined_manifest(draft: Draft, workspace: Workspace) -> str:
    """It may still have mistakes, but names no file outside."""
    texts, refused = _written(draft, workspace)
    if refused:
        raise InputError(refused[0].message)
    return "---\n".join(texts)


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


def _written(draft: Draft, workspace: Workspace) -> tuple[list[str], list[Finding]]:
    """Each document's YAML, and the reasons for not going on to read it."""
    folder, texts, refused = workspace.inside(draft.folder), [], []
    for index, typed in enumerate(draft.documents):
        found: list[tuple[FieldPath, str]] = []
        document = _read(typed, (), found)
        found += files_outside(document, folder, workspace, on_cluster=draft.where == "cluster")
        refused += [Finding(document=index, field=field, message=message) for field, message in found]
        texts.append(dump_yaml([document]))
    return texts, refused


def _read(value: Any, field: FieldPath, unreadable: list[tuple[FieldPath, str]]) -> Any:
    if isinstance(value, list):
        return [_read(item, (*field, index), unreadable) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if TYPED not in value:
        return {key: _read(item, (*field, key), unreadable) for key, item in value.items()}
    mistakes: list[Mistake] = []
    documents = parse_documents("", str(value[TYPED]).encode(errors="replace"), mistakes)
    unreadable += [(field, mistake.message) for mistake in mistakes]
    return documents[0].root.value if documents else None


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
        elif need := re.fullmatch(r"(\w+) needs (\w+)", rule["message"]):
            form.setdefault("needs", []).append(list(need.groups()))
    if "items" in schema:
        form["items"] = _for_forms(schema["items"])
    if "properties" in schema:
        form["properties"] = {name: _for_forms(field) for name, field in schema["properties"].items()}
    return form
