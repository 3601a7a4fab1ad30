"""Which run comes next, what it is called, and when the Experiment is done."""

import functools
from collections.abc import Sequence

from cloudletbench.plan.applications import applications
from cloudletbench.plan.options import Choice, Searches
from cloudletbench.plan.points import USERS, format_parameters, point_with, sweep_settings
from cloudletbench.plan.reasons import Reason
from cloudletbench.plan.reference import reference_of, reference_point, wanted_references
from cloudletbench.plan.setup import Setup
from cloudletbench.redaction import redacted
from cloudletbench.resources.backend import Backend
from cloudletbench.results.labels import SweepLabels
from cloudletbench.results.observed import pod_selectors
from cloudletbench.results.runs import REFERENCE_POINT, Conclusion, Point, Run, Verdict
from cloudletbench.seeds import derive_seed
from cloudletbench.text.display import count_of


def next_run(setup: Setup, verdicts: Sequence[Verdict], *, on_cluster: bool = False) -> Run | Conclusion:
    """`verdicts` has one entry for each committed attempt, in order."""
    searches = Searches(setup, verdicts) if setup.spec.capacity else None
    attempt = 1
    if verdicts and (last := verdicts[-1]).outcome != "completed":
        if last.outcome != "disturbed" or last.attempt > setup.spec.retries:
            return Conclusion(
                phase="Failed",
                reason=last.reason or Reason.RUN_FAILED.value,
                message=last.message or last.outcome,
                capacity=searches.only_capacity() if searches else None,
            )
        attempt = last.attempt + 1
    done = sum(verdict.outcome == "completed" for verdict in verdicts)
    references = wanted_references(setup)
    if done < len(references):
        point = reference_point(setup, references[done])
        return Run(number=done + 1, attempt=attempt, point=point, repetition=1, seed=setup.spec.seed)
    if searches:
        choice = searches.next_point() or searches.conclusion()
    else:
        choice = _next_of_sweep(setup, done, len(references))
    if isinstance(choice, Conclusion):
        return choice
    run = run_of(setup, choice, done + 1, attempt)
    if (
        on_cluster
        and run.length != "pilot"
        and any(map(_is_read_seldom, run.point.backend.by_pool().values()))
    ):
        return run.model_copy(update={"length": run.length and "full", "may_stop_early": False})
    return run


def _is_read_seldom(backend: Backend) -> bool:
    """From the kubelet or the GPU exporter, which need a full window to tell what saturated."""
    if pod_selectors(backend):
        return True
    return not backend.endpoint and bool(backend.pools_with_gpus() or not backend.app)


def run_of(setup: Setup, choice: Choice, number: int, attempt: int = 1) -> Run:
    point, repetition, length, may_stop_early = choice
    search, references = setup.spec.capacity, wanted_references(setup)
    taken_by = {
        application.name: references.index(wanted) + 1
        for application in (applications(point) if references else ())
        if (wanted := reference_of(setup, application))
    }
    return Run(
        number=number,
        attempt=attempt,
        point=point,
        repetition=repetition,
        # A sweep's points share their randomness, which sharpens their differences. A search multiplies
        # the evidence of all its runs, so they must be independent.
        seed=derive_seed(setup.spec.seed, "repetition", repetition, *([point.index] if search else [])),
        duration=setup.spec.duration,
        steady=search is not None,
        length=length,
        may_stop_early=may_stop_early,
        reference_run=taken_by.pop("", None),
        reference_runs=taken_by,
    )


def planned_runs(setup: Setup) -> int | None:
    """None for a capacity search, which finds out as it goes."""
    if setup.spec.capacity:
        return None
    return len(wanted_references(setup)) + len(sweep_settings(setup)) * setup.spec.repetitions


def all_finished(runs: int) -> Conclusion:
    return Conclusion(phase="Complete", reason="AllRunsFinished", message=f"Runs finished: {runs}")


def describe_run(run: Run, planned: int | None) -> str:
    retry = f", attempt {run.attempt}" if run.attempt > 1 else ""
    return f"Run {run.number}{f' of {planned}' if planned else ''}{retry}"


def describe_parameters(point: Point, labels: SweepLabels | None = None) -> str:
    """Without `labels`, in full."""
    if point.index == REFERENCE_POINT:
        return f"reference answers to {point.trace_set}"
    if labels is None:
        return format_parameters(redacted(point.parameters, free_form=True))
    own, users = labels.of(point.parameters), count_of(point.users - point.background_users, "user")
    return ", ".join([*[users] * (USERS in own), *(text for path, text in own.items() if path != USERS)])


def _next_of_sweep(setup: Setup, done: int, references: int) -> Choice | Conclusion:
    """Each round runs every point once, in its own order, so that drift favours none."""
    settings = sweep_settings(setup)
    repetition, position = divmod(done - references, len(settings))
    if repetition >= setup.spec.repetitions:
        return all_finished(done)
    index = _order(len(settings), setup.spec.seed, repetition)[position]
    name, parameters = settings[index]
    return Choice(point_with(setup, parameters, index=index, name=name), repetition + 1)


@functools.lru_cache(maxsize=16)
def _order(points: int, seed: int, repetition: int) -> Sequence[int]:
    return sorted(range(points), key=lambda index: derive_seed(seed, "order", repetition, index))
