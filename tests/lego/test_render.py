from statistics import mean

import pytest

from cloudletbench.errors import InputError
from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench.traces.lego.render import render_trace
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.lego.bitmap import NO_BOARD, read_frame
from cloudletbench_backends.lego.session import decode


def render_steps(states, **settings):
    return render_trace(states, **settings).main_route


@pytest.mark.parametrize(("seed", "name"), list(enumerate(TASKS)))
def test_each_step_is_recognised_from_its_key_frame_on_and_not_before(seed, name):
    steps = render_steps(TASKS[name], seed=seed, fps=12, step_seconds=1)
    session = LegoSession(TASKS[name])
    for step, state in zip(steps, TASKS[name], strict=True):
        feedback = [session.process(frame).feedback for frame in step.frames[: step.key_frame + 1]]
        assert feedback == [None] * step.key_frame + ["positive"]
        assert [read_frame(decode(frame)) for frame in step.frames[step.key_frame + 1 :]] == [state] * 2


def test_the_seed_decides_the_frames():
    first, again, other = (
        render_steps(TASKS["tower"], seed=seed, fps=4, step_seconds=1) for seed in (1, 1, 2)
    )
    assert [step.frames for step in first] == [step.frames for step in again]
    assert first[0].frames[0] != other[0].frames[0]


def test_lengths_sizes_and_idle_frames_are_like_a_recording():
    steps = render_steps(TASKS["tower"], seed=1, fps=15, step_seconds=2)
    frames = [frame for step in steps for frame in step.frames]
    assert len(frames) == pytest.approx(90, abs=1)
    assert decode(frames[0]).shape == (360, 640, 3)
    assert 12_000 < mean(map(len, frames)) < 22_000
    assert 0.5 < mean(read_frame(decode(frame)) == NO_BOARD for frame in frames) < 0.85


def test_the_shortest_step_still_shows_before_and_after():
    first, second = render_steps(TASKS["tower"][:2], seed=1, fps=1, step_seconds=0.01)
    assert [read_frame(decode(frame)) for frame in second.frames] == list(TASKS["tower"][:2])
    assert first.key_frame == second.key_frame == 1


@pytest.mark.parametrize(("fps", "seconds"), [(0, 1), (15, -1), (float("nan"), 1), (15, float("inf"))])
def test_impossible_timing_is_refused(fps, seconds):
    with pytest.raises(InputError, match="more than zero"):
        render_steps(TASKS["tower"], seed=1, fps=fps, step_seconds=seconds)
