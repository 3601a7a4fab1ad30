"""Footprints whose right answers are known, and simulations without the command line."""

import json
import threading

import pandas as pd

from cloudletbench.resources.footprint import Footprint
from cloudletbench.results.files import ResultsFolder
from cloudletbench.traces.trace import Trace
from cloudletbench_analysis.samples.attempts import completed_attempts
from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_cli.simulation.simulator import Simulator
from cloudletbench_emulator.simulation.variants import variants_for
from tests.plan.setups import make_setup

JPEG = b"\xff\xd8\xff" + bytes(20_000) + b"\xff\xd9"


def blank_trace(*, steps=3, frames=20, fps=10.0):
    return Trace([[JPEG] * frames] * steps, fps)


def footprint_of(
    trace, *, light=10.0, heavy=30.0, rich=40.0, spread=(1.0,), shown=5, wait=0.0, **calibration
):
    """A step starts with four heavy frames, and its last `shown` are recognised. Times are CPU ms."""
    info, length = trace.info(), len(trace.steps[0])
    times = {"light": light, "heavy": heavy, "feedback": rich}
    costs = [
        {
            "kind": kind,
            "samples": 10,
            "serviceMs": time + wait,
            "cpuMs": time,
            "requestBytes": len(JPEG),
            "replyBytes": 50_000 if kind == "feedback" else 200,
        }
        for kind, time in times.items()
    ]
    step = {
        "frames": "H" * 4 + "L" * (length - 4 - shown) + "H" * shown,
        "feedback": "." * (length - shown) + "+" * shown,
        "costs": costs,
    }
    known = {"experiment": "known", "application": "lego", "users": 1, "cores": 1}
    return Footprint.parse(
        {
            "calibration": {**known, "traceDigest": info.digest, "traceFrames": info.frames, **calibration},
            "memoryBytes": 100 * 2**20,
            "kinds": [{"name": kind, "spread": list(spread), "networkMs": 0} for kind in times],
            "steps": [step] * info.steps,
        }
    )


def drift_factors(random, times, *, deviation, seconds):
    period = (times / seconds + random.random()).astype(int)
    return random.lognormal(0, deviation, period.max() + 1)[period]


def simulate(folder, footprint, trace, *, backend=None, ranged=False, **experiment):
    """Returns the summary. `backend` changes app: lego, unless it names another."""
    backend = backend if {"command", "endpoint"} & set(backend or ()) else {"app": "lego", **(backend or {})}
    setup = make_setup(backend=backend, **experiment)
    traces, files = {"turtle": (trace, trace.info())}, ResultsFolder(folder)
    variants = variants_for(setup.spec.backend, footprint) if ranged else ()
    Simulator(setup, footprint, traces, files, lambda _: None, threading.Event(), variants).carry_out({})
    return summarise(folder).summary


def as_measured(folder):
    """Passes a simulation's results off as a live run's."""
    provenance = json.loads((folder / "provenance.json").read_text()) | {
        "simulation": None,
        "runner": "local",
    }
    (folder / "provenance.json").write_text(json.dumps(provenance))
    return folder


def changed(footprint, **fields):
    return Footprint.parse(footprint.resolved() | fields)


def frames_in(folder):
    return pd.concat([attempt.frames() for attempt in completed_attempts(folder)], ignore_index=True)
