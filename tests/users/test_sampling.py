import io
import math

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from cloudletbench.errors import InputError
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.sampling import Camera
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.users.camera import as_seen_by, encode_anew
from cloudletbench_emulator.users.flow import sampler_for
from cloudletbench_emulator.users.population import Population
from tests.users.stage import Site, constant_timing, first_run, play, study


def sampling(policy, seconds=3.5, **settings):
    return {"model": {"human": {"timing": constant_timing(seconds)}}, "sampling": {policy: settings}}


def times_in_second_step(played):
    return played.sent["sent"][played.sent["step"] == 2] - played.steps["started"][1]


def assert_on_next_beat(times, wanted):
    assert len(times) == len(wanted)
    assert np.all((times > np.array(wanted) - 1e-5) & (times < np.array(wanted) + 0.1))


@pytest.mark.parametrize(
    ("policy", "settings", "wanted"),
    [
        ("greedy", {}, np.arange(36) / 10),
        ("periodic", {"interval": "1s"}, [1, 2, 3, 4]),
        ("hold", {"time": "3s"}, np.arange(30, 36) / 10),
        ("ideal", {}, [3.5]),
    ],
)
def test_each_policy_samples_when_it_should(policy, settings, wanted):
    assert_on_next_beat(times_in_second_step(play(sampling(policy, **settings))), wanted)


def test_periodic_is_greedy_when_the_backend_is_slower():
    played = play(sampling("periodic", interval="300ms"), Site(0.75))
    assert np.diff(times_in_second_step(played)) == pytest.approx([0.75] * 5)
    assert np.max(played.sent["sent"] - played.sent["captured"]) < 0.1


def test_ideal_sends_one_frame_a_step_whatever_the_tokens():
    assert len(play(sampling("ideal") | {"tokens": 4}, Site(0.75)).sent) == 3


def test_aperiodic_samples_for_least_energy_by_the_network_time_that_it_saw():
    scale, cost = math.sqrt(2 / math.pi) * 6, 0.3 * 0.05 * (0.045 - 0.015) / 0.015
    wanted = (3 * scale * math.sqrt(cost / 2) * np.arange(1, 10)) ** (2 / 3)
    assert wanted[-2] < 6 < wanted[-1]
    assert_on_next_beat(times_in_second_step(play(sampling("aperiodic", 6))), wanted)


def test_aperiodic_keeps_its_mean_wait_where_steps_are_as_it_assumes():
    population = PopulationSpec.parse({"users": 1, **sampling("aperiodic", meanWait="300ms")})
    sampler = sampler_for(population.resolved_groups()[0])
    sampler.begin(5.0)
    finishes = np.random.default_rng(1).rayleigh(5 * math.sqrt(2 / math.pi), 5000)
    assert np.mean([sampler.after(finish) - finish for finish in finishes]) == pytest.approx(0.3, rel=0.04)


def test_a_step_that_sparse_samples_miss_counts_as_rewound(tmp_path):
    point = study(tmp_path, {"users": 1, "sampling": {"periodic": {"interval": "5.5s"}}}).point()
    assert (point.step_counts.rewound, point.step_counts.tried, point.tasks.rewinds) == (3, 3, 3)


def test_energy_is_idle_power_throughout_and_more_while_communicating(tmp_path):
    energy = {"idleWatts": 0.1, "communicationWatts": 1.1}
    tasks = study(tmp_path, {"users": 1, "energy": energy, **sampling("ideal")}, Site(0.5)).point().tasks
    expected = 100 * tasks.seconds.mean + 3 * 0.3 * 500
    assert tasks.energy_millijoules.mean == pytest.approx(expected, abs=0.1)
    assert tasks.mean_milliwatts == pytest.approx(expected / tasks.seconds.mean, rel=1e-3)


def test_energy_is_not_guessed_without_timestamps(tmp_path):
    point = study(tmp_path, {}, Site(timestamps=False)).point()
    assert (point.tasks.energy_millijoules, point.tasks.mean_milliwatts) == (None, None)
    assert "does not say how long" in point.unavailable["tasks.energyMillijoules"]


def test_stream_users_have_no_steps_to_sample_by():
    with pytest.raises(ValueError, match="group a have no steps"):
        PopulationSpec.parse(
            {"users": 1, "sampling": {"ideal": {}}, "groups": [{"name": "a", "model": {"stream": {}}}]}
        )


def jpeg(mode="RGB", **options):
    pixels = np.random.default_rng(1).integers(0, 256, (36, 64, 3), np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(encoded, "JPEG", quality=95, **options)
    return encoded.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(("resolution", "size"), [("32x32", (32, 18)), ("999x72", (128, 72))])
def test_frames_are_scaled_to_fit_and_keep_their_comment(mode, resolution, size):
    frame = memoryview(jpeg(mode, comment=b"2:17"))
    image = Image.open(io.BytesIO(encode_anew(frame, Camera(resolution=resolution))))
    assert (image.size, image.info["comment"]) == (size, b"2:17")


def test_what_is_not_asked_for_stays_as_it_was():
    frame = jpeg(subsampling=0)
    smaller, coarser = (
        Image.open(io.BytesIO(encode_anew(frame, camera)))
        for camera in (Camera(resolution="32x18"), Camera(jpeg_quality=20))
    )
    assert smaller.quantization == Image.open(io.BytesIO(frame)).quantization != coarser.quantization
    assert (coarser.size, JpegImagePlugin.get_sampling(coarser)) == ((64, 36), 0)


def test_a_damaged_frame_is_refused():
    with pytest.raises(InputError, match="cannot be encoded anew"):
        encode_anew(jpeg()[:900], Camera(jpeg_quality=50))


def test_groups_with_the_same_camera_share_its_frames():
    trace, camera = Trace([[jpeg(), jpeg()]]), {"camera": {"jpegQuality": 20}}
    groups = [{"name": "a", **camera}, {"name": "b", **camera}, {"name": "c"}]
    run = first_run({"users": 3, "groups": groups, "model": {"stream": {}}})
    users = Population(run, trace.info(), trace)
    assert users.trace_of("a") is users.trace_of("b") and users.trace_of("c") is trace
    sizes = play({"users": 3, "groups": groups, "model": {"stream": {}}}, trace=trace).frames["requestBytes"]
    assert sizes[0] == sizes[2] < sizes[4] / 2


def test_frames_are_encoded_anew_once_for_each_camera(tmp_path, monkeypatch):
    trace = Trace([[jpeg()], [jpeg(), jpeg()]], fps=7, key_frames=[0, 1])
    cameras = [Camera(resolution="32x32"), Camera(resolution="32x32", jpeg_quality=20)]
    expected = [as_seen_by(camera, trace, None).digest for camera in cameras]
    assert [as_seen_by(camera, trace, tmp_path).digest for camera in cameras] == expected
    assert expected[0] != expected[1]

    monkeypatch.setattr("cloudletbench_emulator.users.camera.encode_anew", pytest.fail)
    again = as_seen_by(cameras[0], Trace(trace.steps, fps=30, key_frames=[0, 1]), tmp_path)
    assert (again.digest, again.fps) == (expected[0], 30)
