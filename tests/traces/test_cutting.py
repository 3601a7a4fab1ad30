from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.errors import InputError
from cloudletbench.traces.cutting import Cutter, pace
from cloudletbench.traces.step_ends import read_step_ends


def cut(script, *, fps=3, repeats=None, most_steps=None):
    """A digit is positive feedback with that step, + without one, and - is negative."""
    cutter = Cutter(most_steps)
    for index, letter in enumerate(script):
        feedback = "negative" if letter == "-" else "positive" if letter in "+0123456789" else None
        cutter.on_feedback(index, feedback, int(letter) if letter.isdigit() else None)
    return cutter.cut(list(script), fps, repeats)


def shown(clip):
    return "".join(
        f"[{frame}]" if index == clip.key_frame else frame for index, frame in enumerate(clip.frames)
    )


@pytest.mark.parametrize(
    ("script", "steps", "rest"),
    [
        ("ab1cdefgh2ijkl", "ab[1]cd efgh[2]ij", "kl"),
        ("a1b2c", "a[1] b[2]c2", ""),
        ("12", "[1] [2]22", ""),
        ("0a1b1cdefg2", "0a[1]b1 cdefg[2]22", ""),
        ("a+++++b+", "a[+]++++ b[+]++", ""),
        ("a3bc", "a[3]bc [3]bc [3]bc", ""),
        ("a1bcd-e", "a[1]b", "cd-e"),
        ("abc-", "abc-", ""),
    ],
)
def test_a_step_ends_a_second_after_its_feedback(script, steps, rest):
    made = cut(script)
    assert (" ".join(map(shown, made.trace.main_route)), "".join(made.rest)) == (steps, rest)
    assert bool(made.notes) == ("3" in script)


def test_a_mistake_becomes_an_error_branch_and_leaves_the_step_clean():
    (step,) = cut("ab--cdefg-hijk1lm").trace.main_route
    (mistake,) = step.mistakes
    assert list(map(shown, (step, mistake.wrong, mistake.correction))) == [
        "ab[1]lm",
        "ab[-]-c",
        "defg-hijk[1]lm",
    ]


def test_no_more_steps_are_cut_than_asked_for():
    assert len(cut("a1b2c3", most_steps=2).trace.steps) == 2


@given(st.text("abc+", min_size=1, max_size=30), st.integers(1, 8))
def test_no_frame_is_lost_or_reordered(script, fps):
    made = cut(script, fps=fps)
    kept = "".join(frame for frames in (*made.trace.steps, made.rest) for frame in frames)
    assert kept.startswith(script) and set(kept[len(script) :]) <= {"+"}


def test_a_frame_stays_in_view_while_the_client_waits():
    fps, repeats = pace([0, 0.1, 0.19, 0.3, 0.7, 0.8, 0.81], None)
    assert (fps, repeats) == (10, [1, 1, 1, 4, 1, 1, 1])
    assert shown(cut("abc1def", fps=5, repeats=repeats).trace.main_route[0]) == "abc[1]111d"


@pytest.mark.parametrize(
    "content",
    [
        "1.25E+01\n65\n",
        "# when each step ends\r\n\r\n12.5s\r\n1:05\r\n",
        '\ufeffStep,Start,End (s)\nbase,0,12.5\n"lid, red",12.5,65\n,,\n',
        "Shelf\nstep;end\n1;12,5\n2;00:01:05,000\n",
    ],
)
def test_step_ends_are_read_from_a_file(content, tmp_path):
    (tmp_path / "ends.txt").write_bytes(content.encode())
    assert [float(end.removesuffix("s")) for end in read_step_ends(str(tmp_path / "ends.txt"))] == [12.5, 65]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("12,5\n", ":1: '12,5' is no time"),
        ("step,end\n1,12,5\n", ":2: it has more cells"),
        ("step,end\n1,\n", ":2: '' is no time"),
        ("step,end\na,10\nb,20\nTotal,30\n", ":4: a row of totals"),
        ("step,end_frame\na,360\n", ":1: .* as stepEndFrames"),
        ("00:00:12:15\n", ":1: '00:00:12:15' is no time"),
        ("20\n10\n", ":2: each step must end later"),
        ("\n", "it lists no step"),
    ],
)
def test_an_unclear_list_is_refused(content, message, tmp_path):
    (tmp_path / "ends.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_step_ends(str(tmp_path / "ends.csv"))


def test_step_ends_on_the_command_line():
    assert read_step_ends("12s, 1:05.5;1:00:00") == ["12s", "65.5s", "3600.0s"]
    with pytest.raises(InputError, match="there is no file"):
        read_step_ends(str(Path("absent.csv")))
