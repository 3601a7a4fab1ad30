"""entropySplit against source-only, SHOT and GLC, on development shifts and on held-out ones.

    python -m benchmarks.unknown_classes [development | heldOut | CASE...] [--methods shot] [--scores FILE]

Tune only on the development shifts. A held-out shift whose score has led to a change of a method
must move to them. DATA holds mnist, usps and pacs.
"""

import argparse
import json
import random
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks._data import DATA
from benchmarks.adaptation import DIGITS, spread
from cloudletbench.cache import default_cache
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.data import load_scenario, materialise
from cloudletbench_vision.evaluation import evaluate
from cloudletbench_vision.scores import headline

OURS, RIVALS = "entropySplit", ("sourceOnly", "shot", "glc")
SEVERE_BELOW = 0.6
"""A shift is severe if source-only scores less."""
PACS_CLASSES = ("dog", "elephant", "giraffe", "guitar", "horse", "house", "person")
# 64 pixels count as small, but the network is pretrained, so SHOT gets its setting for Office.
# GLC's 50 epochs are cut to as many, for time.
PACS_PARAMETERS = {"shot": {"epochs": 15, "backboneFactor": 0.1}, "glc": {"epochs": 15}}


@dataclass(frozen=True)
class Split:
    shift: str
    source: list[str]
    target: list[str]


def drawn(seed: int, shared: int, missing: int, unknown: int, *, pacs: bool = False) -> Split:
    classes = random.Random(seed).sample(PACS_CLASSES if pacs else "0123456789", shared + missing + unknown)
    shift = [["closeSet", "openSet"], ["partial", "universal"]][missing > 0][unknown > 0]
    return Split(
        shift, sorted(classes[: shared + missing]), sorted(classes[:shared] + classes[shared + missing :])
    )


@dataclass(frozen=True)
class Case:
    source: str
    target: str
    split: Split
    corruption: tuple[str, int] | None = None

    @property
    def name(self) -> str:
        return "-".join(map(str, [self.split.shift, self.source, self.target, *(self.corruption or ())]))

    @property
    def is_pacs(self) -> bool:
        return self.source not in ("mnist", "usps")

    def domains(self, data: Path) -> dict[str, Any]:
        def of(role: str, name: str, classes: list[str]) -> dict[str, Any]:
            path = data.absolute() / ("pacs" if self.is_pacs else name)
            return {"name": role, "path": str(path), "classes": classes} | (
                {"domains": [name]} if self.is_pacs else {}
            )

        target = of("target", self.target, self.split.target)
        if self.corruption:
            target["corruption"] = dict(zip(("name", "severity"), self.corruption, strict=True))
        sizes: dict[str, Any] = {"sourceSamples": 2500, "samples": 640, "testSamples": 1000}
        if self.is_pacs:
            sizes = {"imageSize": {"width": 64, "height": 64}}
        sets = {"sources": [of("source", self.source, self.split.source)], "targets": [target]}
        return {**DIGITS, **sizes, **sets, "shift": self.split.shift}

    def vision(self, method: str) -> dict[str, Any]:
        if not self.is_pacs:
            return {"method": {"name": method}}
        chosen = {"name": method, "parameters": PACS_PARAMETERS.get(method, {})}
        training = {"epochs": 10, "batchSize": 32}
        return {"method": chosen, "model": "resnet18", "training": training, "batchSize": 32}


