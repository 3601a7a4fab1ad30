"""Our corruptions against those of the imagecorruptions-imaug package: pixels, and a ResNet-18's accuracy."""

import argparse
import hashlib
import shelve
import subprocess
import sys
import time
from typing import get_args

import cv2
import numpy as np
import torch
from PIL import Image
from pydantic.alias_generators import to_snake

from benchmarks._data import DATA
from benchmarks._emulator.peers import CACHE
from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench.resources.models import HubFile
from cloudletbench_vision.data import corrupt
from cloudletbench_vision.models.networks import IMAGENET, Normalise
from cloudletbench_vision.models.weights import hub_weights
from cloudletbench_vision.models.zoo import resnet18

PEER = "imagecorruptions-imaug==1.1.5"
PEER_NEEDS = ["scikit-image==0.26.0", "lazy-loader==0.6", "numba==0.68.1", "llvmlite==0.50.0"]
THEIR_NAMES = {"elastic": "elastic_transform", "jpeg": "jpeg_compression"}
MOST_POINTS = 3


def reference():
    """Installed apart and without its dependencies, since its OpenCV clashes with ours."""
    folder = CACHE / PEER.replace("==", "-")
    if not folder.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*install, PEER, *PEER_NEEDS], check=True)
    sys.path.append(str(folder))
    import imagecorruptions

    def their_corrupt(image, name, severity, seed):
        np.random.seed(seed)
        # These two do not use NumPy's global state.
        seeds = {"glassBlur": {"seed": seed}, "impulseNoise": {"seed": np.random.RandomState(seed)}}
        their_name = THEIR_NAMES.get(name, to_snake(name))
        return imagecorruptions.corrupt(image, severity, their_name, **seeds.get(name, {}))

    return their_corrupt


def photographs(folder):
    """The middle 224 pixels of each, with its class."""
    for line in (folder / "list.txt").read_text().splitlines():
        path, label = line.split()
        image = np.asarray(Image.open(folder / path).convert("RGB"))
        top, left = ((side - 224) // 2 for side in image.shape[:2])
        yield image[top : top + 224, left : left + 224].copy(), int(label)


def classifier(repository, known):
    """Answers are kept by the image's digest, so a second run pays only for what changed."""
    network = resnet18(1000)
    network.load_state_dict(hub_weights(HubFile(repository=repository)))
    model = torch.nn.Sequential(Normalise(*IMAGENET), network).eval().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def classify(image):
        key = f"{repository}/{hashlib.sha256(image.tobytes()).hexdigest()}"
        if key not in known:
            known[key] = int(model(torch.tensor(image).permute(2, 0, 1)[None] / 255).argmax())
        return known[key]

    return classify


def compare(name, severity, samples, their_corrupt, classify):
    """Equal images get equal answers, so only the others are classified."""
    equal, gained, difference, seconds = 0, 0, 0.0, np.zeros(2)
    for index, (image, label) in enumerate(samples):
        arguments = (image, name, severity, severity * 1_000_000 + index)
        start, ours, middle = time.process_time(), corrupt(*arguments), time.process_time()
        theirs = their_corrupt(*arguments)
        seconds += (middle - start, time.process_time() - middle)
        if np.array_equal(ours, theirs):
            equal += 1
        else:
            difference += np.abs(ours.astype(int) - theirs).mean()
            gained += (classify(ours) == label) - (classify(theirs) == label)
    return np.array([100 * gained, 100 * equal, difference, *(1000 * seconds)]) / len(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=get_args(CorruptionName), help="by default, all")
    parser.add_argument("--images", type=int, default=500, help="beyond 500 they repeat, with other seeds")
    parser.add_argument("--model", default="timm/resnet18.tv_in1k", help="a ResNet-18 on the hub")
    arguments = parser.parse_args()
    if not (folder := DATA / "vision/imagenet500").is_dir():
        parser.error(f"{folder} is missing: set CLOUDLETBENCH_TEST_DATA")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    found, their_corrupt, worst = list(photographs(folder)), reference(), 0
    samples = [found[index % len(found)] for index in range(arguments.images)]
    print(
        "| Corruption | Accuracy, ours less theirs | Equal images | Mean difference | CPU ms, ours | Theirs |"
    )
    print("|---|---|---|---|---|---|")
    with shelve.open(CACHE / "corruption-answers") as known:
        classify = classifier(arguments.model, known)
        for name in arguments.names:
            rows = np.array([compare(name, level, samples, their_corrupt, classify) for level in range(1, 6)])
            points = ", ".join(f"{gap:+.1f}" for gap in rows[:, 0])
            _, equal, difference, ours, theirs = rows.mean(axis=0)
            print(
                f"| {name} | {points} | {equal:.1f}% | {difference:.2g} | {ours:.1f} | {theirs:.1f} |",
                flush=True,
            )
            worst = max(worst, abs(rows[:, 0]).max())
    if worst > MOST_POINTS:
        sys.exit(f"accuracy differs by {worst:.1f} points, and the target is {MOST_POINTS}")


if __name__ == "__main__":
    main()
