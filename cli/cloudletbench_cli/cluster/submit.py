"""Gets an Experiment onto the cluster, or finds the same one already there."""

from dataclasses import replace
from typing import Any, TypeVar

from pydantic import ValidationError
from rich.console import Console

from cloudletbench.errors import InputError, RunError
from cloudletbench.manifests import Manifests
from cloudletbench.manifests.documents import ManifestError
from cloudletbench.plan.accuracy_checks import check_trace_labels
from cloudletbench.plan.checks import resource_problems, setup_problems
from cloudletbench.plan.differences import differences
from cloudletbench.plan.setup import Setup, trace_set_names
from cloudletbench.resources.base import GROUP, Resource
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import ExperimentStatus, Reference
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.results import layout
from cloudletbench.store.client import StoredResults
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import ExperimentKey
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.results import read_state
from cloudletbench_cli.cluster.uploads import Uploads, as_list
from cloudletbench_cli.inputs import pin_links

_Kind = TypeVar("_Kind", bound=Resource)


def submit(
    manifests: Manifests, experiment: Experiment, kubectl: Kubectl, store: StoreConnection, console: Console
) -> ExperimentKey:
    """Nothing in the cluster changes unless every check passes."""
    existing = kubectl.get_resource(Experiment, experiment.name)
    key = ExperimentKey(kubectl.namespace, existing["metadata"]["uid"]) if existing else None
    stored = key and read_state(store, key) and StoredResults(store, key.route).get(layout.MANIFESTS)
    frozen = Setup.from_yaml(stored) if stored else None
    uploads = Uploads()
    setup = _pinned(_gather(manifests, experiment, kubectl, frozen), manifests, uploads)
    given = [r for r in setup.resources if _in_files(manifests, r)]
    _check(setup, manifests)
    if existing:
        theirs: list[Resource] = frozen.resources if frozen else [_parse(Experiment, existing)]
        accepted = [] if frozen else ExperimentStatus.model_validate(existing.get("status", {})).references
        found = [*differences(theirs, given), *_accepted_otherwise(given, accepted or [])]
        deletion = f"kubectl delete experiments.{GROUP} {experiment.name} {kubectl.options}"
        if found:  # Or the user would take another experiment's numbers for those of their files.
            raise InputError(
                f"Experiment {experiment.name} exists in namespace {kubectl.namespace}, and differs from the "
                f"files. {'; '.join(found)}\nRename yours, or delete that one, whose results are kept: "
                + deletion
            )
        has_ended = existing.get("status", {}).get("phase") in ("Complete", "Failed")
        console.print(f"Reattached to Experiment {experiment.name}", soft_wrap=True)
        if has_ended:
            console.print(f"It has ended already. To measure afresh, first run: {deletion}", soft_wrap=True)
        if key and (frozen or has_ended):
            return key
        given.remove(setup.experiment)  # As it is there, it may have been suspended.
    for trace_set in setup.trace_sets.values():
        uploads.require(store, kubectl.namespace, trace_set)
    documents = as_list(given, manifests)
    if given:
        _try_applying(documents, kubectl)
    uploads.send(store, kubectl.namespace, console)
    if given:
        console.print(kubectl.run("apply", "--filename=-", stdin=documents).strip(), soft_wrap=True)
    if (applied := kubectl.get_resource(Experiment, experiment.name)) is None:
        raise RunError(f"Experiment {experiment.name} was deleted as soon as it was applied")
    return ExperimentKey(kubectl.namespace, applied["metadata"]["uid"])


def _try_applying(documents: str, kubectl: Kubectl) -> None:
    """kubectl applies what it can, so a refused Experiment would leave its population changed."""
    try:
        kubectl.run("apply", "--dry-run=server", "--filename=-", stdin=documents)
    except RunError as refusal:
        raise RunError(f"nothing was changed, since in a dry run {refusal}") from None


def _gather(manifests: Manifests, experiment: Experiment, kubectl: Kubectl, frozen: Setup | None) -> Setup:
    """What the files lack is taken from the cluster."""
    known = [*manifests.resources, *(frozen.resources if frozen else ())]

    def find(kind: type[_Kind], name: str) -> _Kind:
        for resource in known:
            if isinstance(resource, kind) and resource.name == name:
                return resource
        if found := kubectl.get_resource(kind, name):
            return _parse(kind, found)
        raise InputError(
            f"{kind.__name__} {name} is neither in the files nor in namespace {kubectl.namespace}"
        )

    population = find(UserPopulation, named) if (named := experiment.spec.population) else None
    names = trace_set_names(experiment.spec, population)
    return Setup(experiment, population, {name: find(TraceSet, name) for name in names})


def _pinned(setup: Setup, manifests: Manifests, uploads: Uploads) -> Setup:
    """Only paths in the user's own files are read: what others put in the cluster names nothing here."""
    trace_sets = {
        name: uploads.pin_if_local(trace_set) if _in_files(manifests, trace_set) else trace_set
        for name, trace_set in setup.trace_sets.items()
    }
    # Only this machine knows why an annotation file beside a recording was not used.
    pushed = {name: uploads.traces.get(each.spec.digest or "") for name, each in trace_sets.items()}
    check_trace_labels(setup, {name: found[1] for name, found in pushed.items() if found})
    population = setup.population
    is_ours = population and _in_files(manifests, population)
    if population and not is_ours and (problems := resource_problems(population, "cluster")):
        raise InputError("\n".join(map(str, problems)))
    return pin_links(replace(setup, trace_sets=trace_sets), manifests, uploads.link_traces)


def _check(setup: Setup, manifests: Manifests) -> None:
    problems = setup_problems(setup, "cluster")
    if not all(_in_files(manifests, problem.resource) for problem in problems):
        raise InputError("\n".join(map(str, problems)))
    if problems:
        raise ManifestError(manifests.mistake(p.resource, p.field, p.message) for p in problems)


def _accepted_otherwise(ours: list[Resource], accepted: list[Reference]) -> list[str]:
    digests = {(type(resource).__name__, resource.name): resource.spec_digest() for resource in ours}
    return [
        f"it was accepted with another {each.kind} {each.name}"
        for each in accepted
        if digests.get((each.kind, each.name), each.digest) != each.digest
    ]


def _in_files(manifests: Manifests, resource: Resource) -> bool:
    return any((type(r), r.name) == (type(resource), resource.name) for r in manifests.resources)


def _parse(kind: type[_Kind], found: dict[str, Any]) -> _Kind:
    try:
        return kind.parse(found)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = ".".join(map(str, error["loc"]))
        name = found["metadata"]["name"]
        raise InputError(f"{kind.__name__} {name} in the cluster: {where}: {error['msg']}") from None
