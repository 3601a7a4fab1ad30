"""int8 against float, under PyTorch and under ONNX Runtime: size, time and scores on real data.

    python -m benchmarks.quantisation [CASE...] [--data DATA] [--seed 1] [--variants static dynamic]

Each target is met online by a fresh method. Times are CPU times, taken in turns, so other load counts little.
The ViT needs the zoo extra.
"""

import argparse
import statistics
import time
from dataclasses import replace
from pathlib import Path

from benchmarks._data import DATA
from benchmarks.adaptation import Case
from benchmarks.adaptation import cases as adaptation_cases
from cloudletbench.cache import default_cache
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.data import load_scenario, materialise
from cloudletbench_vision.evaluation.preparation import prepared
from cloudletbench_vision.observer import Observer

VARIANTS = {
    "none": {"mode": "none"},
    "float": {"mode": "float"},
    "static": {"mode": "static"},
    "static-8": {"mode": "static", "weightBits": 8},
    "dynamic": {"mode": "dynamic"},
    "dynamic-8": {"mode": "dynamic", "weightBits": 8},
}
BOTH = ("sourceOnly", "bnStatistics")
ROUNDS, PASSES = 7, 3


def cases(data):
    known = adaptation_cases(data)
    stream, usps = known["stream"].domains, known["usps"].domains["targets"]
    imagenet = {"dataset": "imagenet", "path": str(data.absolute() / "imagenet500")}
    without_source = {"task": "classification", "targets": [imagenet]}
    return {
        "digits": Case({**stream, "targets": [*usps, *stream["targets"]]}, BOTH),
        **{name: replace(known[name], methods=BOTH) for name in ("pacs", "bccd", "camvid")},
        "imagenet-resnet18": Case(without_source, BOTH[:1], {"model": "resnet18"}),
        "imagenet-vit": Case(
            without_source, BOTH[:1], {"model": "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"}
        ),
    }


class Watcher(Observer):
    def source_model(self, record):
        self.record = record


def cpu_times(models, image):
    """For one image, with each model's median over the rounds."""
    seconds = [[] for _ in models]
    for _ in range(ROUNDS):
        for model, own in zip(models, seconds, strict=True):
            with model.evaluating():
                model(inputs := model.inputs([image]))
                started = time.process_time()
                for _ in range(PASSES):
                    model(inputs)
                own.append((time.process_time() - started) / PASSES)
    return list(map(statistics.median, seconds))


def report(name, case, seed, variants):
    spec = TraceSetSpec.parse({"domains": case.domains})
    scenario = load_scenario(materialise(spec, cache=default_cache())[0])
    targets = ", ".join(f"{each.name} ({len(each.stream)})" for each in scenario.domains)
    print(f"{name}: size | CPU time, and speed against PyTorch | score on {targets}")
    variants = [each for each in variants if len(scenario.train) or not each.startswith("static")]
    rows, models = [], []
    for method in case.methods:
        for variant in variants:
            settings = {"protocol": "online", "state": "reset", "method": {"name": method}}
            vision = Vision.parse(
                case.vision | settings | {"compression": {"quantisation": VARIANTS[variant]}}
            )
            ready = prepared(
                scenario, vision, seed, seen := Watcher(), served=False, cache=None, folder=Path()
            )
            scores = []
            # Float gives the same under both runtimes, which each export checks.
            for domain in scenario.domains if variant != "float" else ():
                ready.sequence.arrive()
                scores.append(
                    ready.sequence.adapt(domain.index, domain)[1].result().values[ready.info.metric]
                )
            rows.append((f"{method} | {variant} | {seen.record.cost.size_bytes / 1e6:.3g} MB", scores))
            models.append(ready.source.method.model)
    seconds = cpu_times(models, scenario.examples.image(0))
    for (row, scores), own in zip(rows, seconds, strict=True):
        each = " ".join(f"{100 * score:.1f}" for score in scores)
        print(f"{name} | {row} | {1000 * own:.3g} ms, {seconds[0] / own:.2f} | {each}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--data", type=Path, default=DATA / "vision")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--variants", nargs="+", choices=list(VARIANTS)[1:], default=["float", "static", "dynamic"]
    )
    options = parser.parse_args()
    known = cases(options.data)
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {min(unknown)}; there are {', '.join(known)}")
    for name in options.cases or known:
        report(name, known[name], options.seed, ["none", *options.variants])


if __name__ == "__main__":
    main()
