"""The JSON that the store and its clients exchange."""

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import AttemptState, Provenance
from cloudletbench.results.runs import Conclusion, Phase, Run, Verdict
from cloudletbench.results.summary import Headline


class ExperimentStart(Record):
    manifests: str
    provenance: Provenance
    link_traces: list[str] = []
    """Digests of link traces in the namespace, which become part of the results."""

    def to_json(self) -> bytes:
        """The manifests are as redacted as they may be, and their YAML must stay whole."""
        return self.model_dump_json().encode()


class StartRequest(Record):
    delay: float
    """Seconds from now, by the store's clock."""


class ExperimentState(Record):
    now: float
    """Unix time by the store's clock."""
    verdicts: list[Verdict] = []
    """In order, as `next_run` takes them."""
    verdicts_left_out: int = 0
    """How many come before those. The caller has said that it knows them."""
    open_attempts: list[AttemptState] = []
    ending: Conclusion | None = None
    """Set once the Experiment is finished."""
    headline: Headline | None = None
    """Set once the final summary and report are written."""
    verdict_error: str | None = None
    """Why a committed attempt will never get its verdict."""
    summary_error: str | None = None
    """Why there will be no final summary. The samples can still be downloaded."""

    @property
    def settled(self) -> bool:
        """Nothing will change any more."""
        return self.headline is not None or self.summary_error is not None

    def attempt_of(self, run: Run) -> AttemptState:
        """Empty where nothing of the attempt has been written."""
        wanted = (run.number, run.attempt)
        found = (state for state in self.open_attempts if (state.run, state.attempt) == wanted)
        return next(found, AttemptState(run=run.number, attempt=run.attempt))


class StoredExperiment(Record):
    name: str
    uid: str
    started_at: str
    ended_at: str | None = None
    phase: Phase
    reason: str | None = None
    runs: int
    """How many have completed."""
    size_bytes: int
    headline: Headline | None = None


class StoredExperiments(Record):
    items: list[StoredExperiment]
    """Oldest first."""


class DeletedNamespace(Record):
    id: str
    """Its folder in the store. That is its name, unless an earlier namespace had the same."""
    name: str
    results: list[StoredExperiment]


class DeletedNamespaces(Record):
    items: list[DeletedNamespace]


class Ingested(Record):
    """The termination message of an ingest Job. Either `info` or `error` is set."""

    info: TraceInfo | None = None
    in_place: bool = False
    """The trace was not copied to the store. Emulator pods must mount its claim and read it there."""
    error: str | None = None
    bad_input: bool = False
    """The error lies in the TraceSet or its data, so another Job would fail too."""
