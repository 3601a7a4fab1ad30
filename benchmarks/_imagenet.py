"""Pretrained models on ImageNet under its 15 corruptions at severity 5, online and continual.

This is the setting of mariodoebler/test-time-adaptation, on a tenth as many images. It needs the zoo extra.
"""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from cloudletbench import catalogue
from cloudletbench.cache import default_cache
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.data import load_scenario, materialise
from cloudletbench_vision.evaluation.preparation import prepared
from cloudletbench_vision.evaluation.scoring import Tally
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Scenario

CORRUPTIONS = (
    *("gaussianNoise", "shotNoise", "impulseNoise", "defocusBlur", "glassBlur", "motionBlur", "zoomBlur"),
    *("snow", "frost", "fog", "brightness", "contrast", "elastic", "pixelate", "jpeg"),
)


@dataclass(frozen=True)
class ImageNetCase:
    model: str
    """timm's name."""
    methods: tuple[str, ...]


def scenario_of(folder: Path, corruptions: Iterable[str]) -> Scenario:
    clean = {"dataset": "imagenet", "path": str(folder)}
    targets = [
        clean | {"name": name.lower(), "corruption": {"name": name, "severity": 5}} for name in corruptions
    ]
    spec = TraceSetSpec.parse({"domains": {"task": "classification", "targets": targets or [clean]}})
    # Copied, however large, so that no method has to corrupt the images again.
    return load_scenario(materialise(spec, cache=default_cache(), reach="nothing")[0])


def errors(scenario: Scenario, model: str, method: str, seed: int) -> Iterator[float]:
    """Each domain's `after`. A whole evaluation would spend most of its time on the other readings."""
    vision = Vision.parse({"model": f"timm/{model}", "protocol": "online", "method": {"name": method}})
    sequence = prepared(scenario, vision, seed, Observer(), served=False, cache=None, folder=Path()).sequence
    for domain in scenario.domains:
        sequence.arrive()
        tally = sequence.adapt(domain.index, domain)[1]
        assert isinstance(tally, Tally)
        yield 1 - tally.result().values["accuracy"]


def timm_errors(model: str, folder: Path, corrupted: Scenario) -> tuple[float, float]:
    """By timm alone: on the files, and on the first corruption's pixels, which are not cropped again."""
    import timm
    from torchvision import transforms

    network = timm.create_model(model, pretrained=True).eval()
    config = timm.data.resolve_data_config({}, model=network)

    def error(samples: Iterator[tuple[Any, int]], transform: Any) -> float:
        wrong: list[bool] = []
        while batch := list(islice(samples, 50)):
            with torch.no_grad():
                answers = network(torch.stack([transform(image) for image, _ in batch])).argmax(1).tolist()
            wrong += [answer != label for answer, (_, label) in zip(answers, batch, strict=True)]
        return statistics.fmean(wrong)

    rows = map(str.split, (folder / "list.txt").read_text().splitlines())
    files = ((Image.open(folder / name).convert("RGB"), int(label)) for name, label in rows)
    stream, numbers = corrupted.domains[0].stream, catalogue.entry("imagenet").classes
    pixels = (
        (stream.image(i), numbers.index(corrupted.classes[stream.label(i)])) for i in range(len(stream))
    )
    plain = transforms.Compose([transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])])
    return error(files, timm.data.create_transform(**config)), error(pixels, plain)


def report_imagenet(name: str, case: ImageNetCase, data: Path, seeds: list[int], methods: list[str]) -> None:
    folder, methods = data.absolute() / "imagenet500", methods or ["sourceOnly", *case.methods]
    scenario = scenario_of(folder, CORRUPTIONS)
    print(f"{name}: {case.model}; error in percent, as the mean and then for {', '.join(CORRUPTIONS)}")
    for method in methods:
        # The source model's answers do not depend on the order.
        for seed in seeds[:1] if method == "sourceOnly" else seeds:
            found = list(errors(scenario, case.model, method, seed))
            each = " ".join(f"{100 * error:.1f}" for error in found)
            print(
                f"{name} | {method} | seed {seed} | {100 * statistics.fmean(found):.1f} | {each}", flush=True
            )
        if method == "sourceOnly":
            ours = (*errors(scenario_of(folder, ()), case.model, method, seeds[0]), found[0])
            for what, own, direct in zip(
                ("clean", CORRUPTIONS[0]), ours, timm_errors(case.model, folder, scenario), strict=True
            ):
                print(f"{name} | {what}: {100 * own:.1f}, and by timm alone {100 * direct:.1f}", flush=True)
                if abs(own - direct) > 1e-9:
                    raise SystemExit(f"{name}: source-only differs from a direct evaluation with timm")