_FIRST = Split("universal", list("0123456"), list("0123789"))
DEVELOPMENT = (
    Case("mnist", "usps", _FIRST),
    Case("mnist", "usps", _FIRST, ("fog", 5)),
    Case("mnist", "usps", _FIRST, ("impulseNoise", 5)),
    Case("usps", "mnist", drawn(1, 4, 3, 3)),
    Case("usps", "mnist", drawn(1, 7, 0, 3)),
    Case("usps", "mnist", drawn(1, 4, 3, 0)),
    Case("usps", "mnist", drawn(1, 7, 0, 0)),
    Case("mnist", "usps", _FIRST, ("fog", 2)),
    Case("usps", "mnist", drawn(1, 4, 3, 3), ("fog", 4)),
    Case("usps", "mnist", drawn(1, 4, 3, 0), ("fog", 4)),
    Case("photo", "cartoon", drawn(1, 3, 2, 2, pacs=True)),
    Case("cartoon", "photo", drawn(2, 3, 2, 2, pacs=True)),
    Case("cartoon", "art_painting", drawn(2, 3, 2, 2, pacs=True)),
    Case("usps", "mnist", drawn(1, 4, 3, 3), ("contrast", 5)),
)
HELD_OUT = (
    Case("mnist", "usps", drawn(2101, 4, 3, 3)),
    Case("mnist", "usps", drawn(2101, 4, 3, 3), ("motionBlur", 3)),
    Case("mnist", "usps", drawn(2101, 4, 3, 3), ("contrast", 4)),
    Case("usps", "mnist", drawn(2102, 4, 3, 3)),
    Case("usps", "usps", drawn(2102, 4, 3, 3), ("shotNoise", 5)),
    Case("usps", "mnist", drawn(2102, 4, 3, 3), ("frost", 4)),
    Case("mnist", "usps", drawn(2101, 7, 0, 3), ("snow", 3)),
    Case("usps", "mnist", drawn(2102, 4, 3, 0), ("pixelate", 3)),
    Case("mnist", "usps", drawn(2101, 7, 0, 0), ("glassBlur", 4)),
    Case("art_painting", "photo", drawn(2103, 3, 2, 2, pacs=True)),
    Case("art_painting", "sketch", drawn(2103, 3, 2, 2, pacs=True)),
    Case("photo", "art_painting", drawn(2104, 3, 2, 2, pacs=True)),
)
GROUPS = {"development": DEVELOPMENT, "heldOut": HELD_OUT}
CASES = {f"{group}/{case.name}": case for group, cases in GROUPS.items() for case in cases}

Scores = dict[str, dict[str, dict[str, float]]]
"""By case, method and seed."""


def measure(case: Case, method: str, seed: int, data: Path) -> float:
    spec = TraceSetSpec.parse({"domains": case.domains(data)})
    scenario = load_scenario(materialise(spec, cache=default_cache())[0])
    [result] = evaluate(scenario, Vision.parse(case.vision(method)), seed)
    score = result.metrics[headline(scenario.task, scenario.shift)].after
    assert score is not None
    return score


def row(name: str, scores: dict[str, dict[str, float]], seeds: list[int]) -> str:
    """Only methods that have all the seeds are shown, so that the gaps are paired."""
    found = {
        method: [own[str(seed)] for seed in seeds]
        for method, own in scores.items()
        if set(map(str, seeds)) <= set(own)
    }
    source = found.get("sourceOnly")
    cells = [name, "" if not source else "severe" if statistics.mean(source) < SEVERE_BELOW else "mild"]
    cells += [spread(found[method]) if method in found else "" for method in (*RIVALS, OURS)]
    gaps = {
        rival: [ours - theirs for ours, theirs in zip(found[OURS], found[rival], strict=True)]
        for rival in RIVALS
        if {OURS, rival} <= set(found)
    }
    misses = [f"{rival} {spread(own, '+')}" for rival, own in gaps.items() if statistics.mean(own) < 0]
    below = sum(gap < 0 for gap in gaps.get("sourceOnly", ()))
    return " | ".join([*cells, ", ".join(misses), str(below) if "sourceOnly" in gaps else ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=DATA / "vision")
    parser.add_argument("cases", nargs="*", metavar="case", help=", ".join([*GROUPS, *CASES]))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--methods", nargs="*", choices=[*RIVALS, OURS], default=[*RIVALS, OURS])
    parser.add_argument(
        "--scores", type=Path, help="keeps the scores, and gives those of methods not run now"
    )
    options = parser.parse_args()
    if unknown := set(options.cases) - {*GROUPS, *CASES}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    kept: Path | None = options.scores
    scores: Scores = json.loads(kept.read_text()) if kept and kept.exists() else {}
    print(" | ".join(["case", "shift", *RIVALS, OURS, "behind", "seeds below source-only"]))
    for name, case in CASES.items():
        if not {name, name.partition("/")[0]} & set(options.cases or GROUPS):
            continue
        own = scores.setdefault(name, {})
        for method in options.methods:
            for seed in options.seeds:
                own.setdefault(method, {})[str(seed)] = measure(case, method, seed, options.data)
                if kept:
                    kept.write_text(json.dumps(scores, indent=1))
        print(row(name, own, options.seeds), flush=True)


if __name__ == "__main__":
    main()
