"""What a quantised source model would have scored on the domains in float."""

from dataclasses import replace
from pathlib import Path

from cloudletbench.resources.models import Compression, Quantisation
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.preparation import Prepared, threshold_of
from cloudletbench_vision.evaluation.scoring import score
from cloudletbench_vision.methods.baselines import SourceOnly
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.models.source import source_model
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Scenario


def unquantised_scores(
    scenario: Scenario,
    ready: Prepared,
    vision: Vision,
    seed: int,
    observer: Observer,
    *,
    cache: Cache | None,
    folder: Path,
) -> dict[int, dict[str, float]]:
    """By the domain's index. All come first, so that the float model is in no domain's peak memory."""
    if not vision.quantisation:
        return {}
    compression = Compression(pruning=vision.pruning, quantisation=Quantisation(mode="none"))
    settings = vision.model_copy(update={"compression": compression})
    with observer.phase("score"):
        source = source_model(scenario, settings, seed, cache=cache, folder=folder)
        setting = replace(ready.source.setting, threshold=threshold_of(source, vision))
        learner = Learner("the float model", SourceOnly, source.model, setting, seed)
        return {
            each.index: score(ready.sequence.scored(each), learner)[0].values for each in scenario.domains
        }
