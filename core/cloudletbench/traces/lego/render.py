"""The script of a rendered trace: what a head-worn camera sees while someone does each step of a task."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cloudletbench.errors import InputError
from cloudletbench.resources.lego_tasks import (
    COLOUR_NAMES,
    EMPTY,
    Bitmap,
    Cells,
    Fork,
    bricks,
    changes,
    check_states,
)
from cloudletbench.traces.lego.desk import TRAY_CENTRE
from cloudletbench.traces.lego.scene import Camera, Hand, Model, Scene, Studio
from cloudletbench.traces.trace import Branch, Clip, Mistake, Step, Trace

# Shares of a step, near those of the EdgeDroid recording. The rest goes to building, with hands in the way.
_LOOKING, _FETCHING, _SHOWING = 0.08, 0.40, 0.14
_FEWEST_SHOWING_FRAMES = 3
_LENGTH_SPREAD = 0.25


def render_trace(
    states: Sequence[Bitmap],
    forks: Sequence[Fork] = (),
    *,
    seed: int,
    fps: float,
    step_seconds: float,
    mistakes: int = 0,
) -> Trace:
    """Draws a step for each state, as 640x360 JPEGs, and `mistakes` error branches for each step.

    The main route's steps last step_seconds on average. They are drawn first, so they are the same
    frames with or without branches and mistakes. All frames from a key frame on show its model clearly.
    """
    if not (fps > 0 and step_seconds > 0 and math.isfinite(fps * step_seconds)):
        raise InputError(f"fps ({fps}) and the length of a step ({step_seconds} s) must be more than zero")
    film = _Film(np.random.default_rng(seed % 2**64), fps, step_seconds)
    main = film.route(Model(()), states)
    sides = [film.route(main[fork.after].before, fork.states) for fork in forks]
    right = {*states, *(state for fork in forks for state in fork.states)}

    def steps(route: Sequence[_Shot]) -> list[Step]:
        return [Step(s.clip.frames, s.clip.key_frame, film.mistakes(s, mistakes, right)) for s in route]

    return Trace.of(
        steps(main),
        branches=[Branch(f.after, f.rejoins, steps(side)) for f, side in zip(forks, sides, strict=True)],
        fps=fps,
        synthetic=True,
    )


@dataclass(frozen=True)
class _Shot:
    before: Model
    after: Model
    clip: Clip


class _Film:
    def __init__(self, random: np.random.Generator, fps: float, step_seconds: float) -> None:
        self._random = random
        self._studio = Studio(random)
        self._head = _Head(random, fps)
        self._mean_frames = step_seconds * fps

    def route(self, before: Model, states: Sequence[Bitmap]) -> list[_Shot]:
        lengths = self._random.uniform(1 - _LENGTH_SPREAD, 1 + _LENGTH_SPREAD, len(states))
        shots = []
        for state, length in zip(states, lengths, strict=True):
            count = max(2, round(length / lengths.mean() * self._mean_frames))
            after = Model(state, tuple(self._random.uniform((-15, -5), (15, 5))), self._random.uniform(-6, 6))
            shots.append(_Shot(before, after, self._clip(before, after, count)))
            before = after
        return shots

    def mistakes(self, shot: _Shot, count: int, right: Collection[Bitmap]) -> list[Mistake]:
        """Going wrong takes as long as the step, and so does putting it right."""
        if not count:
            return []
        wrong_models = choose_wrong_models(
            shot.before.bitmap, shot.after.bitmap, count=count, avoid=right, random=self._random
        )
        frames = len(shot.clip.frames)
        return [
            Mistake(self._clip(shot.before, wrong, frames), self._clip(wrong, shot.after, frames))
            for wrong in (replace(shot.after, bitmap=wrong_model) for wrong_model in wrong_models)
        ]

    def _clip(self, before: Model, after: Model, count: int) -> Clip:
        showing = min(count // 2, max(_FEWEST_SHOWING_FRAMES, round(count * _SHOWING)))
        leaving = (_both_hands(after, away=1 + moment) for moment in _moments(showing))
        scenes = list(_work(self._head, before, after, count - showing))
        scenes += [self._head.next_scene(after, hands=hands) for hands in leaving]
        return Clip([self._studio.photograph(scene) for scene in scenes], key_frame=count - showing)


class _Head:
    """Sways slowly around one posture, as the exposure does, and turns toward the tray when asked."""

    def __init__(self, random: np.random.Generator, fps: float) -> None:
        # Target x and y, distance, tilt, pan, exposure.
        self._posture = random.uniform((-15, -25, 370, 16, -7, 1), (35, -5, 420, 30, 7, 1))
        self._sway = np.array([12, 8, 15, 3, 3, 0.05])
        self._phases = random.uniform(0, 2 * np.pi, 6)
        self._speeds = 2 * np.pi * random.uniform(0.1, 0.35, 6) / fps

    def next_scene(self, model: Model, *, turned: float = 0, hands: tuple[Hand, ...] = ()) -> Scene:
        self._phases += self._speeds
        x, y, distance, tilt, pan, exposure = self._posture + self._sway * np.sin(self._phases)
        target = (x + turned * (TRAY_CENTRE[0] - x), y + turned * (TRAY_CENTRE[1] - y))
        return Scene(Camera(target, distance, tilt, pan + 12 * turned), model, hands, exposure)


def _moments(count: int) -> list[float]:
    return [(index + 0.5) / count for index in range(count)]


def _ease(progress: float) -> float:
    return 0.5 - 0.5 * math.cos(math.pi * min(max(progress, 0), 1))


def _both_hands(model: Model, *, away: float, fidget: float = 0) -> tuple[Hand, ...]:
    """At 0 the fingertips are on the model; from 1 they are clear of the board."""
    x, y = model.centre
    return tuple(
        Hand((x + side * (8 + 70 * away + fidget), y + 105 * away + side * fidget), left=side < 0)
        for side in (-1, 1)
    )


def _work(head: _Head, before: Model, after: Model, count: int) -> Iterator[Scene]:
    looking = max(1, round(count * _LOOKING / (1 - _SHOWING)))
    fetching = min(count - looking, round(count * _FETCHING / (1 - _SHOWING)))
    for _ in range(looking):
        yield head.next_scene(before)
    for moment in _moments(fetching):
        turned = _ease(5 * min(moment, 1 - moment))
        x = TRAY_CENTRE[0] + 40 * math.sin(9 * moment)
        y = TRAY_CENTRE[1] + 25 * math.cos(13 * moment) + 220 * (1 - turned)
        yield head.next_scene(before, turned=turned, hands=(Hand((x, y)),))
    for moment in _moments(count - looking - fetching):
        model = before if moment < 0.6 else after
        away = 0.7 * (1 - _ease(5 * moment)) + 0.3 * _ease(8 * moment - 7)
        hands = _both_hands(after, away=away, fidget=4 * math.sin(25 * moment))
        yield head.next_scene(model, hands=hands)


def choose_wrong_models(
    before: Bitmap, goal: Bitmap, *, count: int, avoid: Collection[Bitmap], random: np.random.Generator
) -> list[Bitmap]:
    """The step's bricks in a wrong place or colour. Fewer than `count` only if no more exist."""
    wrong_models = [model for model in dict.fromkeys(_wrong_models(before, goal)) if model not in avoid]
    return [wrong_models[index] for index in random.permutation(len(wrong_models))[:count]]


def _wrong_models(before: Bitmap, goal: Bitmap) -> Iterator[Bitmap]:
    wanted, added = bricks(goal), changes(before, goal)[1]
    # A step that only removes bricks can still leave a wrong one behind.
    added = added or dict([min(wanted.items())])
    kept = {cell: colour for cell, colour in wanted.items() if cell not in added}
    variants = [dict.fromkeys(added, colour) for colour in COLOUR_NAMES]
    variants += [{(r, c + by): colour for (r, c), colour in added.items()} for by in (-2, -1, 1, 2)]
    for variant in variants:
        if not variant.keys() & kept.keys():
            with suppress(ValueError):  # It would fall apart, or not fit the board.
                yield from check_states([_rows(kept | variant)])


def _rows(cells: Cells) -> list[str]:
    rows, columns = zip(*cells, strict=True)
    across = range(min(columns), max(columns) + 1)
    return ["".join(cells.get((row, column), EMPTY) for column in across) for row in range(max(rows) + 1)]
