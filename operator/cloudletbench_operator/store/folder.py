"""One Experiment's results folder, and the rules by which it may change."""

import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from cloudletbench.records import Record
from cloudletbench.results import layout
from cloudletbench.results.attempt import (
    Assignment,
    AttemptManifest,
    Node,
    Provenance,
    Start,
    read_attempt_state,
    read_start,
    timestamp,
)
from cloudletbench.results.files import read_verdicts
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Verdict
from cloudletbench.results.summary import Headline
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench.store.records import ExperimentStart, ExperimentState, StoredExperiment
from cloudletbench_operator.store.access import Namespace
from cloudletbench_operator.store.volume import AttemptFile, Volume, attempt_file, visible_files

RESULTS = "results"
_ANALYSIS = "analysis.json"
_STRIPES = 16
_OWN_STRIPE = _STRIPES - 1


class AnalysisNotes(Record):
    """Kept beside the results folder, of which it is no part."""

    tries: int = 0
    """Of the job in hand. It is counted beforehand, in case the job takes the store down with it."""
    verdict_error: str | None = None
    summary_error: str | None = None
    headline: Headline | None = None


def create_folder(volume: Volume, namespace: Namespace, key: ExperimentKey, start: ExperimentStart) -> None:
    volume.require_room(len(start.manifests))
    provenance = start.provenance.model_copy(update={"namespace": namespace.name, "uid": key.uid})
    with volume.scratch() as draft:
        root = draft / RESULTS
        volume.write(root / layout.MANIFESTS, start.manifests.encode())
        volume.write(root / layout.PROVENANCE, provenance.to_json())
        for digest in set(start.link_traces):
            places = (volume.link_trace(folder, digest) for folder in namespace.folders)
            if (source := next(filter(volume.fetch, places), None)) is None:
                raise StoreRefusal(
                    "LinkTraceMissing",
                    f"namespace {namespace.name} has no link trace {digest}; "
                    "upload it with `cloudletbench trace push` or `cloudletbench run --cluster`",
                )
            target = root / layout.link_trace(digest)
            target.parent.mkdir(exist_ok=True)
            try:
                os.link(source, target)
            except OSError:  # Some network file systems have no hard links.
                shutil.copyfile(source, target)
        volume.publish(draft, volume.experiment(key))


