"""Where a simulated run lies outside what its footprint was calibrated on."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cloudletbench.footprint.costs import UNLIMITED, Workers
from cloudletbench.footprint.identity import application_of, links_of
from cloudletbench.resources.footprint import POSITIVE, Calibration, Footprint
from cloudletbench.resources.quantities import parse_quantity
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.prediction import FAILED_UNDER_LOAD, Extrapolation
from cloudletbench.text.display import count_of
from cloudletbench_emulator.simulation.hardware import Machine, states_cores
from cloudletbench_emulator.simulation.server import Coverage

_FEW = 0.05
_OTHER_SIZE = 1.25
_Found = Iterator[tuple[str, str]]


def extrapolations(
    assignment: Assignment, machines: Sequence[Machine], footprint: Footprint, coverage: Coverage
) -> list[Extrapolation]:
    """The first of each reason."""
    found = [*_of_users(assignment, footprint, coverage)]
    for machine in machines:
        found += _of_machine(machine, footprint)
    if doubts := footprint.calibration.doubts:
        found.append(("DoubtfulCalibration", " ".join(doubts)))
    firsts = dict(reversed(found))
    return [Extrapolation(reason=reason, message=firsts[reason]) for reason in dict(found)]


def _of_users(assignment: Assignment, footprint: Footprint, coverage: Coverage) -> _Found:
    point, known = assignment.run.point, footprint.calibration
    if (application := application_of(point.backend)) != known.application:
        yield (
            "OtherApplication",
            f"The backend is {application}, but the footprint is of {known.application}.",
        )
    if point.users > known.users:
        assumption = (
            "what it did at a pace that kept the machine as busy, though locks and memory can change that."
            if footprint.paces
            else "the same under load, though caches, clock speeds and locks can change that."
        )
        yield (
            "MoreUsers",
            f"Calibrated on {count_of(known.users, 'user')}. A frame is taken to cost {assumption}",
        )
    crowd = max(Counter(seat.instance for seat in assignment.seats).values())
    if known.failed_beyond is not None and crowd > known.failed_beyond:
        yield FAILED_UNDER_LOAD, (
            f"With more than {count_of(known.failed_beyond, 'user')} on an instance, the calibrated backend "
            "crashed or answered with errors. That is not simulated, so the objective cannot be called met."
        )  # fmt: skip
    if assignment.trace.digest != known.trace_digest:
        yield (
            "OtherTrace",
            "The trace is not the calibrated one, so the footprint's steps were stretched over it.",
        )
    elif coverage.unmeasured_frames > _FEW * coverage.frames or (
        coverage.unmeasured_rich_frames > _FEW * coverage.rich_frames
    ):
        yield "UnmeasuredFrames", (
            "More than 5% of the frames, or of those that gave feedback, were never answered in the "
            "calibration. They are taken to cost, and to be recognised, as their neighbours."
        )  # fmt: skip
    sizes = [cost.request_bytes for step in footprint.steps for cost in step.costs if cost.request_bytes]
    size = coverage.request_bytes / max(coverage.frames, 1)
    if sizes and size and not min(sizes) / _OTHER_SIZE <= size <= max(sizes) * _OTHER_SIZE:
        yield "OtherFrameSize", (
            f"Frames are not of the calibrated {min(sizes):,} to {max(sizes):,} bytes, but are taken to cost "
            "the same and to be recognised as well."
        )  # fmt: skip
    if not any(POSITIVE in step.feedback for step in footprint.steps) and not all(
        group.model.stream for group in point.groups
    ):
        yield "NoFeedback", "No frame of the calibration completed a step, so no user can finish the task."
    if assignment.links and set(links_of(point)) - set(known.links):
        yield (
            "OtherLink",
            "A link is not one that was calibrated. Its effect comes from the link model alone.",
        )
    protocol = point.backend.effective_protocol
    if assignment.links and (protocol.connections > 1 or protocol.tls):
        yield "OneConnection", "Each user is taken to keep one plain TCP connection, with no handshakes."
    has_unshaped = len(assignment.links) < len(point.groups)
    if has_unshaped and all(kind.network_ms is None for kind in footprint.kinds):
        yield "NetworkNotMeasured", "Users without a link are taken to reach the backend in no time."


def _of_machine(machine: Machine, footprint: Footprint) -> _Found:
    if differences := list(_hardware_differences(machine, footprint.calibration)):
        yield "OtherHardware", (
            f"Pool {machine.pool.name} has {' and '.join(differences)}. Work is taken to scale in proportion."
        )  # fmt: skip
    if (workers := machine.possible_workers) and workers.fewest < workers.most:
        yield "ConcurrencyAssumed", _assumed(workers, footprint)
    if machine.batching and machine.batching.extra_cost != footprint.batch_extra_cost:
        yield "BatchingAssumed", (
            f"Each further frame of a batch is taken to cost {machine.batching.extra_cost:.0%} of its own "
            "time, which was not measured. A calibration with batches of several sizes measures it."
        )  # fmt: skip
    if machine.load:
        yield (
            "CompetingLoad",
            "Competing load takes an equal share, as in a local run; on a cluster it yields.",
        )
    resources = machine.pool.resources
    limit = (resources.limits or {}).get("memory") if resources else None
    if limit and footprint.memory_bytes and footprint.memory_bytes > parse_quantity(limit):
        yield "MemoryLimit", (
            f"An instance held {footprint.memory_bytes / 2**20:,.0f} MiB, and its pool allows "
            f"{limit}. A real one would be killed."
        )  # fmt: skip


def _assumed(workers: Workers, footprint: Footprint) -> str:
    def written(count: int) -> str:
        return "any number" if count >= UNLIMITED else f"{count:,}"

    remedy = "If you know it, set" if footprint.concurrency else "Leave out --from to measure it, or set"
    return (
        f"How many frames an instance works on at once is taken to be {written(workers.expected)}. That was "
        f"not measured for such a machine and load, so the ranges cover {workers.fewest:,} to "
        f"{written(workers.most)}. {remedy} backend.simulation.workers."
    )


def _hardware_differences(machine: Machine, known: Calibration) -> Iterator[str]:
    if machine.on_gpu != (known.device == "gpu"):
        yield "GPUs where cores were calibrated" if machine.on_gpu else "cores where a GPU was calibrated"
    elif machine.on_gpu and machine.units > 1:
        yield f"{machine.units} GPUs in a machine"
    elif not machine.on_gpu and machine.limit != known.cores and (known.cores or states_cores(machine.pool)):
        measured = f"{known.cores:g}" if known.cores else "an unknown number"
        cores = "core" if machine.limit == 1 else "cores"
        yield f"{machine.limit:g} {cores} where the calibration had {measured}"
    if not machine.on_gpu and machine.pool.gpu and known.device == "cpu":
        yield "GPUs, which are left idle unless simulation.device is gpu"
    if machine.speed != 1:
        yield f"{machine.speed:g} times the speed"
