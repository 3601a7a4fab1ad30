import functools
import hashlib
import http.server
import io
import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from benchmarks._scenarios import synthetic_domains
from cloudletbench.errors import InputError
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.stored import open_trace
from cloudletbench_vision.data import build_scenario, ingesting, load_scenario, materialise
from cloudletbench_vision.data.construction import label_bytes
from tests.domains.sets import class_folders, flat, labels, manifest, write, written

ON_CLAIM = [{"claim": {"name": "data", "path": path}} for path in ("abc", "/bcd")]


@pytest.fixture
def sets(tmp_path):
    return class_folders(tmp_path / "data/abc", "abc"), class_folders(tmp_path / "data/bcd", "bcd", first=100)


@pytest.fixture
def ingest(tmp_path):
    def ingest(domains, **options):
        return materialise(TraceSetSpec.parse({"domains": domains}), cache=tmp_path / ".cache", **options)

    return ingest


def content(scenario):
    def pixels(images):
        return [(image.shape, image.tobytes()) for image in map(images.image, range(len(images)))]

    labelled = [
        scenario.train,
        scenario.validation,
        *(part for d in scenario.domains for part in (d.test, d.stream)),
    ]
    return (
        (scenario.task, scenario.shift, scenario.classes, scenario.period, scenario.synthetic),
        [
            (d.index, d.name, d.shared, d.missing, d.unknown, pixels(d.adapt), d.stream.drawn(1))
            for d in scenario.domains
        ],
        [(pixels(images), list(map(label_bytes, labels(images)))) for images in labelled],
    )


@pytest.mark.parametrize("task", ["classification", "detection", "segmentation", "action"])
def test_the_file_holds_the_scenario_and_opens_as_a_trace(ingest, task):
    spec = synthetic_domains(task, "universal", images=24, target_images=20, count=3, period="2s", fps=5)
    path, info = ingest(spec.written())
    loaded, trace = load_scenario(path), open_trace(path)
    assert content(loaded) == content(build_scenario(spec))
    assert (info.domains.arrivals, info.fps, info.seconds) == (["dusk", "night", "dusk"], 5, 6)
    assert loaded.digest == trace.digest == info.digest and info.synthetic
    for domain, frames in zip(loaded.domains, trace.steps, strict=True):
        assert len(frames) == len(domain.stream) == len(domain.test) + len(domain.adapt)
        for index, frame in enumerate(frames):
            jpeg, expected = Image.open(io.BytesIO(frame)), domain.stream.image(index)
            assert jpeg.info["comment"] == f"{domain.index}:{domain.stream.places[index]}".encode()
            assert abs(np.asarray(jpeg).reshape(expected.shape) - expected.astype(int)).mean() < 6


def test_the_cache_follows_the_files_and_the_digest_only_their_content(ingest, sets, tmp_path, monkeypatch):
    path, info = ingest(written(*sets))
    source_digest = load_scenario(path).source_digest
    with monkeypatch.context() as patch:
        patch.setattr(ingesting, "construct", None)
        assert ingest(written(*sets, fps=3)) == (path, info.model_copy(update={"fps": 3}))
    assert ingest(written(shutil.make_archive(tmp_path / "abc", "zip", sets[0]), sets[1]))[1] == info
    write(tmp_path / "data/bcd/b/100.png", flat(0))
    changed = load_scenario(ingest(written(*sets))[0])
    assert changed.digest != info.digest and changed.source_digest == source_digest
    write(tmp_path / "data/abc/b/10.png", flat(0))
    assert load_scenario(ingest(written(*sets))[0]).source_digest != source_digest


