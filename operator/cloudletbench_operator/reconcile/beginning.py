"""An Experiment's way from its creation until the store has frozen it."""

from dataclasses import replace

from cloudletbench.errors import InputError, RunError
from cloudletbench.plan.checks import step_mismatches
from cloudletbench.plan.estimate import estimate
from cloudletbench.plan.shaping import choose_shaping
from cloudletbench.resources.experiment import Experiment
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.versions import versions
from cloudletbench_operator.reconcile import ending, reasons, revision, shaping, turns
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.context import PATIENT_POLL, Context
from cloudletbench_operator.reconcile.decision import Begin, Decision
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.reconcile.references import Resolved, needs_mending, resolve_setup, resolve_traces
from cloudletbench_operator.times import to_timestamp

_ACCEPTED = Cause(Reason.ACCEPTED, "The Experiment and what it refers to are valid")


def begin(context: Context) -> Decision:
    try:
        experiment = accept(Experiment, context.observed.resource)
    except InputError as mistake:
        # The spec cannot be edited, so this is final.
        cause = Cause(Reason.INVALID_SPEC, str(mistake))
        return ending.fail(context.with_condition(reasons.ACCEPTED, False, cause), cause)
    if context.asks_to("cancel"):
        return ending.fail(context, ending.CANCELLED)
    accepted = revision.as_accepted(context)
    if isinstance(accepted, Cause):
        return context.resting("Pending", accepted)
    try:
        setup = resolve_setup(experiment, accepted)
    except InputError as mistake:
        # Editing a TraceSet or the population may mend it.
        return _not_accepted(context, False, Cause(Reason.INVALID_SPEC, str(mistake)))
    if isinstance(setup, Cause):
        return _not_accepted(context, None, setup)
    resolved = resolve_traces(setup, accepted)
    if isinstance(resolved, Cause) and needs_mending(accepted):
        return _not_accepted(context, None, resolved)
    if context.status.phase == "Running":
        return _when_accepted(context, resolved)  # The store is about to keep them.
    if refusal := context.observed.refusal:
        cause = Cause(Reason.REVISION_REFUSED, f"Its resources could not be copied: {refusal.message}")
        waiting = (
            context if context.status.references else context.with_condition(reasons.ACCEPTED, None, cause)
        )
        return replace(waiting.resting("Pending", cause), again_in=PATIENT_POLL)
    kept, actions = revision.keep(context, accepted, ready=isinstance(resolved, Resolved))
    decision = _when_accepted(kept.with_condition(reasons.ACCEPTED, True, _ACCEPTED), resolved)
    return replace(decision, actions=[*actions, *decision.actions])


def _not_accepted(context: Context, holds: bool | None, cause: Cause) -> Decision:
    return revision.release(context).with_condition(reasons.ACCEPTED, holds, cause).resting("Pending", cause)


def _when_accepted(context: Context, resolved: Resolved | Cause) -> Decision:
    if isinstance(resolved, Cause):
        return context.resting("Pending", resolved)
    context = context.with_status(estimate=estimate(resolved.setup, resolved.traces).describe())
    if context.asks_to("suspend"):
        return turns.suspend(context)
    return turns.wait_for_turn(context) or _freeze(context, resolved)


def _freeze(context: Context, resolved: Resolved) -> Decision:
    obstacle = shaping.find_obstacle(context, resolved.setup)
    if isinstance(obstacle, Decision):
        return obstacle
    try:
        mode, why = choose_shaping(resolved.setup, obstacle)
    except RunError as error:
        return ending.fail(context, Cause(Reason.NETEM_UNAVAILABLE, str(error)))
    provenance = Provenance(
        experiment=context.owner.name,
        runner="cluster",
        namespace=context.owner.namespace,
        uid=context.owner.uid,
        started_at=to_timestamp(context.now),
        seed=resolved.setup.spec.seed,
        shaping=mode,
        shaping_reason=why,
        versions=versions(),
        traces=resolved.traces,
        notes=step_mismatches(resolved.setup, resolved.traces),
    )
    chosen = Cause(Reason.SHAPING_CHOSEN, f"Shaping is {mode}: {why}")
    return context.moving(chosen, [Begin(resolved.setup, provenance)], again_in=0)
