"""Trains and prunes the built-in models, and scores them on images that they never saw.

    python -m benchmarks.source_models [CASE...] [--seeds 1 2 3] [--criteria l1 l2 fpgm] [--check]

The real sets are under vision/ in CLOUDLETBENCH_TEST_DATA. --check scores the same predictions with
torchmetrics, on faster-coco-eval rather than pycocotools, and with scikit-learn. It needs those three and
torchvision.
"""

import argparse
import statistics

import numpy as np
import torch

from benchmarks._data import CAMVID, DATA
from benchmarks._scenarios import synthetic_scenario
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.models import ModelSettings
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.models.source import source_model
from cloudletbench_vision.scenario import VOID
from cloudletbench_vision.scores import headline, scorer_for

BY_DAY = ["0006R0*", "0016E5*", "Seq05VD*"]
REAL = {
    "mnist": ("classification", (28, 28), {}),
    "bccd": ("detection", (320, 240), {}),
    "camvid": ("segmentation", (160, 120), {**CAMVID, "include": BY_DAY}),
}
SYNTHETIC = ("classification", "detection", "segmentation", "action")


def scenario_of(case, data):
    if case in SYNTHETIC:
        return synthetic_scenario(case, images=1000, target_images=400, looks=("day",))
    task, (width, height), fields = REAL[case]
    data_set = {"name": case, "path": str((data / case).absolute()), **fields}
    size = {"width": width, "height": height}
    return build_scenario(
        Domains.parse({"task": task, "sources": [data_set], "targets": [data_set], "imageSize": size})
    )


def independent_score(task, predictions, labels):
    if task == "detection":
        from torchmetrics.detection import MeanAveragePrecision

        def fields(boxes, **more):
            named = {"boxes": boxes.corners, "labels": boxes.classes, **more}
            return {name: torch.tensor(value) for name, value in named.items() if value is not None}

        # Its own levels of recall are rounded to 32 bits, and so differ from COCO's.
        levels = np.linspace(0, 1, 101).tolist()
        metric = MeanAveragePrecision(backend="faster_coco_eval", rec_thresholds=levels)
        metric.update(
            [fields(boxes, scores=boxes.scores) for boxes in predictions],
            [fields(boxes, iscrowd=None if boxes.crowd is None else boxes.crowd * 1) for boxes in labels],
        )
        return float(metric.compute()["map"])
    from sklearn import metrics

    if task != "segmentation":
        return metrics.accuracy_score(labels, predictions)
    wanted, given = np.ravel(labels), np.ravel(predictions)
    wanted, given = wanted[wanted != VOID], given[wanted != VOID]
    return metrics.jaccard_score(wanted, given, labels=np.unique(wanted), average="macro")


def measure(scenario, settings, seed, check):
    # The second time it is in the cache, so the whole and the pruned model are timed one after the other.
    _, source = (source_model(scenario, ModelSettings.parse(settings), seed) for _ in range(2))
    test = scenario.domains[0].test
    labels = [test.label(index) for index in range(len(test))]
    predictions = [source.model.predict([test.image(index)])[0] for index in range(len(test))]
    scorer = scorer_for(scenario.task, len(scenario.classes))
    for prediction, label in zip(predictions, labels, strict=True):
        scorer.add(prediction, label)
    scores = scorer.result().values
    ours = scores[headline(scenario.task)]
    difference = abs(ours - independent_score(scenario.task, predictions, labels)) if check else None
    return source.record, scores, difference


def row(name, measured):
    records, scores, differences = zip(*measured, strict=True)
    cost = records[0].cost
    latency = statistics.median(
        each.cost.latency_ms / (each.uncompressed or each.cost).latency_ms for each in records
    )
    cells = [
        name,
        f"{cost.parameters:,}",
        f"{cost.operations / 1e6:.1f} M",
        f"{cost.size_bytes / 1024:.0f} KiB",
    ]
    cells += [f"{latency:.2f}", f"{statistics.median(each.training_seconds for each in records):.0f} s"]
    for metric in scores[0]:
        values = [each[metric] for each in scores]
        spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
        cells.append(f"{metric} {statistics.mean(values):.3f}{spread}")
    if differences[0] is not None:
        cells.append(f"differs from the independent score by {max(differences):.1e}")
    return " | ".join(cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", default=[*REAL, *SYNTHETIC])
    parser.add_argument("--model", default="smallCnn")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--criteria", nargs="*", default=["l1"])
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    whole = {"model": options.model, "training": {"epochs": options.epochs}}
    variants = {"whole": whole} | {
        f"{criterion} 50%": whole | {"compression": {"pruning": {"criterion": criterion}}}
        for criterion in options.criteria
    }
    print("model | parameters | operations | size | latency, of the whole model's | training | scores")
    data = DATA / "vision"
    for case in options.cases:
        if case not in SYNTHETIC and not (case in REAL and (data / case).is_dir()):
            print(f"{case}: left out, since it is no synthetic task and no known set in {data}")
            continue
        scenario = scenario_of(case, data)
        print(f"{case}: {len(scenario.train)} images to train on, {len(scenario.domains[0].test)} to score")
        for name, settings in variants.items():
            measured = [measure(scenario, settings, seed, options.check) for seed in options.seeds]
            print(row(name, measured), flush=True)


if __name__ == "__main__":
    main()
