"""What each method gains or loses on real data, over three seeds. Nothing is chosen on a target's labels.

    python -m benchmarks.adaptation [CASE...] [--data DATA] [--seeds 1 2 3] [--methods shot]

DATA holds mnist, usps, pacs, imagenet500, coco, bccd and camvid.
Rows of a case share their source models, which are cached.
"""

import argparse
import json
import statistics
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks._data import CAMVID, DATA
from benchmarks._imagenet import ImageNetCase, report_imagenet
from cloudletbench.cache import default_cache
from cloudletbench.resources.methods import METHODS
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.data import load_scenario, materialise
from cloudletbench_vision.evaluation import evaluate
from cloudletbench_vision.scores import headline

ONLINE = ("bnStatistics", "tent", "eata", "sar", "cotta", "periodicReset")
ON_STREAMS = ("bnStatistics", "tent", "deyo", "roid", "bnAlpha", "lame", "rotta")
DIGITS = {"task": "classification", "imageSize": {"width": 28, "height": 28}}


@dataclass(frozen=True)
class Case:
    domains: dict[str, Any]
    methods: tuple[str, ...]
    vision: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] | None = None


def in_every_order(
    name: str, domains: dict[str, Any], targets: list[dict[str, Any]], methods: tuple[str, ...] = ON_STREAMS
) -> dict[str, Case]:
    def case(order: str = "shuffled", batch_size: int = 64, **fields: Any) -> Case:
        fitting = tuple(each for each in methods if batch_size > 1 or not METHODS[each].compares_images)
        ordered = [{**target, "stream": order} for target in targets]
        vision = {"protocol": "online", "batchSize": batch_size}
        return Case({**domains, "targets": ordered, **fields}, fitting, vision)

    found = {
        "shuffled": case(),
        "sorted": case("byClass"),
        "dirichlet": case("dirichlet"),
        "single": case(batch_size=1),
        "sorted-single": case("byClass", batch_size=1),
    }
    if len(targets) > 1:
        found |= {transition: case(transition=transition) for transition in ("gradual", "mixed")}
    return {f"{name}-{kind}": each for kind, each in found.items()}


def cases(data: Path) -> dict[str, Case | ImageNetCase]:
    def of(folder: str, name: str | None = None, **fields: Any) -> dict[str, Any]:
        return {"name": name or folder, "path": str(data.absolute() / folder), **fields}

    def corrupted(folder: str, name: str, corruption: str, severity: int) -> dict[str, Any]:
        return of(folder, name, corruption={"name": corruption, "severity": severity})

    def label_shift(shift: str, source: str, target: str) -> dict[str, Any]:
        sets = {"sources": [of("mnist", classes=list(source))], "targets": [of("usps", classes=list(target))]}
        return {**DIGITS, **sets, "shift": shift, "samples": 3000}

    from_mnist = {**DIGITS, "sources": [of("mnist")]}
    noisy = corrupted("mnist", "noise", "gaussianNoise", 5)
    stream = [noisy, corrupted("mnist", "contrast", "contrast", 5), corrupted("mnist", "fog", "fog", 5)]
    online, reset = {"protocol": "online"}, {"state": "reset"}
    two_thousand = {**from_mnist, "testSamples": 2000}
    # Above 64 pixels the noise is ImageNet-C's, which is about four times as strong.
    large = {**two_thousand, "imageSize": {"width": 66, "height": 66}, "sourceSamples": 2000}
    return {
        "usps": Case({**from_mnist, "targets": [of("usps")]}, ("bnStatistics", "tent", "dann", "shot")),
        "noise": Case({**from_mnist, "targets": [noisy]}, ("bnStatistics", "tent")),
        "stream": Case({**from_mnist, "targets": stream, "testSamples": 1000}, ONLINE, online),
        **in_every_order("usps", from_mnist, [of("usps")]),
        **in_every_order("impulse", two_thousand, [corrupted("mnist", "impulse", "impulseNoise", 5)]),
        **in_every_order("strong-noise", large, [noisy], ("bnStatistics", "bnAlpha", "rotta")),
        **in_every_order("sequence", two_thousand, stream),
        "partial": Case(
            label_shift("partial", "0123456789", "01234"),
            ("bnStatistics", "dann", "pada", "shot", "entropySplit"),
        ),
        "openSet": Case(
            label_shift("openSet", "012345", "0123456789"), ("bnStatistics", "shot", "osbp", "entropySplit")
        ),
        "universal": Case(
            label_shift("universal", "0123456", "0123789"), ("bnStatistics", "glc", "entropySplit")
        ),
        "pacs": Case(
            {
                "task": "classification",
                "imageSize": {"width": 112, "height": 112},
                "sources": [of("pacs", dataset="pacs", domains=["photo"])],
                "targets": [of("pacs", dataset="pacs", domains=["art_painting", "cartoon", "sketch"])],
            },
            ("bnStatistics", "tent", "roid"),
            {**online, **reset, "model": "resnet18", "training": {"epochs": 10, "batchSize": 32}},
        ),
        "imagenet-resnet18": ImageNetCase("resnet18.tv_in1k", ("bnStatistics", "tent", "roid")),
        "imagenet-resnet50": ImageNetCase("resnet50.tv_in1k", ("bnStatistics", "tent", "roid")),
        "imagenet-vit": ImageNetCase("vit_tiny_patch16_224.augreg_in21k_ft_in1k", ("tent", "roid")),
        "coco-detr": Case(
            {
                "task": "detection",
                "targets": [corrupted("coco", "noise", "gaussianNoise", 3) | {"dataset": "coco"}],
            },
            ("tent",),
            {
                **online,
                "model": "transformers/facebook/detr-resnet-50",
                "modelParameters": {"size": {"shortest_edge": 400, "longest_edge": 666}},
                "batchSize": 4,
            },
        ),
        "bccd": Case(
            {
                "task": "detection",
                "imageSize": {"width": 320, "height": 240},
                "sources": [of("bccd")],
                "targets": [
                    of("bccd", "clean"),
                    corrupted("bccd", "noise", "gaussianNoise", 3),
                    corrupted("bccd", "contrast", "contrast", 3),
                ],
            },
            ("bnStatistics", "tent"),
            reset,
        ),
        "camvid": Case(
            {
                "task": "segmentation",
                "imageSize": {"width": 160, "height": 120},
                "sources": [of("camvid", include=["0006R0*", "0016E5*"], **CAMVID)],
                "targets": [
                    of("camvid", "dusk", include=["0001TP*"], **CAMVID),
                    of("camvid", "day", include=["Seq05VD*"], **CAMVID),
                ],
            },
            ("bnStatistics", "tent"),
            reset,
        ),
    }


