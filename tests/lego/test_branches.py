import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from cloudletbench.resources.lego import LegoTask
from cloudletbench.resources.lego_tasks import TASKS, check_states, most_steps
from cloudletbench.traces.lego.render import choose_wrong_models, render_trace
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.lego.session import Event, Progress, nearest
from tests.lego.models import random_bitmap

A, B, C, D, X, Y = (("1" * width,) for width in range(1, 7))
GATE = LegoTask(task="gate")


def task(*branches):
    return LegoTask.parse({"states": [list(state) for state in (A, B, C, D)], "branches": list(branches)})


def branch(after, *states, rejoins=None):
    return {"after": after, "states": [list(state) for state in states], "rejoins": rejoins}


def story(task, *models):
    progress, marks = Progress(task.bitmaps, task.forks), {Event.ADVANCED: "+", Event.MISTAKE: "-"}
    told = "".join(marks.get(progress.observe(model), ".") for model in models)
    return told, progress.step, not progress.targets


@pytest.mark.parametrize(
    ("branches", "models", "expected"),
    [
        ([branch(1, X, rejoins=3)], [A, B, C, D], ("++++", 4, True)),
        ([branch(1, X, rejoins=3)], [A, X, B, X, C, D], ("++-.++", 4, True)),
        ([branch(1, X, C, rejoins=3)], [A, X, C, D], ("++++", 4, True)),
        ([branch(1, X, rejoins=3)], [X, A, B, X], ("-++-", 2, False)),
        ([branch(0, rejoins=3)], [C, D], ("++", 2, True)),
        ([branch(1, X, Y, rejoins=2)], [A, X, Y, B, C, D], ("++++++", 6, True)),
        ([branch(2, X)], [A, B, X, D], ("+++.", 3, True)),
        ([branch(1, X, rejoins=2), branch(1, X, Y, rejoins=4)], [A, X, Y, D], ("++++", 4, True)),
        ([branch(1, X, rejoins=2), branch(1, X, Y, rejoins=4)], [A, X, B], ("+++", 3, False)),
    ],
)
def test_the_backend_follows_whichever_way_is_taken(branches, models, expected):
    assert story(task(*branches), *models) == expected


def test_the_longest_route_may_take_several_branches():
    made = task(branch(0, X, rejoins=1), branch(1, X, Y, rejoins=3), branch(2, X, Y, X, rejoins=4))
    assert most_steps(made.bitmaps, made.forks) == 2 + 1 + 4


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (branch(4, X), "must leave before the last step"),
        (branch(2, X, rejoins=2), "must be from 3 to 4"),
        (branch(2, X, rejoins=5), "must be from 3 to 4"),
        (branch(1), "give its states"),
        (branch(1, A, X), "could not be seen"),
        (branch(1, B, rejoins=3), "same as the main route"),
        (branch(1, ("101",)), "state 1: its bricks are not in one piece"),
    ],
)
def test_a_branch_that_cannot_work_is_refused(wrong, message):
    with pytest.raises(ValidationError, match=f"branch 1: .*{message}"):
        task(wrong)


def test_a_correction_leads_to_the_nearest_way():
    left, right = GATE.bitmaps[1], GATE.forks[0].states[0]
    assert nearest(("000550", "222222"), [left, right]) == right


@given(st.integers(0, 10**6))
def test_mistakes_can_be_built_and_are_never_right(seed):
    random = np.random.default_rng(seed)
    before, goal = random_bitmap(random), random_bitmap(random)
    mistakes = choose_wrong_models(before, goal, count=5, avoid={before, goal}, random=random)
    assert len(set(mistakes) - {before, goal}) == len(mistakes) >= 4
    assert check_states(mistakes) == tuple(mistakes)


def told(session, clip):
    feedback = [session.process(frame).feedback for frame in clip.frames]
    return [(index - clip.key_frame, kind) for index, kind in enumerate(feedback) if kind]


@pytest.mark.parametrize("way", [0, 1])
def test_the_real_backend_refuses_each_mistake_once_and_accepts_its_correction(way):
    trace = render_trace(GATE.bitmaps, GATE.forks, seed=way, fps=8, step_seconds=1, mistakes=1)
    session = LegoSession(GATE.bitmaps, GATE.forks)
    route = trace.route(lambda ways: way)
    assert (route[1] is trace.main_route[1], len(route)) == (way == 0, 4)
    for step in route:
        (mistake,) = step.mistakes
        assert told(session, mistake.wrong) == [(0, "negative")]
        assert told(session, mistake.correction) == [(0, "positive")]


def test_mistakes_leave_the_main_route_as_it_is():
    plain, erring = (
        render_trace(TASKS["tower"], seed=1, fps=2, step_seconds=1, mistakes=count) for count in (0, 2)
    )
    assert plain.steps == erring.steps
    assert (plain.info().mistakes, erring.info().mistakes) == (0, 6)
    assert plain.digest != erring.digest
