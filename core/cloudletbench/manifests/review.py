"""All that can be found out about manifests without running them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import Mistake
from cloudletbench.manifests.loader import Manifests
from cloudletbench.plan.accuracy_checks import check_trace_labels
from cloudletbench.plan.checks import RUN_CLUSTER, step_mismatches
from cloudletbench.plan.conversation_checks import check_conversations
from cloudletbench.plan.link_traces import check_link_traces, link_trace_digests, pin_link_traces
from cloudletbench.plan.points import application_points
from cloudletbench.plan.reach import USE_SIMULATE
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.user_checks import check_group
from cloudletbench.plan.vision_checks import WEIGHTS_PATH, missing_weights
from cloudletbench.resources.base import Resource
from cloudletbench.resources.data_sets import DataSetError
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.traces.sources import materialise

_ELSEWHERE = "is not beside the manifest, so only a cluster that has it can run this"

CheckDomains = Callable[[Domains, Path], list[str]]
"""Takes the cache too. It returns notes, or raises InputError."""


@dataclass
class Review:
    mistakes: list[Mistake] = field(default_factory=list)
    notes: list[Mistake] = field(default_factory=list)
    """What is right in some places only, or could not be checked."""
    opened_populations: set[str] = field(default_factory=set)
    """Those whose link traces were read as an Experiment plays them."""


def review_for_cluster(manifests: Manifests) -> Review:
    """Judges the files as `kubectl apply` would send them."""
    review = Review(list(manifests.mistakes))
    for resource in manifests.resources:
        review.mistakes += manifests.mistakes_of(resource, where="cluster")
        if isinstance(resource, Experiment):
            review.notes += manifests.missing_references(resource, advice="it must be in the cluster already")
    return review


def review_anywhere(
    manifests: Manifests, *, cache: Path, check_domains: CheckDomains | None = None
) -> Review:
    """Refuses only what would start neither here nor on a cluster, and opens the local files."""
    review = Review(list(manifests.mistakes))
    trace_sets = [resource for resource in manifests.resources if isinstance(resource, TraceSet)]
    recordings = {
        each.name: info for each in trace_sets if (info := _open_recording(manifests, each, cache, review))
    }
    if check_domains:
        for trace_set in trace_sets:
            mistakes, notes = review_domains(manifests, trace_set, check_domains, cache)
            review.mistakes += mistakes
            review.notes += notes
    for resource in manifests.resources:
        _review_resource(manifests, resource, recordings, review)
    for resource in manifests.resources:
        if isinstance(resource, UserPopulation) and resource.name not in review.opened_populations:
            own = _review_link_traces(manifests, resource)
            review.mistakes += own.mistakes
            review.notes += own.notes
    return review


def _review_resource(
    manifests: Manifests, resource: Resource, recordings: dict[str, TraceInfo], review: Review
) -> None:
    anywhere = manifests.mistakes_of(resource, where=None)
    here = manifests.mistakes_of(resource, where="local")
    review.mistakes += anywhere
    review.notes += [mistake for mistake in here if mistake not in anywhere]
    if not isinstance(resource, Experiment):
        return
    review.mistakes += manifests.missing_references(resource)
    if anywhere or not (setup := manifests.unchecked_setup(resource)):
        return
    _open_link_traces(manifests, setup, review)
    for message, in_image in missing_weights(setup, manifests.working_folder(resource)).items():
        findings = review.notes if in_image else review.mistakes
        findings.append(manifests.mistake(resource, ("spec", *WEIGHTS_PATH), message))
    if here and (on_cluster := _cluster_mistakes(manifests, resource)):
        review.mistakes += here + on_cluster
    for message in step_mismatches(setup, recordings):
        review.notes.append(manifests.mistake(resource, ("spec", "backend"), message))
    try:
        for point in application_points(setup) if recordings and setup.population else ():
            if info := recordings.get(point.trace_set):
                check_conversations(point, info)
                for group in point.groups:
                    check_group(group, info)
        check_trace_labels(setup, recordings)
    except InputError as error:
        review.mistakes.append(manifests.mistake(resource, ("spec", "traceSet"), str(error)))


def _open_recording(
    manifests: Manifests, trace_set: TraceSet, cache: Path, review: Review
) -> TraceInfo | None:
    """If it is on this machine."""
    recording = trace_set.spec.recording
    if trace_set.spec.conversations:
        return _open_conversations(manifests, trace_set, cache, review)
    if recording and (recording.path or recording.digest):
        try:
            return materialise(trace_set.spec, cache=cache)[1]
        except InputError as error:
            source, findings = ("path", review.mistakes) if recording.path else ("digest", review.notes)
            if recording.annotations and str(error).startswith(recording.annotations):
                source = "annotations"
            findings.append(manifests.mistake(trace_set, ("spec", "recording", source), str(error)))
    return None


def _open_conversations(
    manifests: Manifests, trace_set: TraceSet, cache: Path, review: Review
) -> TraceInfo | None:
    if not (spec := trace_set.spec).is_at_hand:
        return None
    try:
        info = materialise(spec, cache=cache)[1]
    except InputError as error:
        findings = review.notes if spec.digest else review.mistakes
        findings.append(manifests.mistake(trace_set, ("spec", "conversations"), str(error)))
        return None
    review.notes += [
        manifests.mistake(trace_set, ("spec", "conversations"), note) for note in info.conversation_notes
    ]
    return info


def _open_link_traces(manifests: Manifests, setup: Setup, review: Review) -> None:
    if setup.population is None:
        return
    review.opened_populations.add(setup.population.name)
    found: set[str] = set()
    try:
        pinned = pin_link_traces(
            setup,
            population_folder=manifests.folder_of(setup.population),
            experiment_folder=manifests.folder_of(setup.experiment),
            put=lambda digest, _: found.add(digest),
        )
    except InputError as error:
        own = _review_link_traces(manifests, setup.population).mistakes
        if setup.spec.sweep and not any(mistake.message == str(error) for mistake in own):
            own.append(manifests.mistake(setup.experiment, ("spec", "sweep"), str(error)))
        own = own or [manifests.mistake(setup.population, ("spec",), str(error))]
        review.mistakes += [mistake for mistake in own if mistake not in review.mistakes]
        return
    for digest in sorted(link_trace_digests(pinned) - found):
        review.notes.append(
            manifests.mistake(setup.population, ("spec",), f"the link trace {digest} {_ELSEWHERE}")
        )


def _review_link_traces(manifests: Manifests, population: UserPopulation) -> Review:
    review = Review()
    for where, error in check_link_traces(population.spec, manifests.folder_of(population)):
        findings, message = (review.mistakes, str(error)) if error else (review.notes, f"it {_ELSEWHERE}")
        findings.append(manifests.mistake(population, ("spec", *where), message))
    return review


def _cluster_mistakes(manifests: Manifests, experiment: Experiment) -> list[Mistake]:
    """Those that neither `run --cluster` nor `simulate` mends."""
    mistakes = manifests.mistakes_of(experiment, where="cluster")
    return [m for m in mistakes if RUN_CLUSTER not in m.message and USE_SIMULATE not in m.message]


def review_domains(
    manifests: Manifests, trace_set: TraceSet, check: CheckDomains, cache: Path
) -> tuple[list[Mistake], list[Mistake]]:
    """Mistakes and notes."""
    if (domains := trace_set.spec.domains) is None:
        return [], []

    def at(message: object, *field: str | int) -> Mistake:
        return manifests.mistake(trace_set, ("spec", "domains", *field), str(message))

    sets = domains.data_sets
    if afar := next((field for field, entry in sets.items() if entry.url or entry.claim or entry.zoo), None):
        return [], [at("this data set was not opened, so the classes and the shift are not checked", *afar)]
    try:
        if domains.digest:
            materialise(trace_set.spec, cache=cache)
            return [], []
        return [], [at(note) for note in check(domains, cache)]
    except InputError as error:
        if domains.digest:
            return [], [at(error, "digest")]
        about = error.data_set if isinstance(error, DataSetError) else None
        return [at(error, *next((field for field, entry in sets.items() if entry is about), ()))], []
