"""What the vision programs start from: their domains, their threads and the cache of source models."""

import argparse
import math
import os
import sys
from pathlib import Path

from cloudletbench.cache import default_cache
from cloudletbench.cgroup import usable_cores
from cloudletbench.exposition import add_metrics_options
from cloudletbench.results.files import ResultsFolder
from cloudletbench.store.client import StoredModels, fetch_trace, open_results
from cloudletbench_vision.scenario import Scenario


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Those that both programs take."""
    parser.add_argument("--results", required=True, help="a results folder, or its URL in the store")
    parser.add_argument("--trace", required=True, help="an ingested TraceSet's path, or its URL in the store")
    parser.add_argument("--token-file", type=Path, help="holds the token for the store")
    parser.add_argument("--claim-root", type=Path, help="where the domains' claim is mounted")
    parser.add_argument("--threads", type=int, help="PyTorch's threads; by default one for each usable core")
    parser.add_argument("--run", type=int, required=True)
    parser.add_argument("--attempt", type=int, required=True)
    add_metrics_options(parser)


def open_scenario(options: argparse.Namespace, scratch: Path) -> Scenario:
    """It may read from `scratch` for as long as it is used."""
    from cloudletbench_vision.data import load_scenario

    return load_scenario(fetch_trace(options.trace, options.token_file, scratch), options.claim_root)


def open_model_cache(options: argparse.Namespace) -> ResultsFolder | StoredModels:
    """The user's own cache for a process. A pod keeps nothing, so it uses the Experiment's results."""
    files = open_results(options.results, options.token_file)
    if isinstance(files, ResultsFolder):
        return ResultsFolder(default_cache() / "models")
    return StoredModels(files)


def set_up_process(options: argparse.Namespace) -> None:
    """Call it once, before a model is built."""
    import torch

    # PyTorch would take a thread for each of the node's cores, whatever the limit.
    if options.threads or "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(options.threads or min(torch.get_num_threads(), math.ceil(usable_cores())))
    # For the user's own methods and models. It comes last, so that their files hide no library.
    sys.path.append(str(Path.cwd()))
