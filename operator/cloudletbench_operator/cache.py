"""Which Experiments there are, for waking the right ones. It is a hint that the watches keep fresh."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from cloudletbench.plan.setup import trace_set_names
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench_operator.kube import Key
from cloudletbench_operator.reconcile.decision import QueueEntry, QueuePosition, queue_position
from cloudletbench_operator.reconcile.references import digest_of
from cloudletbench_operator.settings import Object


def references_of(experiment: Object) -> list[Key]:
    namespace = experiment["metadata"]["namespace"]
    try:
        spec = ExperimentSpec.parse(experiment.get("spec", {}))
    except ValidationError:
        return []
    trace_sets = [Key("TraceSet", namespace, name) for name in trace_set_names(spec, None)]
    population = [Key("UserPopulation", namespace, spec.population)] if spec.population else []
    return [*population, *trace_sets]


def played_by(resource: Object) -> list[Key]:
    """The TraceSets of a UserPopulation's groups."""
    groups = resource.get("spec", {}).get("groups") or ()
    names = (group.get("traceSet") for group in groups if resource["kind"] == "UserPopulation")
    return [Key("TraceSet", resource["metadata"]["namespace"], name) for name in names if name]


def accepted_references(experiment: Object) -> list[Key]:
    namespace, status = experiment["metadata"]["namespace"], experiment.get("status") or {}
    return [Key(each["kind"], namespace, each["name"]) for each in status.get("references", ())]


class _Cached(NamedTuple):
    entry: QueueEntry
    uid: str
    references: list[Key] | None
    """Only while it waits."""
    accepted_with: list[Key]


class ExperimentCache:
    def __init__(self, queue_front: int) -> None:
        self._queue_front = queue_front
        self._experiments: dict[Key, _Cached] = {}
        self._by_phase: defaultdict[str | None, list[QueueEntry]] = defaultdict(list)
        self._digests: dict[Key, str] = {}
        self._played_by: dict[Key, list[Key]] = {}

    def replace(self, experiments: Sequence[Object]) -> None:
        """A watch that was cut off misses deletions."""
        for key in self._experiments.keys() - set(map(Key.of, experiments)):
            self.forget(key)
        for experiment in experiments:
            self.note(experiment)

    def note(self, experiment: Object) -> bool:
        """Returns whether the queue may have moved."""
        key, entry, uid = Key.of(experiment), QueueEntry.of(experiment), experiment["metadata"]["uid"]
        before, references = self._experiments.get(key), None
        if entry.phase in (None, "Pending", "Queued", "Suspended"):
            # What an Experiment refers to cannot be edited.
            known = before.references if before and before.uid == uid else None
            references = references_of(experiment) if known is None else known
        self.forget(key)
        self._experiments[key] = _Cached(entry, uid, references, accepted_references(experiment))
        bisect.insort(self._by_phase[entry.phase], entry)
        # One that joins moves it too: it may be older than some that are queued.
        entries = {entry, before.entry} if before else {entry}
        has_changed = before is None or before.entry != entry
        return has_changed and any(each.phase in ("Running", "Queued") for each in entries)

    def forget(self, key: Key) -> None:
        if cached := self._experiments.pop(key, None):
            entries = self._by_phase[cached.entry.phase]
            del entries[bisect.bisect_left(entries, cached.entry)]

    def is_running(self, key: Key) -> bool:
        return key in self._experiments and self._experiments[key].entry.phase == "Running"

    def queue_position(self, experiment: Object) -> QueuePosition:
        """Behind the queue's front it is always the same, so nothing changes there when the queue moves."""
        front = self._by_phase["Queued"][: self._queue_front]
        position = queue_position(QueueEntry.of(experiment), [*self._by_phase["Running"], *front])
        return position if position.ahead < self._queue_front else QueuePosition(ahead=self._queue_front)

    def queue_front(self) -> list[Key]:
        """With the one that may just have been pushed out of it."""
        entries = self._by_phase["Queued"][: self._queue_front + 1]
        return [Key("Experiment", entry.namespace, entry.name) for entry in entries]

    def replace_references(self, references: Sequence[Object]) -> None:
        """Given all TraceSets and UserPopulations, so that a finished Experiment's pass need read none."""
        self._digests = {Key.of(reference): digest_of(reference) for reference in references}
        self._played_by = {Key.of(each): keys for each in references if (keys := played_by(each))}

    def note_reference(self, reference: Object, *, deleted: bool) -> list[Key]:
        """Returns the Experiments that it concerns, oldest first."""
        key = Key.of(reference)
        before = self._digests.pop(key, None)
        self._played_by.pop(key, None)
        if not deleted:
            self._digests[key] = digest_of(reference)
            self._played_by |= {key: keys} if (keys := played_by(reference)) else {}
        named = {key, *(population for population, keys in self._played_by.items() if key in keys)}
        has_changed = before != self._digests.get(key)
        concerned = [
            experiment
            for experiment, cached in self._experiments.items()
            if named.intersection(cached.references or ()) or (has_changed and key in cached.accepted_with)
        ]
        return sorted(concerned, key=lambda experiment: self._experiments[experiment].entry)

    def digests_for(self, experiment: Object) -> dict[tuple[str, str], str]:
        known = (key for key in accepted_references(experiment) if key in self._digests)
        return {(key.kind, key.name): self._digests[key] for key in known}

    def phases(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for phase, entries in self._by_phase.items():
            counts[phase or "Pending"] += len(entries)
        return counts