def spread(values: list[float], sign: str = "") -> str:
    deviation = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):{sign}.1f}{deviation}"


def report(name: str, case: Case, seeds: list[int], methods: list[str]) -> None:
    spec = TraceSetSpec.parse({"domains": case.domains})
    scenario = load_scenario(materialise(spec, cache=default_cache())[0])
    metric = headline(scenario.task, scenario.shift)
    sizes = ", ".join(f"{each.name} {len(each.adapt)} + {len(each.test)}" for each in scenario.domains)
    streams = ", ".join(str(len(each.stream)) for each in scenario.domains)
    print(f"{name}: {len(scenario.train)} source images; to adapt on + to score: {sizes}; online: {streams}")
    for method in methods or case.methods:
        vision = Vision.parse({**case.vision, "method": {"name": method, "parameters": case.parameters}})
        for runs in zip(*(evaluate(scenario, vision, seed) for seed in seeds), strict=True):
            scores = [run.metrics[metric] for run in runs]
            gains = [each.after - each.source for each in scores]
            cells = [name, runs[0].name, method, metric]
            cells += [spread([each.source for each in scores]), spread([each.after for each in scores])]
            cells += [spread(gains, "+"), f"{sum(gain > 0 for gain in gains)} of {len(gains)}"]
            for part in ("osStar", "unk") if metric == "hScore" else ():
                cells.append(f"{part} {spread([run.metrics[part].after for run in runs])}")
            print(" | ".join(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA / "vision")
    parser.add_argument("cases", nargs="*", metavar="case", help=", ".join(cases(Path())))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--methods", nargs="+", default=[], help="in place of each case's own")
    parser.add_argument("--parameters", type=json.loads, help="of those methods, as a JSON object")
    options = parser.parse_args()
    known = cases(options.data)
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    if options.parameters and any(isinstance(known[name], ImageNetCase) for name in options.cases):
        parser.error("the cases of ImageNet take no --parameters")
    print("case | domain | method | metric | source-only | adapted | gain | seeds that gain")
    for name in options.cases or known:
        case = known[name]
        if not options.cases and (isinstance(case, ImageNetCase) or "/" in case.vision.get("model", "")):
            print(f"{name}: left out unless it is named, since it needs the zoo extra and is slow on a CPU")
        elif isinstance(case, ImageNetCase):
            report_imagenet(name, case, options.data, options.seeds, options.methods)
        else:
            report(name, replace(case, parameters=options.parameters), options.seeds, options.methods)


if __name__ == "__main__":
    main()
