"""Gathers the resources of several files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.manifests.descriptor_sets import with_descriptor_sets_read
from cloudletbench.manifests.dicts import ManifestDict
from cloudletbench.manifests.documents import (
    MAX_MANIFEST_BYTES,
    MAX_MISTAKES,
    Document,
    ManifestError,
    Mistake,
    parse_documents,
    parse_value,
)
from cloudletbench.manifests.files import ManifestFile, files_at, read_manifest
from cloudletbench.manifests.objects import (
    kind_of,
    looks_like_an_object,
    objects_in,
    parse_resource,
    relevant_mistakes,
)
from cloudletbench.plan.checks import Where, resource_problems, setup_problems
from cloudletbench.plan.setup import Setup, trace_set_names
from cloudletbench.resources.backend import ApplicationSettings
from cloudletbench.resources.base import FieldPath, Resource, format_path
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.footprint import Footprint, FootprintSource
from cloudletbench.resources.messages import closest, describe
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.text.files import FileError, read_bytes


def read_footprint(path: Path) -> Footprint:
    """From JSON or YAML. Raises InputError."""
    not_one = f"{path} is not a footprint, or is cut short; `cloudletbench footprint` writes one"
    try:
        written = parse_value(str(path), read_bytes(path, limit=MAX_MANIFEST_BYTES, noun="a footprint"))
    except FileError as error:
        raise InputError(f"cannot read the footprint {error}") from None
    except InputError as error:
        raise InputError(f"{not_one}\n{error}") from None
    if not isinstance(written, dict) or not {"kinds", "steps"} & written.keys():
        raise InputError(not_one)
    if isinstance(version := written.get("formatVersion"), int) and version > 1:
        raise InputError(f"{path} is a footprint of format {version}: upgrade cloudletbench")
    try:
        return Footprint.parse(written)
    except ValidationError as invalid:
        # A misspelt field is missing too, and says more.
        first = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        detail = filter(None, (format_path(first["loc"]), describe(first, Footprint)))
        raise InputError(f"the footprint {path} is damaged ({': '.join(detail)})") from None


def with_footprint_read(experiment: Experiment, folder: Path) -> Experiment:
    """Swaps the path for the content, so that results and clusters need no other file. Raises InputError."""
    backend = _with_footprint(experiment.spec.backend, folder)
    if backend.pools:
        backend = backend.model_copy(update={"pools": [_with_footprint(p, folder) for p in backend.pools]})
    return experiment.model_copy(update={"spec": experiment.spec.model_copy(update={"backend": backend})})


_Settings = TypeVar("_Settings", bound=ApplicationSettings)


def _with_footprint(settings: _Settings, folder: Path) -> _Settings:
    if settings.footprint is None or settings.footprint.path is None:
        return settings
    # Path.expanduser would raise for an unknown user.
    footprint = read_footprint(folder / os.path.expanduser(settings.footprint.path))  # noqa: PTH111
    return settings.model_copy(update={"footprint": FootprintSource(inline=footprint)})


Source = Path | ManifestDict
_Kind = TypeVar("_Kind", bound=Resource)


@dataclass(frozen=True)
class _Entry:
    resource: Resource | None
    """None if it has mistakes. It keeps its name, so that references to it are not reported too."""
    document: Document
    folder: Path
    working_folder: Path


class Manifests:
    """What could be read of the files. `load_manifests` returns one only if `mistakes` is empty."""

    def __init__(self, sources: Sequence[Source], *, read_footprints: bool = True) -> None:
        self._reads_footprints = read_footprints
        self.mistakes: list[Mistake] = []
        self.notes: list[str] = []
        """What did not carry over from an EdgeDroid configuration."""
        self._entries: dict[tuple[type[Resource], str], _Entry] = {}
        self.secrets: dict[str, dict[str, Any]] = {}
        """Kubernetes Secrets as written, by name. Only a local run reads them."""
        self.others: list[str] = []
        """The kind and name of each object that is another project's, such as "ConfigMap settings"."""
        self._may_lack_resources = False
        self._given = ", ".join(map(str, sources))
        self._read_all(sources)
        if not (self._entries or self.mistakes):
            self.mistakes.append(
                Mistake(self._given, None, (), "there is no Experiment, TraceSet or UserPopulation in it")
            )

    @property
    def resources(self) -> list[Resource]:
        """In the order of the files. A TraceSet's paths are absolute."""
        return [entry.resource for entry in self._entries.values() if entry.resource]

    def as_spelt(self, resource: Resource) -> dict[str, Any]:
        """`resource.written()`, with all that is unchanged spelt as in the file: 60s does not become 1m."""
        in_file = self._entries[type(resource), resource.name].document.root.value
        parsed = type(resource).parse({**in_file, "kind": type(resource).__name__}).written()
        written = resource.written()
        return written | {"spec": _respelt(written["spec"], parsed["spec"], in_file["spec"])}

    def folder_of(self, resource: Resource) -> Path:
        """Where the resource's relative paths start."""
        return self._entries[type(resource), resource.name].folder

    def working_folder(self, experiment: Experiment) -> Path:
        """Where its command starts, and the user's own modules and weights are."""
        return self._entries[Experiment, experiment.name].working_folder

    def mistake(self, resource: Resource, field: FieldPath, message: str) -> Mistake:
        return self._entries[type(resource), resource.name].document.mistake(field, message)

    def experiment(self, name: str | None = None) -> Experiment:
        """The named Experiment, or the only one."""
        return self._choose(Experiment, name, "--experiment")

    def trace_set(self, name: str | None = None) -> TraceSet:
        return self._choose(TraceSet, name, "--trace-set")

    def setup(self, name: str | None = None, *, where: Where = None) -> Setup:
        """An Experiment with what it refers to, checked at every point."""
        experiment = self.experiment(name)
        if mistakes := self.missing_references(experiment) or self.mistakes_of(experiment, where=where):
            raise ManifestError(mistakes)
        setup = self.unchecked_setup(experiment)
        assert setup is not None
        return setup

    def population_of(self, experiment: Experiment) -> UserPopulation | None:
        named = experiment.spec.population
        return self._find(UserPopulation, named) if named else None

    def unchecked_setup(self, experiment: Experiment) -> Setup | None:
        """None unless all that it refers to was read."""
        named, population = experiment.spec.population, self.population_of(experiment)
        names = trace_set_names(experiment.spec, population)
        trace_sets = {name: found for name in names if (found := self._find(TraceSet, name))}
        is_whole = (population or not named) and len(trace_sets) == len(names)
        return Setup(experiment, population, trace_sets) if is_whole else None

    def mistakes_of(self, resource: Resource, *, where: Where) -> list[Mistake]:
        """For an Experiment, also those that show only together with what it refers to."""
        setup = self.unchecked_setup(resource) if isinstance(resource, Experiment) else None
        problems = setup_problems(setup, where) if setup else resource_problems(resource, where)
        return [self.mistake(problem.resource, problem.field, problem.message) for problem in problems]

    def missing_references(
        self, experiment: Experiment, advice: str = "add the file that defines it"
    ) -> list[Mistake]:
        if self._may_lack_resources:
            return []
        spec = experiment.spec
        wanted: list[tuple[type[Resource], str, Resource, FieldPath]] = []
        if spec.population:
            wanted.append((UserPopulation, spec.population, experiment, ("population",)))
        for name in trace_set_names(spec, None):
            wanted.append((TraceSet, name, experiment, ("traceSet" if name == spec.trace_set else "sweep",)))
        if population := self.population_of(experiment):
            groups = enumerate(population.spec.groups or ())
            wanted += [
                (TraceSet, g.trace_set, population, ("groups", n, "traceSet"))
                for n, g in groups
                if g.trace_set
            ]
        mistakes = []
        for kind, name, holder, field in wanted:
            if (kind, name) not in self._entries:
                match = closest(name, [known for of_kind, known in self._entries if of_kind is kind])
                remedy = f"did you mean {match}?" if match else advice
                message = f"there is no {kind.__name__} {name} in these files; {remedy}"
                mistakes.append(self.mistake(holder, ("spec", *field), message))
        return mistakes

    def _choose(self, kind: type[_Kind], name: str | None, option: str) -> _Kind:
        found = {resource.name: resource for resource in self.resources if isinstance(resource, kind)}
        if not found:
            raise InputError(f"there is no {kind.__name__} in {self._given}")
        if name is None and len(found) > 1:
            raise InputError(
                f"there are several {kind.__name__}s; choose with {option} from {', '.join(found)}"
            )
        if name is not None and name not in found:
            raise InputError(f"there is no {kind.__name__} {name}, only {', '.join(found)}")
        return found[name or next(iter(found))]

    def _find(self, kind: type[_Kind], name: str) -> _Kind | None:
        entry = self._entries.get((kind, name))
        return entry.resource if entry and isinstance(entry.resource, kind) else None

    def _read_all(self, sources: Sequence[Source]) -> None:
        seen: set[str] = set()
        for source in sources:
            if not isinstance(source, ManifestDict):
                self._read_path(source, seen)
            elif file := source.as_file(self.mistakes):
                self._read(file, is_named=True, first_line=0)
            else:
                self._may_lack_resources = True

    def _read_path(self, path: Path, seen: set[str]) -> None:
        with self._noting_errors(path):
            for file in files_at(path):
                if (real := os.path.realpath(file)) not in seen:
                    seen.add(real)
                    with self._noting_errors(file):
                        is_named = file == path
                        self._read(read_manifest(file, is_named=is_named), is_named=is_named)

    @contextmanager
    def _noting_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            reasons = (line.removeprefix(f"{path}:").strip() for line in str(error).splitlines())
            self.mistakes += (Mistake(str(path), None, (), reason) for reason in reasons)
            self._may_lack_resources = True

    def _read(self, file: ManifestFile, *, is_named: bool, first_line: int = 1) -> None:
        """In a file that was only found in a folder, what is no Kubernetes object is no mistake."""
        self.notes += file.notes
        found: list[Mistake] = []
        documents = parse_documents(file.name, file.content, found, first_line=first_line)
        objects = [item for whole in documents for item in objects_in(whole)]
        self._may_lack_resources |= any(not mistake.field for mistake in found)
        used = [document for document in objects if self._take(document, file, is_named=is_named)]
        self.mistakes += relevant_mistakes(found, objects, used)

    def _take(self, document: Document, file: ManifestFile, *, is_named: bool) -> bool:
        """Whether it is of any use here."""
        is_object = looks_like_an_object(document)
        if len(self.mistakes) >= MAX_MISTAKES or not (is_named or is_object):
            return False
        if kind := kind_of(document, self.mistakes):
            self._add(kind, document, file)
            return True
        if not is_object:
            return False
        written, name = document.root.value, _metadata(document, "name")
        self.others.append(f"{written.get('kind')} {name or ''}".rstrip())
        if is_secret := written.get("kind") == "Secret":
            self.secrets[str(name)] = written
        return bool(is_secret)

    def _add(self, kind: type[Resource], document: Document, file: ManifestFile) -> None:
        resource, folder = parse_resource(kind, document, self.mistakes), file.folder
        name = document.node_at(("metadata", "name"))
        if name is None:
            self._may_lack_resources = True
        elif first := self._entries.get((kind, str(name.value))):
            other = first.document.mistake(("metadata", "name"), "")
            message = f"{kind.__name__} {name.value} is defined twice; it is also at {other.place}"
            if len({_metadata(each, "namespace") for each in (document, first.document)} - {None}) > 1:
                message += "; give the resources of one namespace at a time"
            self.mistakes.append(document.mistake(("metadata", "name"), message))
        else:
            if isinstance(resource, TraceSet):
                resource = resource.model_copy(update={"spec": resource.spec.relative_to(folder)})
            try:
                if isinstance(resource, Experiment) and self._reads_footprints:
                    resource = with_footprint_read(resource, folder)
            except InputError as error:
                self.mistakes.append(document.mistake(("spec", "backend", "footprint", "path"), str(error)))
                resource = None
            if isinstance(resource, Experiment) and self._reads_footprints:
                faults: list[tuple[FieldPath, str]] = []
                resource = with_descriptor_sets_read(resource, folder, faults)
                self.mistakes += (document.mistake(field, message) for field, message in faults)
                resource = None if faults else resource
            self._entries[kind, str(name.value)] = _Entry(resource, document, folder, file.origin or folder)


def _respelt(now: Any, parsed: Any, in_file: Any) -> Any:
    if now == parsed:
        return in_file
    if isinstance(now, dict) and isinstance(parsed, dict) and isinstance(in_file, dict):
        # What parsing filled in, such as a data set's name, is filled in again by whoever reads it.
        keys = [key for key in now if key in in_file or now[key] != parsed.get(key)]
        return {key: _respelt(now[key], parsed.get(key), in_file.get(key)) for key in keys}
    if all(isinstance(each, list) and len(each) == len(now) for each in (now, parsed, in_file)):
        return list(map(_respelt, now, parsed, in_file))
    return now


def _metadata(document: Document, field: str) -> str | None:
    node = document.node_at(("metadata", field))
    return None if node is None or node.value is None else str(node.value)


def load_manifests(sources: Sequence[Source]) -> Manifests:
    """Takes files, folders, dicts, and `-` for standard input. Raises InputError with every mistake."""
    manifests = Manifests(sources)
    if manifests.mistakes:
        raise ManifestError(manifests.mistakes)
    return manifests
