"""The arguments of the programs that make up a run, the same for a process and for a pod."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from cloudletbench.footprint.files import pack
from cloudletbench.resources.backend import Backend, CompetingLoad
from cloudletbench.results.attempt import Instance
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Run
from cloudletbench.seeds import derive_seed
from cloudletbench.wire.replies import ReplyRules

# The most that a user may ask for, so that an instance need not restart when a sweep changes `tokens`.
_TOKENS_GRANTED = 64


def server_arguments(host: str, port: int, metrics_port: int | None = None) -> list[str]:
    """The options that all built-in applications share."""
    arguments = ["--host", host, "--port", str(port), "--tokens", str(_TOKENS_GRANTED)]
    return arguments if metrics_port is None else [*arguments, "--metrics-port", str(metrics_port)]


def backend_arguments(backend: Backend, server: list[str]) -> list[str]:
    """What follows `python -m cloudletbench_backends`."""
    if backend.footprint and backend.footprint.inline:
        return [str(backend.app), *server, "--packed", pack(backend.footprint.inline)]
    return [str(backend.app), *server, "--config", json.dumps(backend.lego.written() if backend.lego else {})]


def load_arguments(load: CompetingLoad) -> list[str]:
    """What follows `python -m cloudletbench_backends`."""
    return ["load", "--workers", str(load.workers), "--utilization", f"{load.utilization:g}"]


def shard_arguments(
    *, results: str, paths: AttemptPaths, shards: Sequence[int], token_file: str | None = None
) -> list[str]:
    """The options that the emulator and the shaper share."""
    arguments = ["--results", results, "--run", str(paths.run), "--attempt", str(paths.attempt)]
    arguments += [text for shard in shards for text in ("--shard", str(shard))]
    return arguments if token_file is None else [*arguments, "--token-file", token_file]


def tap_arguments(
    backend: Backend, *, host: str | None, ports: Sequence[int], to: Sequence[int]
) -> list[str]:
    """What follows `python -m`. Without `host` it listens everywhere."""
    arguments = ["cloudletbench_backends.tap", "--wire", backend.effective_protocol.wire]
    if backend.effective_protocol.websocket:
        rules = ReplyRules.of(backend.effective_protocol).model_dump_json(exclude_none=True)
        arguments += ["--replies", rules.replace("$", r"\u0024")]  # The kubelet would expand $(NAME).
    arguments += ["--ports", *map(str, ports), "--to", *map(str, to)]
    return arguments if host is None else [*arguments, "--host", host]


VISION_MODULE = "cloudletbench_vision"


@dataclass(frozen=True)
class VisionInputs:
    """Where a program finds its domains, and the source models that earlier runs trained."""

    results: str
    """The results folder, or its URL in the store."""
    trace: str
    """The ingested TraceSet's path, or its URL in the store."""
    token_file: str | None = None
    claim_root: str | None = None
    threads: int | None = None
    """For a limit that the process cannot read from its cgroup."""

    def arguments(self) -> list[str]:
        options = {f"--{name.replace('_', '-')}": value for name, value in vars(self).items()}
        return [text for option, value in options.items() if value for text in (option, str(value))]


def adapt_arguments(run: Run, inputs: VisionInputs) -> list[str]:
    """What follows `python -m cloudletbench_vision`."""
    return ["adapt", *inputs.arguments(), "--run", str(run.number), "--attempt", str(run.attempt)]


def serve_arguments(run: Run, instance: Instance, inputs: VisionInputs, *, seed: int) -> list[str]:
    """What follows `python -m cloudletbench_vision`, but for the server's. `seed` is the Experiment's."""
    backend = run.point.backend.of(instance.pool)
    options = {
        "--config": json.dumps(backend.vision.written() if backend.vision else {}),
        # Not the run's seed, which in a search differs with the users: all should meet one model.
        "--seed": derive_seed(seed, "repetition", run.repetition),
        "--run": run.number,
        "--attempt": run.attempt,
        "--instance": instance.name,
        "--warmup": backend.warmup,
    }
    return ["serve", *inputs.arguments(), *(str(text) for option in options.items() for text in option)]
