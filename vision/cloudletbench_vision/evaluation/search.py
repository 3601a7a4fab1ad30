"""Chooses a method's parameters with Optuna. It is given the source, and no domain."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna

from cloudletbench.errors import InputError, RunError
from cloudletbench.importing import import_object
from cloudletbench.resources.vision import Dimension, Search
from cloudletbench.results.device import Trial

_DRAWS_FOR_A_TRIAL = 20
"""A setting that was drawn before is not run again, and costs nothing of the budget."""


def run_trials(
    search: Search,
    space: Sequence[Dimension],
    own: Mapping[str, Any] | None,
    measure: Callable[[dict[str, Any]], float | None],
    seed: int,
    folder: Path,
) -> list[Trial]:
    """`own` holds what the method would take without a search, if it has that. It is tried first."""
    sampler = _sampler(search, space, seed % 2**32, folder)
    first = {dimension.name: own[dimension.name] for dimension in space if own and dimension.name in own}
    trials = [] if own is None else [Trial(parameters=first, score=measure(first))]

    def objective(draw: optuna.Trial) -> float:
        parameters = {dimension.name: _suggest(draw, dimension) for dimension in space}
        trial = next((trial for trial in trials if trial.parameters == parameters), None)
        if trial is None:
            trials.append(trial := Trial(parameters=parameters, score=measure(parameters)))
        if len(trials) >= search.trials:
            draw.study.stop()
        return trial.score or 0.0

    if len(trials) < search.trials:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.CRITICAL)
        try:
            study = optuna.create_study(sampler=sampler, direction="maximize")
            study.optimize(objective, n_trials=search.trials * _DRAWS_FOR_A_TRIAL)
        finally:
            optuna.logging.set_verbosity(verbosity)
    return trials


def best(trials: Sequence[Trial]) -> int:
    """The first of equals."""
    scores = [-math.inf if trial.score is None else trial.score for trial in trials]
    if max(scores) == -math.inf:
        raise RunError("the method diverged in every trial of the search; try lower learning rates")
    return scores.index(max(scores))


def _sampler(
    search: Search, space: Sequence[Dimension], seed: int, folder: Path
) -> optuna.samplers.BaseSampler:
    if search.sampler == "grid":
        return optuna.samplers.GridSampler({each.name: _choices(each) for each in space}, seed)
    if search.import_ is None:
        return optuna.samplers.RandomSampler(seed)
    factory: Any = import_object(search.import_, folder)
    try:
        sampler = factory(seed=seed)
    except Exception as error:
        raise InputError(f"{search.import_}(seed=...) raised {type(error).__name__}: {error}") from error
    if not isinstance(sampler, optuna.samplers.BaseSampler):
        raise InputError(f"{search.import_} gave a {type(sampler).__name__}, not an Optuna sampler")
    return sampler


def _choices(dimension: Dimension) -> list[Any]:
    """Optuna takes only scalars."""
    return [json.dumps(each) if isinstance(each, list | dict) else each for each in dimension.values or ()]


def _suggest(draw: optuna.Trial, dimension: Dimension) -> Any:
    if dimension.values:
        choices = _choices(dimension)
        return dimension.values[choices.index(draw.suggest_categorical(dimension.name, choices))]
    low, high = dimension.extremes()
    if dimension.scale == "integer":
        return draw.suggest_int(dimension.name, low, high)
    return draw.suggest_float(dimension.name, low, high, log=dimension.scale == "log")
