"""`python -m cloudletbench_vision serve`."""

import argparse
import asyncio
import gc
import json
import signal
import sys
import tempfile
from pathlib import Path

from prometheus_client import CollectorRegistry

from cloudletbench.errors import RunError
from cloudletbench.exposition import expose_metrics
from cloudletbench.open_files import raise_open_files_limit
from cloudletbench.resources.batching import Batching
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import ModelRecord
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.served import ServingModel
from cloudletbench.store.client import open_results
from cloudletbench_backends.batcher import Batcher
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.runtime import add_server_options, set_up_logging
from cloudletbench_backends.server import GabrielServer
from cloudletbench_vision.inputs import add_input_options, open_model_cache, open_scenario, set_up_process
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.served.application import VisionApplication


def add_options(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument("--config", type=json.loads, default={}, help="backend.vision, as JSON")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--instance", required=True)
    parser.add_argument("--warmup", type=float, default=0, help="in seconds")
    add_server_options(parser)


def main(options: argparse.Namespace) -> None:
    import uvloop

    set_up_process(options)
    set_up_logging()
    raise_open_files_limit()
    vision, registry = Vision.parse(options.config), expose_metrics(options)
    batching, metrics = vision.batching or Batching(), BackendMetrics(registry)
    with tempfile.TemporaryDirectory() as scratch:
        application = _application(options, vision, registry, Path(scratch))
        application.warm_up(options.warmup, max_batch=batching.max_size)
        # A full collection would walk all of PyTorch's objects while frames wait.
        gc.collect()
        gc.freeze()
        # Or the model's thread could keep the loop from stamping a frame's arrival for 5 ms.
        sys.setswitchinterval(0.0005)
        uvloop.run(_serve(options, Batcher(application, batching, metrics), metrics))


class _ModelWatcher(Observer):
    record: ModelRecord

    def source_model(self, record: ModelRecord) -> None:
        self.record = record


def _application(
    options: argparse.Namespace, vision: Vision, registry: CollectorRegistry, scratch: Path
) -> VisionApplication:
    from cloudletbench_vision.evaluation import prepare
    from cloudletbench_vision.models.devices import choose_device
    from cloudletbench_vision.monitors.hardware import describe_device

    device = describe_device(choose_device(vision.device), {})
    scenario, watcher = open_scenario(options, scratch), _ModelWatcher()
    adapter = prepare(scenario, vision, options.seed, watcher, cache=open_model_cache(options))
    facts = ServingModel(instance=options.instance, device=device, model=watcher.record, method=adapter.info)
    path = AttemptPaths(options.run, options.attempt).serving_model(options.instance)
    open_results(options.results, options.token_file).put(path, facts.to_json())
    return VisionApplication(adapter.scenario, adapter, registry)


async def _serve(options: argparse.Namespace, batcher: Batcher, metrics: BackendMetrics) -> None:
    server = GabrielServer(
        lambda: batcher, engine="vision", workers=1, tokens=options.tokens, metrics=metrics
    )
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, batcher.stop)
    try:
        listener = await server.listen(options.host, options.port)
    except OSError as error:
        raise RunError(f"cannot listen on port {options.port}: {error.strerror}") from error
    try:
        await loop.run_in_executor(server.workers, batcher.run)
    finally:
        listener.close()
