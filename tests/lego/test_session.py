import numpy as np
import pytest

from cloudletbench.resources.lego_tasks import TASKS
from cloudletbench.traces.lego.scene import Camera, Model, Scene, Studio
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.lego.session import decode, instruction
from tests.lego.conditions import jpeg

FIRST, SECOND, THIRD = TOWER = TASKS["tower"]
WRONG = ("0220", "5555")


@pytest.fixture(scope="module")
def show():
    studio = Studio(np.random.default_rng(1))

    def show(*models, states=TOWER):
        session = LegoSession(states)
        return [session.process(studio.photograph(Scene(Camera(), Model(model)))) for model in models]

    return show


def story(outcomes):
    """Each outcome's step, followed by + or - for feedback."""
    return " ".join(f"{o.step}{ {'positive': '+', 'negative': '-', None: ''}[o.feedback] }" for o in outcomes)


def test_each_step_is_praised_once_on_a_single_frame(show):
    assert story(show((), FIRST, FIRST, (), FIRST, SECOND, THIRD, THIRD, WRONG)) == "0 1+ 1 1 1 2+ 3+ 3 3"


def test_a_mistake_is_reported_once_and_undoing_it_is_no_step(show):
    outcomes = show(FIRST, WRONG, WRONG, (), WRONG, FIRST, WRONG, SECOND)
    assert story(outcomes) == "1+ 1- 1 1 1 1 1- 2+"
    assert outcomes[1].text == (
        "That is not right. Remove the green 1x2 brick at row 1 from the top, column 2, "
        "then add a red 1x2 brick at row 1 from the top, column 2."
    )


def test_a_step_cannot_be_skipped(show):
    assert story(show(SECOND, FIRST, THIRD)) == "0- 1+ 1-"


def test_a_task_may_return_to_an_earlier_state(show):
    assert story(show(FIRST, SECOND, SECOND, FIRST, states=[FIRST, SECOND, FIRST])) == "1+ 2+ 2 3+"


def test_feedback_has_words_and_a_sizeable_picture(show):
    quiet, *told = show((), FIRST, WRONG, SECOND, THIRD)
    assert quiet == Outcome(step=0)
    assert told[-1].text == "Well done. You have finished."
    assert all(20_000 < len(outcome.image) < 100_000 and decode(outcome.image).size for outcome in told)
    assert len({outcome.image for outcome in told}) == len(told)


@pytest.mark.parametrize(
    ("model", "goal", "words"),
    [
        (("5555",), ("444444", "055550"), "Add a red 1x6 brick at row 1 from the top, column 1."),
        (("10", "22"), ("22",), "Remove the white 1x1 brick at row 1 from the top, column 1."),
        (("123",), ("456",), "Rebuild the model to match the picture."),
    ],
)
def test_instructions_name_only_what_differs(model, goal, words):
    assert instruction(model, goal) == words


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (2, 9000), (9000, 2), (71, 71), (361, 641), (1080, 1920)])
@pytest.mark.parametrize("level", [0, 255])
def test_blank_frames_of_any_size_are_answered(shape, level):
    assert LegoSession(TOWER).process(jpeg(np.full(shape, level, np.uint8))) == Outcome(step=0)


@pytest.mark.parametrize("payload", [b"", b"not an image", b"\xff\xd8\xff\xe0"])
def test_what_is_not_an_image_is_a_bad_frame(payload):
    with pytest.raises(BadFrame):
        LegoSession(TOWER).process(payload)
