"""Accuracy at one user over LTE, against the same figures computed directly; and what scoring costs.

The direct figures share no code with cloudletbench: they come from the model, Pillow and pycocotools.
It needs timm for ResNet-18, and transformers too for DETR.
"""

import argparse
import contextlib
import io
import statistics
import sys
import tempfile
from pathlib import Path

from PIL import Image, JpegImagePlugin

from benchmarks._commands import summary_of, write_manifests
from benchmarks._data import DATA
from benchmarks._emulator.rig import Rig

HERE = Path(__file__).parent
ONE_USER = {"users": 1, "arrival": {"window": "0s"}, "model": {"stream": {}}, "link": {"preset": "lte"}}


def as_sent(path, side, quality):
    """The JPEG that a camera of that setting sends. Without a side, the file itself."""
    if side is None:
        return Image.open(path).convert("RGB")
    with Image.open(path) as image:
        scale, encoded = side / max(image.size), io.BytesIO()
        smaller = image.resize([round(length * scale) for length in image.size], Image.Resampling.BICUBIC)
        smaller.save(encoded, "JPEG", quality=quality, subsampling=JpegImagePlugin.get_sampling(image))
    return Image.open(encoded).convert("RGB")


def measured(folder, program, recording, accuracy, cameras):
    """The mean score under each camera, over the whole trace."""
    settings = [{"resolution": f"{side}x{side}", "jpegQuality": quality} for side, quality in cameras]
    manifests = write_manifests(
        folder / "scoring.yaml",
        trace={"recording": recording},
        population=ONE_USER,
        backend={"command": [sys.executable, str(program)], "protocol": {"http": {}}, "restart": "onChange"},
        accuracy=accuracy,
        sweep={"axes": [{"path": "population.camera", "values": settings}]},
    )
    points = summary_of("run", manifests, out=folder / "out")["points"]
    return [(point["accuracy"]["mean"], point["accuracy"]["scored"]) for point in points]


def show(case, cameras, ours, direct):
    for (side, quality), (mean, scored), expected in zip(cameras, ours, direct, strict=True):
        print(f"| {case} | {side}, {quality} | {scored} | {mean:.1%} | {expected:.1%} |", flush=True)


def resnet(folder):
    import timm
    import torch

    model = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photos, cameras = (DATA / "vision/imagenet500/images").absolute(), [(320, 90), (224, 50), (96, 50)]

    @torch.inference_mode()
    def classes(side=None, quality=None):
        return [
            int(model(prepare(as_sent(p, side, quality))[None]).argmax()) for p in sorted(photos.iterdir())
        ]

    original = classes()
    direct = [statistics.fmean(map(int.__eq__, classes(*camera), original)) for camera in cameras]
    program, accuracy = HERE.parent / "examples/resnet.py", {"label": {"field": "top[0].index"}}
    ours = measured(folder, program, {"path": str(photos), "fps": 10}, accuracy, cameras)
    show("ResNet-18, agreement", cameras, ours, direct)


def detr(folder):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    from benchmarks._scoring.detr import detect

    annotations = (DATA / "vision/coco/annotations/instances_val2017.json").absolute()
    photos, camera = (DATA / "vision/coco/val2017").absolute(), (320, 50)
    with contextlib.redirect_stdout(io.StringIO()):
        truth, found = COCO(annotations), []
        ids = {category["name"]: number for number, category in truth.cats.items()}
        for image in truth.imgs.values():
            sent = as_sent(photos / image["file_name"], *camera)
            scales = [image["width"] / sent.width, image["height"] / sent.height] * 2
            for each in detect(sent):
                x1, y1, x2, y2 = (n * scale for n, scale in zip(each["box"].values(), scales, strict=True))
                box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "category_id": ids[each["label"]]}
                found += [box | {"image_id": image["id"], "score": each["score"]}] * (each["score"] >= 0.5)
        evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
        evaluation.params.iouThrs, evaluation.params.areaRng = [0.5], [[0, 1e10]]
        evaluation.evaluate()
    counts = {number: [0, 0] for number in truth.imgs}
    for each in filter(None, evaluation.evalImgs):
        counted = ~each["dtIgnore"][0].astype(bool)
        counts[each["image_id"]][0] += 2 * (each["dtMatches"][0][counted] > 0).sum()
        counts[each["image_id"]][1] += counted.sum() + (each["gtIgnore"] == 0).sum()
    direct = statistics.fmean(hits / boxes if boxes else 1 for hits, boxes in counts.values())
    recording = {"path": str(photos), "annotations": str(annotations), "fps": 0.7}
    boxes = {"field": "[*].box", "label": "[*].label", "confidence": "[*].score"}
    ours = measured(
        folder, HERE / "_scoring/detr.py", recording, {"boxes": boxes, "against": "labels"}, [camera]
    )
    show("DETR, F1 against COCO's labels", [camera], ours, [direct])


def cost(_):
    """400 users at 15 fps. No reply repeats, so each is read and scored anew."""
    print("\n| Scoring | Emulator's CPU a frame (µs) | To none | p99 lateness (ms) |\n|---|--:|--:|--:|")
    kinds = {"none": None, "number": {"number": {"field": "sentAt"}}, "text": {"text": {"field": "sentAt"}}}
    found = {name: [] for name in kinds}
    with contextlib.ExitStack() as stack:
        rig = Rig(stack)
        for name in [*kinds] * 2:
            with rig.emulator(users=400, fps=15, seconds=12, accuracy=kinds[name]) as shard:
                cpu = rig.cost(shard).microseconds_a_frame
            found[name].append((cpu, rig.point["emulator"]["latenessMs"]["p99"]))
    means = {name: list(map(statistics.fmean, zip(*runs, strict=True))) for name, runs in found.items()}
    for name, (cpu, lateness) in means.items():
        print(f"| {name} | {cpu:.0f} | {cpu / means['none'][0]:.2f} | {lateness:.2f} |")


def main():
    parts = {part.__name__: part for part in (resnet, detr, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    chosen = parser.parse_args().only
    print("| Case | Pixels, quality | Frames | cloudletbench | Direct |\n|---|---|--:|--:|--:|")
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            try:
                parts[name](Path(folder))
            except ModuleNotFoundError as error:
                print(f"{name} is left out, since {error.name} is not installed", file=sys.stderr)


if __name__ == "__main__":
    main()
