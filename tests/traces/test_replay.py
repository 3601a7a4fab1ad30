"""Finding a recording's steps with a backend, and checking a trace against one."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from cloudletbench.traces.contact_sheet import draw_sheet
from cloudletbench.traces.labels import frame_labels
from cloudletbench.traces.stored import open_trace, write_trace
from cloudletbench.traces.trace import Branch, Clip, Mistake, Step, Trace
from tests.traces.recordings import write_files
from tests.traces.shades import SHADES, frames, letter_of, script_of, service, write_experiment

FIND = ("--backend", "study.yaml", "--out", "a.trace")


@pytest.fixture
def url(cli):
    with service() as url:
        yield url


def write_video(script):
    video = cv2.VideoWriter("a.avi", cv2.VideoWriter_fourcc(*"MJPG"), 3, (32, 16))
    for letter in script:
        video.write(np.full((16, 32, 3), SHADES[letter], np.uint8))
    video.release()
    return "a.avi"


def clips_of(path="a.trace"):
    return [script_of(clip) for clip in open_trace(Path(path)).clips()]


def check(cli, *steps, branches=(), backend=("--backend", "study.yaml")):
    write_trace(Trace.of(steps, branches=branches), Path("a.trace"))
    done = cli("trace", "inspect", "a.trace", *backend, "--json")
    tries = json.loads(done.out)["check"]["tries"]
    return done.status, [[flow["outcome"] for flow in flows] for flows in tries]


def step(script, *mistakes):
    return Step(frames(script), None, [Mistake(Clip(frames(a)), Clip(frames(b))) for a, b in mistakes])


def test_a_videos_steps_are_found_and_then_pass_the_check(cli, url):
    done = cli("trace", "import", write_video("..111.!..xx....22..3......."), *FIND)
    assert clips_of() == ["..[1]11", ".!..[2]2", "..[3]..", ".!..[x]x.", "...[2]2"]
    assert "Step 2 is done, at 5.0 s (frame 16)" in done.err
    assert "refused or dropped 1 frames" in done.err
    assert "1.7 s" in done.err and "left out" in done.err
    done = cli("trace", "inspect", "a.trace", "--backend", "study.yaml")
    assert (done.status, done.out.splitlines()[-1]) == (0, "The backend follows the trace.")
    assert "Step 2, mistake 1 negative at frame 5 negative at frame 5; 1 lost ok" in " ".join(
        done.out.split()
    )


def test_loose_images_are_cut_too(cli, url):
    write_files(Path("photos"), {f"{n}.jpg": frame for n, frame in enumerate(frames(".........1.2.3"))})
    assert cli("trace", "import", "photos", "--fps", "1", "--steps", "2", *FIND).status == 0
    assert clips_of() == [".........[1]", ".[2]"]


def test_labels_stay_with_their_frames_when_steps_are_found(cli, url):
    Path("a.csv").write_text("frame,label\n0,start\n2,one\n6,two\n")
    assert cli("trace", "import", write_video("..1...2.."), *FIND).status == 0
    trace = open_trace(Path("a.trace"))
    keys = {
        (step, frame): name
        for (step, frame), name in zip(enumerate(trace.key_frames), ("one", "two"), strict=True)
    }
    assert frame_labels(trace, "label") == {(0, 0): "start", **keys}


def test_without_rules_the_reply_is_shown(cli, url):
    done = cli("trace", "import", write_video(".1"), "--backend", url, "--out", "a.trace")
    assert (done.status, 'Its last reply was: {"state": "1"}' in done.err) == (2, True)
    assert not Path("a.trace").exists()


@pytest.mark.parametrize(
    ("steps", "outcomes"),
    [
        ([step(".1"), step("1.1"), step("3")], [["asExpected", "missed", "notReached"]]),
        ([Step(frames("1" + "." * 15 + "1"), 16)], [["tooEarly"]]),
        ([step(".1"), step(".3")], [["asExpected", "otherStep"]]),
        ([step(".1", (".1", "1"))], [["asExpected"], ["wronglyAccepted", "notReached"]]),
        ([step("x1", ("..", "1"))], [["asExpected"], ["missed", "notReached"]]),
    ],
)
def test_a_backend_that_does_not_follow_fails_the_check(cli, url, steps, outcomes):
    assert check(cli, *steps) == (3, outcomes)


def test_the_check_plays_every_branch(cli, url):
    branches = [Branch(1, 2, [step("..2", ("x", "2"))]), Branch(0, 1, [step("...")])]
    status, tries = check(cli, step("1"), step("2"), step("3"), branches=branches)
    assert (status, tries) == (3, [["asExpected"] * 3] * 3 + [["missed", "notReached"]])


def test_a_pod_is_reached_at_its_endpoint_with_the_manifests_rules(cli, url):
    protocol = json.loads(Path("study.yaml").read_text())["spec"]["backend"]["protocol"] | {"http": {}}
    template = {"spec": {"containers": [{"name": "a", "image": "a"}]}}
    write_experiment(Path("study.yaml"), {"template": template, "port": 80, "protocol": protocol})
    assert check(cli, step("1"), backend=("--backend", "study.yaml", "--endpoint", url))[0] == 0
    assert "add --endpoint" in cli("trace", "inspect", "a.trace", "--backend", "study.yaml").err


def test_a_backend_that_fails_is_no_verdict_on_the_trace(cli):
    with service():
        write_trace(Trace([frames("!" * 20)]), Path("a.trace"))
        refusing = cli("trace", "inspect", "a.trace", "--backend", "study.yaml")
    gone = cli("trace", "inspect", "a.trace", "--backend", "study.yaml")
    write_experiment(Path("study.yaml"), {"command": ["sh", "-c", "echo no model; exit 7"]})
    crashed = cli("trace", "inspect", "a.trace", "--backend", "study.yaml")
    assert [done.status for done in (refusing, gone, crashed)] == [1, 1, 1]
    assert "refused 20 frames in a row" in refusing.err and "cannot be reached" in gone.err
    assert "exited with status 7:\nno model" in crashed.err


def test_the_lego_backend_follows_a_rendered_graph_with_its_mistakes(cli):
    Path("gate.yaml").write_text(
        "{apiVersion: cloudletbench.dev/v1alpha1, kind: TraceSet, metadata: {name: gate},"
        " spec: {rendered: {task: gate, mistakes: 1, fps: 2, stepDuration: 1s}}}"
    )
    done = cli("trace", "inspect", "gate.yaml", "--backend", "lego", "--json", "--sheet", "sheet.png")
    described = json.loads(done.out)
    played = {flow["name"] for flows in described["check"]["tries"] for flow in flows}
    assert (done.status, len(played), described["mistakes"]) == (0, 6 * 3, 6)
    assert Image.open("sheet.png").format == "PNG"


def test_the_sheet_shows_each_key_frame_in_a_coloured_frame():
    wrong = Clip(frames("." * 9 + "x"), 9)
    trace = Trace.of([Step(frames("." * 37 + "2" + "." * 20), 37, [Mistake(wrong, Clip(frames("2")))])])
    sheet = np.asarray(draw_sheet(trace))
    for colour, letter in (((0, 135, 90), "2"), ((212, 53, 28), "x")):
        rows, columns = np.nonzero((sheet == colour).all(axis=2))
        assert sheet[rows.min() + 40, columns.min() + 40, 0] == pytest.approx(SHADES[letter], abs=2)


def test_image_folders_carry_key_frames_mistakes_and_branches(cli):
    layout = {
        "step1": ".1",
        "step1/Mistake-colour/wrong": "..x",
        "step1/Mistake-colour/correction": "x1",
        "step2": "2",
        "branch-after-1-rejoins-2/a": "3",
        "branch-after-1-rejoins-2/b": "32",
    }
    files = {
        f"{at}/{n}.jpg": frame for at, script in layout.items() for n, frame in enumerate(frames(script))
    }
    write_files(Path("photos"), files)
    assert cli("trace", "import", "photos", "--out", "a.trace").status == 0
    assert clips_of() == [".1", "2", "3", "32", "..x", "x1"]
    Path("photos/step1/Mistake-colour/wrong/2.jpg").rename("photos/step1/Mistake-colour/wrong/2.key.jpg")
    assert cli("trace", "import", "photos", "--out", "a.trace", "--force").status == 0
    assert clips_of()[4] == "..[x]"
    assert [letter_of(step.frames[0]) for step in open_trace(Path("a.trace")).route(lambda ways: 1)] == [
        *".33"
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("step1/mistake/1.jpg", "two sub-folders, wrong and correction"),
        ("step1/mistake/wrong/1.jpg", "two sub-folders, wrong and correction"),
        ("step1/2.key.jpg", "both marked as key"),
        ("step1/1.jpg", "look like one frame twice"),
        ("branch 2/a/1.jpg", "name a branch by its place"),
        ("branch-after-1-rejoins-2/a/1.jpg", "must leave before the last step"),
        ("branch-after-0-rejoins-1/1.jpg", "belongs to no step"),
    ],
)
def test_an_unclear_layout_is_refused(cli, name, message):
    write_files(Path("photos"), dict.fromkeys(["step1/1.key.jpg", name], frames("1")[0]))
    done = cli("trace", "inspect", "photos")
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import"], "either a SOURCE or --camera"),
        (["import", "a.avi", "--backend", "lego", "--step-ends", "1s"], "both decide where steps end"),
        (["import", "a.avi", "--backend", "localhost:9099"], "no address such as ws://"),
        (["import", "a.avi", "--backend", "lego:castle"], "there is no task 'castle'"),
        (["import", "a.avi", "--steps", "2"], "--steps is for steps that"),
        (["import", "a.avi", "--endpoint", "ws://127.0.0.1:1"], "--endpoint needs --backend"),
        (["record", "--backend", "lego", "--listen", "localhost"], "--listen: write it like"),
        (["record", "--backend", "lego", "--duration", "5"], "--duration: '5' needs a unit"),
    ],
)
def test_options_that_do_not_go_together_are_refused(cli, arguments, message):
    done = cli("trace", *arguments, "--out", "a.trace")
    assert (done.status, message in done.err) == (2, True), done.err
