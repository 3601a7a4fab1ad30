import json
import runpy
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image

from cloudletbench.manifests import load_manifests
from cloudletbench.manifests.review import review_anywhere, review_for_cluster
from cloudletbench.plan.checks import RUN_CLUSTER
from cloudletbench_cli.examples import programs_of
from tests.domains.sets import USUAL_ORDER, cifar_c, class_folders, imagenet_c
from tests.support import REPOSITORY
from tests.traces.talks import asks, says, wav, write_talks

FILES = sorted(path for path in (REPOSITORY / "examples").rglob("*") if path.is_file())
PROGRAMS = [path for path in FILES if path.suffix == ".py"]
MANIFESTS = [path for path in FILES if path.suffix not in (".py", ".pyc")]
LOCAL_ONLY = ("assistant", "calibration", "own-service", "resnet", "speech", "cifar10-c")
DOWNLOADS = {
    "cifar10-c": lambda folder: cifar_c(folder, USUAL_ORDER),
    "imagenet-c": lambda folder: imagenet_c(folder, USUAL_ORDER, [5], each=2),
    "pacs": lambda folder: [
        class_folders(folder / style, ["dog", "house"], first=20 * place)
        for place, style in enumerate(["art_painting", "cartoon", "photo", "sketch"])
    ],
}


@pytest.mark.parametrize("example", MANIFESTS, ids=lambda path: path.name)
def test_an_example_is_valid(example, tmp_path, monkeypatch):
    monkeypatch.delenv("CLOUDLETBENCH_DATA", raising=False)
    if example.stem in DOWNLOADS:
        example = Path(shutil.copy(example, tmp_path))
        DOWNLOADS[example.stem](tmp_path / "data" / example.stem)
        (tmp_path / "Standard.pt").touch()
    elif example.stem == "resnet":  # Its user brings the photographs.
        example = Path(shutil.copy(example, tmp_path))
        (tmp_path / "photos").mkdir()
        Image.new("RGB", (8, 8)).save(tmp_path / "photos" / "1.jpg")
    elif example.stem == "speech":
        example = Path(shutil.copy(example, tmp_path))
        (tmp_path / "7.wav").write_bytes(wav(0.5))
        write_talks(tmp_path / "speech.jsonl", [asks({"type": "audio", "path": "7.wav"}), says("seven")])
    manifests = load_manifests([example])
    assert review_anywhere(manifests, cache=tmp_path).mistakes == []
    if example.stem not in LOCAL_ONLY:
        # That command pushes what only this machine has, such as a data set that torchvision downloads.
        assert [m for m in review_for_cluster(manifests).mistakes if RUN_CLUSTER not in m.message] == []


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_a_program_is_that_of_a_manifest(program):
    assert any(program in programs_of(manifest) for manifest in MANIFESTS)


def shorten(spec):
    """Fewer seconds, images and epochs, and nothing else."""
    if "rendered" in spec:
        spec["rendered"] |= {"stepDuration": "1s", "fps": 5}
    if domains := spec.get("domains"):
        for data_set in (*domains["sources"], *domains["targets"]):
            data_set["synthetic"]["images"] = 40
    if arrival := spec.get("arrival"):
        spec["arrival"] = dict.fromkeys(arrival, "200ms")
    if vision := spec.get("backend", {}).get("vision"):
        vision["training"] = {"epochs": 1}
    if "duration" in spec:
        spec["duration"] = "2s"
        spec["backend"]["warmup"] = "0s"


# test_wheel.py runs the demo, and the cluster's test_studies.py the papers' study and the capacity search.
@pytest.mark.parametrize("name", ["own-service", "people", "stand-in", "vision-segmentation"])
def test_a_quick_example_runs(command, name):
    command("init", name)
    manifest = Path(f"{name}.yaml")
    documents = list(yaml.safe_load_all(manifest.read_text()))
    for document in documents:
        shorten(document["spec"])
    manifest.write_text(yaml.safe_dump_all(documents))

    done = command("run", manifest, "--json")

    # A busy machine may miss the objective or spoil the measurement.
    assert done.status in (0, 3, 4), done.err
    (point,) = json.loads(done.out)["points"]
    if domains := point.get("domains"):
        assert [domain["name"] for domain in domains] == ["dusk", "haze"]
    else:
        assert point["users"]["started"] == documents[1]["spec"]["users"]
        assert point["frames"]["answered"] > 0
        assert set(point["frames"]["lostBy"]) <= {"timeout"}


def test_the_table_of_cifar10_c_runs_on_a_checkpoint_and_no_source_images(command, tmp_path, monkeypatch):
    command("init", "cifar10-c")
    monkeypatch.setenv("CLOUDLETBENCH_DATA", str(tmp_path / "elsewhere"))
    cifar_c(tmp_path / "elsewhere/cifar10-c", USUAL_ORDER)
    make, narrow = runpy.run_path("wide_resnet.py")["make"], {"depth": 10, "widening": 1}
    with torch.device("meta"):
        assert sum(each.numel() for each in make(10).parameters()) == 36_479_194
    state = make(10, **narrow).state_dict()
    state["fc.bias"][1] = 100  # Half of the images are cars.
    torch.save({"state_dict": {f"module.{name}": each for name, each in state.items()}}, "Standard.pt")
    trace_set, experiment = yaml.safe_load_all(Path("cifar10-c.yaml").read_text())
    experiment["spec"]["backend"]["vision"]["modelParameters"] = narrow
    experiment["spec"]["sweep"]["axes"][0]["values"] = ["roid"]
    Path("cifar10-c.yaml").write_text(yaml.safe_dump_all([trace_set, experiment]))

    done = command("run", "cifar10-c.yaml", "--json", "--out", "table")

    assert done.status == 0, done.err
    (point,) = json.loads(done.out)["points"]
    scores = {domain["name"]: domain["metrics"]["accuracy"]["after"] for domain in point["domains"]}
    assert list(scores.items()) == [(f"cifar10-c/{name}/5", 0.5) for name in USUAL_ORDER]
    report = Path("table/report.html").read_text()
    assert "10 classes" in report and "the TraceSet has no source images" in report
