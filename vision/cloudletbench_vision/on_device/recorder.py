"""Observes an evaluation, measures its phases, and hands it to the results, TensorBoard and Prometheus."""

import contextlib
import gc
import time
from collections import deque
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry

from cloudletbench.records import Record
from cloudletbench.resources.vision import Vision
from cloudletbench.results.attempt import DEVICE_SHARD, Assignment
from cloudletbench.results.device import (
    Device,
    DeviceProgress,
    DeviceRun,
    DomainResult,
    MethodInfo,
    ModelRecord,
    PhaseUse,
)
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.samples import Loss
from cloudletbench_vision.monitors.monitor import Monitor, Sample
from cloudletbench_vision.observer import Observer, Phase
from cloudletbench_vision.on_device.metrics import DeviceMetrics
from cloudletbench_vision.on_device.publisher import Publisher, scalars_event, text_event
from cloudletbench_vision.on_device.restart import RestartState, Trained
from cloudletbench_vision.scenario import Domain

_READING_SECONDS = 0.9
"""A sample is stored about once a second."""
_MOST_TOLD = 60
"""Domains, in a progress file that is rewritten as often as once a second."""
_ACTIVITIES: dict[Phase, str] = {
    "source": "getting the source model",
    "search": "searching for parameters",
    "prepare": "preparing the method",
    "adapt": "adapting to",
    "score": "scoring",
}


class Recorder(Observer):
    def __init__(
        self,
        files: ResultFiles,
        assignment: Assignment,
        device: Device,
        monitor: Monitor,
        registry: CollectorRegistry,
        earlier: RestartState | None,
    ) -> None:
        self._files = files
        self._path = assignment.paths.device_run(DEVICE_SHARD)
        self._monitor = monitor
        self._earlier = earlier
        self._began = earlier.began if earlier else time.time()
        self._zero = monitor.clock() - (time.time() - self._began)
        chunks = earlier.chunks if earlier else 0
        self._publisher = Publisher(files, assignment.run, began=self._began, chunks=chunks)
        method = (assignment.run.point.backend.vision or Vision()).method.label
        self._metrics = DeviceMetrics(registry, device, method)
        self._run = DeviceRun(device=device, phases=list(earlier.phases) if earlier else [], domains=[])
        self._updates: deque[tuple[float, int | None, int, Mapping[str, float]]] = deque()
        self._reading_due = 0.0
        self._is_restarting = False
        monitor.add_to_totals(earlier.totals if earlier else {})

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """However the evaluation ends, what it has told is stored."""
        self._on_sample(self._monitor.sample())
        try:
            with self._monitor.sampling(self._on_sample):
                yield
        finally:
            self._reading_due = 0.0
            self._on_sample(self._monitor.sample())
            if not self._is_restarting:
                self._files.put(self._path, self._run.to_json())
            self._publisher.finish()

    def restart_state(self) -> RestartState:
        totals, chunks = self._monitor.sample().values, self._publisher.chunks
        return RestartState(began=self._began, phases=self._run.phases, totals=totals, chunks=chunks)

    @contextlib.contextmanager
    def phase(self, name: Phase, domain: Domain | None = None) -> Iterator[None]:
        self._publisher.check()
        self._tell(f"{_ACTIVITIES[name]} {domain.name if domain else ''}".strip())
        label = _label(domain) if domain else ""
        self._metrics.enter(name, label)
        with self._monitor.measure(afresh=name == "adapt") as measured:
            yield
        if name == "source" and self._earlier:
            return
        phase = PhaseUse(
            phase=name,
            domain=domain.index if domain else None,
            start=measured.start - self._zero,
            use=measured.use,
            unavailable=measured.unavailable,
        )
        self._run.phases.append(phase)
        self._metrics.leave(phase, label)
        if name != "score":
            figures = {f"use-{name}/{figure}": value for figure, value in phase.use.model_dump().items()}
            self._publisher.draw(scalars_event, figures, phase.domain or 0)

    def training_loss(self, step: int, steps: int, loss: float) -> None:
        self._updates.append((self._monitor.clock(), None, step - 1, {"training": loss}))

    def source_model(self, record: ModelRecord) -> None:
        if not (record.cached or self._earlier):
            self._is_restarting = True
            raise Trained
        record = record.model_copy(update={"cached": self._earlier is None})
        self._run = self._run.model_copy(update={"model": record})
        self._show("device", self._run.device)
        self._show("model", record)
        self._metrics.measured(record.cost)
        cost = record.cost.model_dump(exclude={"validation"}) | record.cost.validation
        figures = {f"model/{name}": value for name, value in cost.items()}
        self._publisher.draw(scalars_event, figures, 0)

    def method(self, info: MethodInfo) -> None:
        self._run = self._run.model_copy(update={"method": info})
        self._show("method", info)
        for number, trial in enumerate(info.search.trials if info.search else ()):
            self._publisher.draw(scalars_event, {"search/score": trial.score}, number)
        # Or the full collection that PyTorch's imports have made due would fall into some domain's time.
        gc.collect()

    def loss(self, domain: Domain, update: int, losses: Mapping[str, float]) -> None:
        # This is inside the measured time, so the monitor's thread does the rest.
        self._updates.append((self._monitor.clock(), domain.index, update, dict(losses)))

    def domain(self, result: DomainResult) -> None:
        self._run.domains.append(result)
        figures = {
            f"{metric}/{model}": score
            for metric, scores in result.metrics.items()
            for model, score in scores.model_dump().items()
        }
        counts = result.adaptation.model_dump(include={"seconds", "updates", "samples"})
        figures |= {f"adaptation/{name}": value for name, value in counts.items()}
        self._publisher.draw(scalars_event, figures, result.index)
        self._publisher.draw(text_event, "domain", result.name, result.index)
        self._metrics.scored(result, _label(result))

    def _tell(self, activity: str) -> None:
        progress = DeviceProgress(
            activity=activity,
            steps_completed=len(self._run.domains),
            metric=self._run.method.metric if self._run.method else None,
            latest_domains=self._run.model_copy(update={"domains": self._run.domains[-_MOST_TOLD:]}).scores,
        )
        self._publisher.tell(progress)

    def _show(self, tag: str, record: Record) -> None:
        self._publisher.draw(text_event, tag, f"```\n{record.to_json().decode()}```")

    def _on_sample(self, sample: Sample) -> None:
        if (at := sample.at - self._zero) < self._reading_due:
            return
        self._reading_due = at + _READING_SECONDS
        updates = [self._updates.popleft() for _ in range(len(self._updates))]
        losses = [
            [Loss(when - self._zero, domain, update, name, value) for name, value in values.items()]
            for when, domain, update, values in updates
        ]
        self._publisher.add(sample._replace(at=at), losses)
        self._metrics.sampled(sample)
        self._metrics.updated(len(updates), updates[-1][-1] if updates else {})


def _label(domain: Domain | DomainResult) -> str:
    """A target may arrive more than once."""
    return f"{domain.index}:{domain.name}"