class ExperimentFolder:
    """Its methods block, and may be called from any thread. All that it remembers is also on the volume."""

    def __init__(self, volume: Volume, key: ExperimentKey) -> None:
        self.key = key
        self._volume = volume
        self._home = volume.experiment(key)
        self.root = self._home / RESULTS
        self._lock = threading.RLock()  # For what is remembered. It is never held while writing.
        self._stripes = [threading.RLock() for _ in range(_STRIPES)]
        self._assignments: dict[AttemptPaths, Assignment] = {}
        self._settled_listing: StoredExperiment | None = None
        self.provenance = Provenance.from_json((self.root / layout.PROVENANCE).read_bytes())
        notes = self._home / _ANALYSIS
        self.notes = AnalysisNotes.from_json(notes.read_bytes()) if notes.exists() else AnalysisNotes()

    @property
    def namespace(self) -> str:
        """The one in which it ran."""
        return self.provenance.namespace or self.key.namespace

    @property
    def settled(self) -> bool:
        return self.notes.headline is not None or self.notes.summary_error is not None

    def put(self, file: AttemptFile, content: bytes) -> None:
        rewritable = file.shard is not None and file.path == file.attempt.progress(file.shard)
        # Refusing the assignment makes an attempt wait, whose samples could not be stored.
        needs_room = file.path.endswith(".parquet") or file.path == file.attempt.assignment
        if needs_room and not (self.root / file.path).exists():
            self._volume.require_room(len(content))
        with self._writing(file.shard):
            self._put(file.attempt, file.path, content, rewritable=rewritable)

    def put_shared(self, path: str, content: bytes) -> None:
        with self._writing(hash(path)):
            if not self._holds(path, content, rewritable=False):
                self._require_running()
                self._volume.require_room(len(content))
                self._volume.write(self.root / path, content)

    def add_resources(self, paths: AttemptPaths, content: bytes) -> None:
        with self._writing(_OWN_STRIPE):
            self._volume.require_room(len(content))
            chunk = len(list((self.root / paths.folder).glob("resources-*.parquet")))
            self._put(paths, paths.resources(chunk), content)

    def start(self, paths: AttemptPaths, delay: float) -> Start:
        with self._writing():
            if start := read_start(self.root, paths):
                return start
            if self.assignment(paths) is None:
                raise StoreRefusal("Conflict", f"{paths.folder} cannot start, since it has no assignment")
            start = Start(at=time.time() + delay)
            self._put(paths, paths.start, start.to_json())
            return start

    def add_nodes(self, nodes: Sequence[Node]) -> None:
        with self._writing():
            known = {node.name for node in self.provenance.nodes}
            if new := {node.name: node for node in nodes if node.name not in known}:
                self._require_running()
                self._update_provenance(nodes=[*self.provenance.nodes, *new.values()])

    def end(self, conclusion: Conclusion) -> None:
        with self._writing():
            if self.provenance.ending is not None:
                return
            for paths in self.uncommitted():
                if assignment := self.assignment(paths):
                    manifest = AttemptManifest(
                        run=assignment.run,
                        outcome="cancelled",
                        reason=conclusion.reason,
                        message=conclusion.message,
                    )
                    self._put(paths, paths.manifest, manifest.to_json())
            self._update_provenance(ending=conclusion, ended_at=timestamp())

    def assignment(self, paths: AttemptPaths) -> Assignment | None:
        with self._lock:
            if paths not in self._assignments and (file := self.root / paths.assignment).exists():
                self._assignments[paths] = Assignment.from_json(file.read_bytes())
            return self._assignments.get(paths)

    def uncommitted(self) -> list[AttemptPaths]:
        return [paths for paths in self._open_attempts() if not (self.root / paths.manifest).exists()]

    def unjudged(self) -> list[AttemptPaths]:
        return [paths for paths in self._open_attempts() if (self.root / paths.manifest).exists()]

    def take_verdict(self, paths: AttemptPaths) -> None:
        """Once the analysis has written it."""
        verdict = Verdict.from_json((self.root / paths.verdict).read_bytes())
        self._volume.save(self.root / paths.folder)
        with self._lock:
            self._verdicts[paths] = verdict
            self._open.discard(paths)
            self._assignments.pop(paths, None)

    def take_summary(self, printed: bytes) -> None:
        """Once the analysis has written it, and printed its headline."""
        headline = Headline.from_json(printed)
        self._volume.save(self.root)
        self.note(headline=headline)

    def note(self, **changes: Any) -> None:
        with self._writing(_OWN_STRIPE):
            notes = self.notes.model_copy(update=changes)
            try:
                self._volume.write(self._home / _ANALYSIS, notes.to_json())
            except StoreUnavailable:
                notes = self.notes
                raise
            finally:
                self.notes = notes  # A failure is reported even where a full disk cannot take it.

    def state(self, known_verdicts: int = 0) -> ExperimentState:
        if not self.settled:
            self._volume.require_working()  # Or the operator would wait for a verdict, and not say why.
        with self._lock:
            now = time.time()
            verdicts = sorted(self._verdicts.values(), key=lambda verdict: (verdict.run, verdict.attempt))
            return ExperimentState(
                now=now,
                verdicts=verdicts[known_verdicts:],
                verdicts_left_out=min(known_verdicts, len(verdicts)),
                open_attempts=[
                    read_attempt_state(self.root, paths, self.assignment(paths), now)
                    for paths in self._open_attempts()
                ],
                ending=self.provenance.ending,
                headline=self.notes.headline,
                verdict_error=self.notes.verdict_error,
                summary_error=self.notes.summary_error,
            )

    def listing(self) -> StoredExperiment:
        if self._settled_listing:
            return self._settled_listing
        settled, provenance, headline = self.settled, self.provenance, self.notes.headline
        conclusion = provenance.ending
        listing = StoredExperiment(
            name=provenance.experiment,
            uid=self.key.uid,
            started_at=provenance.started_at,
            ended_at=provenance.ended_at,
            phase=conclusion.phase if conclusion else "Running",
            reason=conclusion.reason if conclusion else None,
            runs=sum(verdict.outcome == "completed" for verdict in read_verdicts(self.root)),
            size_bytes=self.size(),
            headline=headline,
        )
        if settled:
            self._settled_listing = listing
        return listing

    def files(self) -> list[Path]:
        return visible_files(self.root)

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files())

    @cached_property
    def _verdicts(self) -> dict[AttemptPaths, Verdict]:
        return {AttemptPaths(verdict.run, verdict.attempt): verdict for verdict in read_verdicts(self.root)}

    @cached_property
    def _open(self) -> set[AttemptPaths]:
        folders = (folder.relative_to(self.root) for folder in self.root.glob("runs/*/attempt-*"))
        files = (attempt_file(f"{folder}/verdict.json") for folder in folders)
        return {file.attempt for file in files if file} - set(self._verdicts)

    def _open_attempts(self) -> list[AttemptPaths]:
        with self._lock:
            return sorted(self._open, key=lambda paths: (paths.run, paths.attempt))

    @contextmanager
    def _writing(self, stripe: int | None = None) -> Iterator[None]:
        """Shards write side by side, since a bucket is slow. What closes an attempt takes every stripe."""
        with ExitStack() as stack:
            for lock in self._stripes if stripe is None else [self._stripes[stripe % _STRIPES]]:
                stack.enter_context(lock)
            yield

    def _put(self, attempt: AttemptPaths, path: str, content: bytes, *, rewritable: bool = False) -> None:
        if self._holds(path, content, rewritable=rewritable):
            return
        self._require_running()
        if (self.root / attempt.manifest).exists():
            raise StoreRefusal("Conflict", f"{attempt.folder} is committed, and takes no more files")
        self._volume.write(self.root / path, content, durable=not rewritable)
        with self._lock:
            if attempt not in self._verdicts:
                self._open.add(attempt)

    def _holds(self, path: str, content: bytes, *, rewritable: bool) -> bool:
        if not (target := self.root / path).exists():
            return False
        if not (is_same := target.read_bytes() == content) and not rewritable:
            raise StoreRefusal("Conflict", f"{path} is already stored, with other content")
        return is_same

    def _require_running(self) -> None:
        if self.provenance.ending is not None:
            raise StoreRefusal("Conflict", f"Experiment {self.provenance.experiment} has ended")

    def _update_provenance(self, **changes: Any) -> None:
        provenance = self.provenance.model_copy(update=changes)
        self._volume.write(self.root / layout.PROVENANCE, provenance.to_json())
        self.provenance = provenance