def test_a_damaged_file_is_refused_and_made_again(ingest, sets):
    path, info = ingest(written(*sets))
    whole = path.read_bytes()
    for damaged in (whole[:20], whole[:-9], whole[:99] + b"x" + whole[100:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged or cut short"):
            load_scenario(path)
    assert ingest(written(*sets)) == (path, info) and path.read_bytes() == whole


def test_a_digest_must_be_named_as_what_it_is(ingest, sets, tmp_path):
    path, info = ingest(written(*sets))
    assert ingest({"task": "classification", "digest": info.digest}) == (path, info)
    with pytest.raises(InputError, match=r"name it as domains: \{task: classification, shift: closeSet"):
        ingest({"task": "classification", "shift": "partial", "digest": info.digest})
    with pytest.raises(InputError, match="holds evolving domains"):
        materialise(TraceSetSpec.parse({"recording": {"digest": info.digest}}), cache=tmp_path / ".cache")


def test_a_download_is_checked_and_fetched_once(ingest, sets, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "abc", "gztar", sets[0]))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
            source = {"url": url, "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
            assert ingest(written(source, sets[1]))[1] == ingest(written(*sets))[1]
            with pytest.raises(InputError, match=r"data set s0: .* has the sha256"):
                ingest(written({**source, "sha256": "0" * 64}, sets[1]))
            archive.unlink()
            assert ingest(written(source, sets[1], count=2))[1].steps == 2
        finally:
            server.shutdown()


def test_a_large_scenario_stays_on_its_claim(ingest, sets, tmp_path, monkeypatch):
    copied = load_scenario(ingest(written(*sets))[0])
    monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 100)
    monkeypatch.setattr(ingesting, "SERVED_BYTES", 3 * 8 * 8 * 3)
    before = sorted((tmp_path / "data").rglob("*"))
    path, info = ingest(written(*ON_CLAIM), claim_root=tmp_path / "data", reach="claim")
    assert (info.domains.in_place, info.frames) == (True, 3)
    mount = (tmp_path / "data").rename(tmp_path / "mount")
    assert content(load_scenario(path, mount)) == content(copied)
    assert len(list(mount.rglob("*"))) == len(before)
    write(mount / "bcd/b/100.png", flat(0))
    with pytest.raises(InputError, match="the files of the data set t0 have changed"):
        load_scenario(path, mount)


def test_a_large_scenario_is_copied_where_its_user_could_not_reach_the_files(
    ingest, sets, tmp_path, monkeypatch
):
    monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 100)
    assert ingest(written(*sets))[1].domains.in_place
    assert not ingest(written(*sets), reach="nothing")[1].domains.in_place
    shutil.make_archive(tmp_path / "data/abc", "zip", sets[0])
    zipped = written({"claim": {"name": "data", "path": "abc.zip"}}, ON_CLAIM[1])
    assert not ingest(zipped, claim_root=tmp_path / "data", reach="claim")[1].domains.in_place


@pytest.mark.parametrize(
    ("domains", "message"),
    [
        ({"task": "action"}, "give exactly one of targets, pairs, digest"),
        (
            {"task": "action", "digest": "sha256:" + "0" * 64, "count": 2},
            "a digest fixes the whole construction",
        ),
        (
            written({"path": "a", "synthetic": {}}, "b"),
            "give at most one of path, url, claim, synthetic, zoo",
        ),
        (written({"path": "a", "classes": [14]}, "b"), "as the number 14: quote it"),
        (written("a", [{"name": "x", "path": "b"}] * 2), "two targets are named x"),
        (written("a", ON_CLAIM[0]), "one TraceSet cannot have both"),
        (written({"claim": {"name": "other"}}, ON_CLAIM[0]), "on one volume claim, not on data and other"),
        (written("a", "b", clipFrames=4), "clipFrames is for the task action"),
        (
            written("a", {"path": "b", "stream": "byClass"}, "detection"),
            "byClass needs a task with one class",
        ),
    ],
)
def test_a_spec_that_makes_no_sense_is_refused(domains, message):
    with pytest.raises(ValidationError, match=message):
        Domains.parse(domains)


def test_inspect_shows_each_domains_classes_and_writes_a_contact_sheet(cli, sets, tmp_path):
    file = manifest(tmp_path / "data/study.yaml", written("abc", "bcd", shift="universal"))
    done = cli("trace", "inspect", file)
    assert done.status == 0, done.err
    assert "  shared   2: b, c\n  missing  1: a\n  unknown  1: d\n" in done.out
    reds = np.asarray(Image.open(tmp_path / "mine-contact-sheet.png"))[..., 0]
    assert all((reds == ord(letter)).sum() >= 100**2 for letter in "abcd")
    described = json.loads(cli("trace", "inspect", file, "--json", "--sheet", "out/sheet.jpg").out)
    domain = described["byDomain"][0]
    assert (domain["shared"], domain["missing"], domain["unknown"]) == (["b", "c"], ["a"], ["d"])
    assert Image.open(tmp_path / described["contactSheet"]).format == "JPEG"
    assert cli("trace", "import", file, "--out", "x.trace").status == 2


@pytest.mark.parametrize("task", ["detection", "segmentation", "action"])
def test_inspect_calls_drawn_scenes_synthetic(cli, tmp_path, task):
    spec = synthetic_domains(task, images=20, target_images=20, looks=["haze"])
    done = cli("trace", "inspect", manifest(tmp_path / "study.yaml", spec.written()))
    assert f"{task}, shift closeSet, synthetic" in done.out
    assert np.asarray(Image.open(tmp_path / "mine-contact-sheet.png")).std() > 30


def test_validate_refuses_a_shift_and_points_at_a_data_set(cli, sets, tmp_path):
    def validate(domains, *options):
        return cli("validate", manifest(tmp_path / "study.yaml", domains), *options)

    assert "t0: shift: closeSet leaves out d" in validate(written(*sets)).err
    refusal = validate(written(sets[0], sets[0], shift="openSet"))
    assert refusal.status == 2 and "spec.domains: shift: openSet needs target classes" in refusal.err
    assert "spec.domains.targets[1]: data set t1: " in validate(written(sets[0], [sets[1], "nowhere"])).err
    assert "spec.domains.sources[0].path: a cluster cannot read" in validate(written(*sets), "--cluster").err
    unopened = validate(written(*ON_CLAIM))
    assert unopened.status == 0 and "the shift are not checked" in unopened.err
