"""How well and how fast the LEGO backend reads frames, and how fast the renderer draws them."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median, quantiles

import cv2
import numpy as np
from cv2.typing import MatLike

from benchmarks._data import DATA
from cloudletbench.resources.lego_tasks import COLOUR_NAMES, TASKS, Bitmap
from cloudletbench.traces.lego.render import render_trace
from cloudletbench.traces.lego.scene import Studio
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.lego.bitmap import Unsure, read_frame
from cloudletbench_backends.lego.session import decode
from tests.lego.conditions import CONDITIONS, REAL_COLOURS, compress, mixture, recolour
from tests.lego.models import random_scene
from tests.lego.recording import TURTLE, RecordedFrame, read_recording, with_green_as

Row = tuple[object, ...]


def print_table(heading: Row, rows: Iterable[Row]) -> None:
    print("|", " | ".join(map(str, heading)), "|")
    print("|" + "---|" * len(heading))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def judge(reading: Bitmap | Unsure, *right: Bitmap) -> str:
    if isinstance(reading, Unsure):
        return "unsure"
    return "right" if reading in right else "wrong"


def recorded(frames: list[RecordedFrame], data: Path) -> Iterator[Row]:
    session = LegoSession(TASKS["turtle"])
    milliseconds: dict[bool, list[float]] = {True: [], False: []}
    ours: Counter[str] = Counter()
    advances = []
    for frame in frames:
        start = time.process_time()
        outcome = session.process(frame.jpeg)
        spent = 1000 * (time.process_time() - start)
        reading = read_frame(decode(frame.jpeg))
        milliseconds[bool(reading) and not isinstance(reading, Unsure)].append(spent)
        ours[judge(reading, *TURTLE[frame.step - 1 : frame.step + 1])] += 1
        ours["target"] += reading == TURTLE[frame.step]
        if outcome.feedback == "positive":
            advances.append(frame.number)
    theirs = Counter(frame.verdict for frame in frames)
    first = {frame.step: frame.number for frame in reversed(frames) if frame.verdict == "target_state"}
    stills = [(data / "lego" / "stills" / f"step_{step}.jpeg").read_bytes() for step in range(len(TURTLE))]
    right = sum(read_frame(decode(still)) == model for still, model in zip(stills, TURTLE, strict=True))
    yield (
        "Frame that completes each step",
        *(", ".join(map(str, at)) for at in (advances, reversed(first.values()))),
    )
    yield "Frames read as the step's target", ours["target"], theirs["target_state"]
    yield "Frames read wrongly", ours["wrong"], theirs["wrong_state"]
    yield "Stills read correctly", f"{right} of {len(stills)}", ""
    for name, times in (("a model read", milliseconds[True]), ("other frames", milliseconds[False])):
        yield f"CPU ms, {name}: median, p95", f"{median(times):.1f}, {quantiles(times, n=20)[-1]:.1f}", ""


def changed(frames: list[RecordedFrame]) -> Iterator[Row]:
    sample = [frame for frame in frames if frame.model][::3] + [f for f in frames if not f.model][::40]

    def score(change: Callable[[MatLike], MatLike], digit: str = "2") -> Row:
        clear: Counter[str] = Counter()
        other: Counter[str] = Counter()
        for frame in sample:
            reading = read_frame(compress(change(decode(frame.jpeg)), 85))
            right = [frame.model] if frame.model else TURTLE[frame.step - 1 : frame.step + 1]
            (clear if frame.model else other)[judge(reading, *(with_green_as(digit, m) for m in right))] += 1
        return clear["right"], clear["unsure"], clear["wrong"], f"{other['wrong']} of {other.total()}"

    for name, change in CONDITIONS.items():
        yield name, *score(change)
    for digit in REAL_COLOURS:
        yield f"green bricks made {COLOUR_NAMES[digit]}", *score(partial(recolour, digit=digit), digit)
    yield "random mixtures", *score(partial(mixture, random=np.random.default_rng(1)))


def random_models() -> Iterator[Row]:
    random = np.random.default_rng(1)
    for tilt in (0, 15, 30, 40, 50):
        verdicts: Counter[str] = Counter()
        for _ in range(10):
            studio = Studio(random)
            for scene in (random_scene(random, tilt) for _ in range(10)):
                verdicts[judge(read_frame(decode(studio.photograph(scene))), scene.model.bitmap)] += 1
        yield tilt, verdicts["right"], verdicts["unsure"], verdicts["wrong"]


def rendered_tasks() -> Iterator[Row]:
    for name, states in TASKS.items():
        verdicts: Counter[str] = Counter()
        sizes, spent = [], 0.0
        for seed in range(5):
            start = time.process_time()
            steps = render_trace(states, seed=seed, fps=15, step_seconds=1).main_route
            spent += time.process_time() - start
            for step, state in zip(steps, states, strict=True):
                sizes += map(len, step.frames)
                verdicts.update(
                    judge(read_frame(decode(jpeg)), state) for jpeg in step.frames[step.key_frame :]
                )
        read = f"{verdicts['right']} of {verdicts.total()}"
        yield name, read, f"{1000 * spent / len(sizes):.1f}", f"{mean(sizes) / 1000:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that holds lego/")
    parser.add_argument("--quick", action="store_true", help="only the unchanged recording")
    arguments = parser.parse_args()
    if not (arguments.data / "lego").is_dir():
        parser.error(f"{arguments.data} has no folder named lego")
    cv2.setNumThreads(1)
    frames = read_recording(arguments.data)
    print_table(("HeadTrace2", "This backend", "The original"), recorded(frames, arguments.data))
    if not arguments.quick:
        print_table(("Change", "Right", "Unsure", "Wrong", "Other frames wrong"), changed(frames))
        print_table(("Tilt, degrees", "Right", "Unsure", "Wrong"), random_models())
        print_table(("Task", "Closing frames read", "CPU ms to draw a frame", "KB a frame"), rendered_tasks())


if __name__ == "__main__":
    main()
