"""From manifests and a footprint, given or measured now, to a prediction."""

from pathlib import Path

from rich.console import Console

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError
from cloudletbench.manifests import Manifests
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.user_checks import check_users
from cloudletbench.resources.footprint import Footprint
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.prediction import CALIBRATION
from cloudletbench.results.summary import Summary
from cloudletbench.traces.stored import open_trace
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.sources.source import check_folder
from cloudletbench_cli.inputs import materialise, with_link_traces
from cloudletbench_cli.interrupts import catching_interrupts
from cloudletbench_cli.simulation.simulator import Simulator
from cloudletbench_cli.simulation.what_if import WhatIf, apply_settings
from cloudletbench_emulator.simulation.variants import variants_for


def footprint_from(source: Path, *, point: int | None = None) -> Footprint:
    """From a results folder, or from a footprint's file."""
    if source.is_file() and point is None:
        return read_footprint(source)
    check_folder(source)
    return derive_footprint(source, point=point)


def simulate_manifests(
    manifests: Manifests,
    *,
    experiment: str | None,
    source: Path | None,
    what_if: WhatIf,
    out: Path,
    console: Console,
) -> Summary:
    """Without a `source` it calibrates first. Nothing is written until all input has been found good."""
    setup = manifests.setup(experiment)
    if setup.population is None:
        raise InputError(f"Experiment {setup.experiment.name} has no population, so no users to simulate")
    settings = what_if.settings(setup)
    setup, link_traces = with_link_traces(apply_settings(setup, settings), manifests)
    footprint = footprint_from(source) if source else None
    with console.status("Preparing the trace"):
        stored = {name: materialise(t.spec, cache=default_cache()) for name, t in setup.trace_sets.items()}
    traces = {name: (open_trace(path), info) for name, (path, info) in stored.items()}
    folder = manifests.working_folder(setup.experiment)
    check_users(
        sweep_points(setup),
        {name: info for name, (_, info) in traces.items()},
        folder,
    )
    files = ResultsFolder(out.resolve())
    if footprint is None:
        # Imported late, since a prediction from a footprint starts no process.
        from cloudletbench_cli.simulation.calibration import calibrate

        footprint = calibrate(setup, manifests, out / CALIBRATION, console)
    variants = variants_for(setup.spec.backend, footprint)
    with catching_interrupts() as interrupted:
        simulator = Simulator(
            setup, footprint, traces, files, console.print, interrupted, variants, link_traces, str(folder)
        )
        simulator.carry_out(settings)
        return write_outputs(files.root)
