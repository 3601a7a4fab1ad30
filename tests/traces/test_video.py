import io
import json
import math
import random
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import EndFrames, TraceSetSpec
from cloudletbench.traces import sources
from cloudletbench.traces.video_files import Timeline
from cloudletbench_vision.data.pictures import VideoFile
from cloudletbench_vision.data.samples import Shape
from tests.traces.recordings import image_files, read, shade_of, write_files, write_video
from tests.traces.videos import DIMMING, EVEN, film, numbers_of

DIMMING_STEPS = [list(range(48)), [number for number in range(48, 60) for _ in range(6)]]


def later(times, seconds):
    return [time + seconds for time in times]


@pytest.mark.parametrize("ends", ["stepEnds: [1.6s, 4s]", "stepEndFrames: [48, 60]"])
def test_a_video_of_variable_rate_keeps_the_lengths_of_its_steps(ends, cli):
    film(Path("phone.mp4"), DIMMING)
    Path("a.yaml").write_text(
        "{apiVersion: cloudletbench.dev/v1alpha1, kind: TraceSet, metadata: {name: a}, "
        f"spec: {{recording: {{path: phone.mp4, {ends}}}}}}}"
    )
    told = json.loads(cli("trace", "inspect", "a.yaml", "--json").out)
    assert [step["frames"] / told["fps"] for step in told["byStep"]] == [1.6, 2.4]


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("a.mp4", 0, {}),
        ("a.MOV", 0, {"sound": (0, 4)}),
        ("a.mp4", 0, {"use_editlist": "0"}),
        ("a.mp4", 100, {}),
        ("a.mkv", 0, {}),
        ("a.mkv", 100, {}),
        ("a.mts", 100, {}),
    ],
)
def test_each_frame_is_in_view_for_its_own_time(name, start, options, tmp_path):
    trace = read(film(tmp_path / name, later(DIMMING, start), **options), [1.6, 3.8])
    assert (numbers_of(trace), trace.fps) == ([DIMMING_STEPS[0], DIMMING_STEPS[1][:-6]], 30)


def test_a_phones_jitter_repeats_no_frame_and_a_dropped_frame_keeps_its_place(tmp_path):
    jitter = random.Random(1)
    times = [0, *(time + jitter.uniform(-0.003, 0.003) for time in EVEN[1:])]
    assert numbers_of(read(film(tmp_path / "a.mp4", times), [2])) == [list(range(60))]
    trace = read(film(tmp_path / "b.mp4", times[:20] + times[23:]), [2])
    assert numbers_of(trace) == [[*range(20), 19, 19, 19, *range(20, 57)]]
    assert trace.fps == pytest.approx(30, abs=0.2)


def test_what_an_edit_list_trims_is_left_out(tmp_path):
    video = film(tmp_path / "a.mp4", later(DIMMING, -1))  # The muxer hides what comes before 0.
    expected = [list(range(30, 48)), DIMMING_STEPS[1]]
    assert numbers_of(read(video, [0.6, 3])) == numbers_of(read(video, EndFrames([18, 30]))) == expected


def test_step_ends_are_a_players_times_where_the_sound_starts_first(tmp_path):
    video = film(tmp_path / "a.mp4", later(EVEN, 1), sound=(0, 3))
    assert numbers_of(read(video, [1.5, 3])) == [list(range(15)), list(range(15, 60))]


def test_a_still_screen_lasts_as_long_as_its_sound(tmp_path):
    video = film(tmp_path / "a.mp4", [*EVEN[:30], 1.5], sound=(0, 4))
    assert numbers_of(read(video, [2, 3, 4])) == [[*range(30), *[29] * 15, *[30] * 15], [30] * 30, [30] * 30]


@given(
    gaps=st.lists(st.floats(0.002, 0.5), min_size=2, max_size=30),
    fps=st.sampled_from([5, 29.97, 120]),
    data=st.data(),
)
def test_a_step_keeps_its_length_and_its_last_frame(gaps, fps, data):
    *times, end = [0, *np.cumsum(gaps).tolist()]
    cut = data.draw(st.integers(1, len(times) - 1))
    timeline = Timeline(times, end, fps, is_even=False)
    first, second = timeline.shown(0, times[cut]), timeline.shown(times[cut])
    assert (first[-1], second[-1]) == (cut - 1, len(times) - 1)
    assert first + second == sorted(first + second) and second[0] >= cut
    assert [len(first), len(second)] == pytest.approx([times[cut] * fps, (end - times[cut]) * fps], abs=1.001)


