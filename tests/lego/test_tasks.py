import subprocess
import sys

import pytest

from cloudletbench.resources.lego_tasks import COLOUR_NAMES, TASKS, bricks, check_states


@pytest.mark.parametrize("name", TASKS)
def test_built_in_tasks_pass_the_checks_unchanged(name):
    assert check_states(TASKS[name]) == TASKS[name]


@pytest.mark.parametrize("name", ["house", "boat"])
def test_some_tasks_use_every_colour(name):
    assert set(bricks(TASKS[name][-1]).values()) == set(COLOUR_NAMES)


def test_empty_margins_are_dropped():
    assert check_states([["0000", "0100", "0220", "0000"]]) == (("10", "22"),)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([], "at least one state"),
        ("2222", "at least one state"),
        (["2222"], "state 1: give a list of rows"),
        ([[]], "no bricks"),
        ([["00"]], "no bricks"),
        ([["22"], ["1", "22"]], "state 2: row 2 has 2 digits but row 1 has 1"),
        ([["27"]], "row 1 has '7'"),
        ([[14]], "quote it"),
        ([["2" * 13]], "do not fit the board"),
        ([["2"] * 9], "do not fit the board"),
        ([["10", "02"]], "not in one piece"),
        ([["22"], ["022"]], "state 2: it equals state 1"),
    ],
)
def test_states_that_cannot_work_are_refused(states, message):
    with pytest.raises(ValueError, match=message):
        check_states(states)


def test_tasks_load_no_image_library():
    code = "import sys, cloudletbench.resources.lego_tasks; print({'cv2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
