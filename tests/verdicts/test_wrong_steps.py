"""Positive feedback that no key frame's position would show to be wrong."""

import pytest
from msgspec.structs import replace

from cloudletbench.results.samples import Feedback
from tests.users import stage


class Changed(stage.Site):
    """Passes each reply through `change`."""

    def __init__(self, change):
        super().__init__()
        self.change = change

    def open(self, timers):
        dial = super().open(timers)

        def changed(user, listener, then):
            on_reply = listener.on_reply
            listener.on_reply = lambda reply, at: on_reply(self.change(reply), at)
            return dial(user, listener, then)

        return changed


def wrong_steps(folder, change, **population):
    point = stage.study(folder, {"users": 2, **population}, Changed(change), duration="40s").point()
    return point.step_counts.wrong, point.objective_met


def test_steps_that_were_never_shown_cannot_be_done(tmp_path):
    wrong, met = wrong_steps(tmp_path, lambda reply: replace(reply, step=3) if reply.feedback else reply)
    assert wrong > 30 and met is False


@pytest.mark.parametrize("is_praised", [True, False])
def test_a_mistake_must_not_be_praised(tmp_path, is_praised):
    def change(reply):
        is_changed = is_praised and reply.feedback is Feedback.NEGATIVE
        return replace(reply, feedback=Feedback.POSITIVE if is_changed else reply.feedback, step=None)

    human = {"mistakes": {"probability": "50%"}, "timing": stage.constant_timing(1)}
    wrong, met = wrong_steps(tmp_path, change, model={"human": human})
    assert (wrong > 0, met) == (is_praised, not is_praised)