@pytest.mark.parametrize(
    ("matrix", "size", "dark"),
    [
        ((0, 1, -1, 0), (32, 64), (24, 16)),
        ((-1, 0, 0, -1), (64, 32), (48, 24)),
        ((0, -1, 1, 0), (32, 64), (8, 48)),
        ((-1, 0, 0, 1), (64, 32), (48, 8)),
    ],
    ids=["upright phone", "upside down", "turned left", "mirrored"],
)
def test_a_video_from_a_turned_phone_is_put_upright(matrix, size, dark, tmp_path):
    image = Image.open(io.BytesIO(read(film(tmp_path / "a.mp4", EVEN[:3], matrix=matrix), [0.1]).steps[0][0]))
    assert image.size == size and image.convert("L").getpixel(dark) < 10


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [("a.mp4", 0, {"movflags": "faststart"}), ("a.mp4", 100, {"movflags": "faststart"}), ("a.mkv", 100, {})],
)
def test_a_video_that_is_cut_off_gives_only_the_steps_that_it_has(name, start, options, tmp_path, capfd):
    video = film(tmp_path / name, later(DIMMING, start), **options)
    video.write_bytes(video.read_bytes()[:-500])
    assert numbers_of(read(video, [1])) == [list(range(30))]
    for ends in ([1.6, 4], EndFrames([48, 60]), [math.inf]):
        with pytest.raises(InputError, match="cut short or damaged"):
            read(video, ends)
    assert capfd.readouterr().err == ""


def test_a_clips_frames_are_spread_evenly_in_time(tmp_path):
    clip = VideoFile(film(tmp_path / "a.mp4", DIMMING)).pixels(Shape(16, 16, 4))
    assert (clip[:, 2, 2, 0] // 4).tolist() == [15, 45, 52, 57]


def test_the_cache_keeps_a_video_only_for_the_same_ends_and_decoder(tmp_path, monkeypatch):
    video = film(tmp_path / "a.mp4", DIMMING)

    def frames(**ends):
        spec = TraceSetSpec.parse({"recording": {"path": str(video), **ends}})
        return sources.materialise(spec, cache=tmp_path / "cache")[1].frames

    assert [frames(stepEnds=["2s"]), frames(stepEndFrames=[2])] == [60, 2]
    monkeypatch.setattr(sources, "read_recording", lambda found, _: read(found.path, [1]))
    assert frames(stepEnds=["2s"]) == 60
    version = metadata.version
    monkeypatch.setattr(sources, "code_digest", sources.code_digest.__wrapped__)
    monkeypatch.setattr(metadata, "version", lambda name: "0" if name == "av" else version(name))
    assert frames(stepEnds=["2s"]) == 30


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ({"stepEndFrames": [5, 5]}, "must end later"),
        ({"stepEndFrames": [0]}, "greater than or equal to 1"),
        ({"stepEndFrames": [5], "stepEnds": ["1s"]}, "at most one of stepEnds, stepEndFrames"),
    ],
)
def test_end_frames_count_up_from_1(ends, message):
    with pytest.raises(ValueError, match=message):
        TraceSetSpec.parse({"recording": {"path": "a.mp4", **ends}})


@pytest.mark.parametrize("name", ["clip é.mp4", "clip.avi", "clip.mkv"])
def test_a_video_is_cut_at_its_step_ends(name, tmp_path):
    trace = read(write_video(tmp_path / name), [0.3, 1.05, 1.8])
    assert ([len(step) for step in trace.steps], trace.fps) == ([3, 8, 7], 10)
    shades = [shade_of(frame) for step in trace.steps for frame in step]
    assert shades == pytest.approx(list(range(20, 200, 10)), abs=4)


def test_a_video_without_step_ends_is_whole_and_uncut(tmp_path):
    video = write_video(tmp_path / "a.mp4", 10)
    whole, cut = read(video, None), read(video, [2])
    assert ([len(step) for step in whole.steps], whole.fps) == ([20], 10)
    assert (whole.uncut, cut.uncut) == (True, False)


def test_a_video_may_end_where_a_player_says(tmp_path):
    assert [len(step) for step in read(write_video(tmp_path / "a.mp4", 29.97), [0.5, 1]).steps] == [15, 5]


@pytest.mark.parametrize(
    ("step_ends", "message"),
    [
        ([1, 9], r"ends after frame 20, at 2\.00s, but the last step ends at 9s"),
        ([2, 2.1], "ends after frame 20"),
        (EndFrames([10, 21]), "ends after frame 20, .* the last step ends with frame 21"),
        ([1.01, 1.02, 2], "step 2 .* no frame"),
        ([1.01, 1.02], "step 2 .* no frame"),
    ],
)
def test_step_ends_must_fit_the_video(step_ends, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_video(tmp_path / "a.mp4"), step_ends)


def test_only_a_video_takes_step_ends(tmp_path):
    with pytest.raises(InputError, match="step ends are for a video"):
        read(write_files(tmp_path, image_files()), [1])


def test_a_playlist_or_a_cut_video_is_refused_quietly(tmp_path, capfd):
    content = write_video(tmp_path / "a.mp4").read_bytes()
    write_files(tmp_path, {"cut.mp4": content[:-900], "list.mp4": b"ffconcat version 1.0\nfile a.mp4\n"})
    for name in ("cut.mp4", "list.mp4"):
        with pytest.raises(InputError, match="no trace file, archive or readable video"):
            read(tmp_path / name, [1])
    assert capfd.readouterr().err == ""
