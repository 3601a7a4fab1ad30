"""Real emulators against a service whose answers are known."""

import sys
from pathlib import Path

import pytest
from PIL import Image

import cloudletbench
from cloudletbench.errors import InputError
from tests.local.lab import InProcessLab

SERVICE = {"command": [sys.executable, str(Path(__file__).with_name("service.py"))], "protocol": {"http": {}}}
NAME = {"field": "found[0].name"}
SMALL = {"resolution": "80x40"}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Ten frames, in which a square moves from left to right."""
    (tmp_path / "film").mkdir()
    for place in range(10):
        image = Image.new("RGB", (400, 200))
        image.paste("white", (20 * place, 50, 20 * place + 100, 150))
        image.save(tmp_path / "film" / f"{place}.jpg")
    return InProcessLab(tmp_path, monkeypatch)


def write(lab, *options, recording=(), population=(), **experiment):
    return lab.write(
        trace={"recording": {"path": "film", "fps": 20, **dict(recording)}},
        population={"model": {"stream": {}}, **dict(population)},
        backend=SERVICE | {"command": [*SERVICE["command"], *options], "warmup": "0s"},
        duration="1.5s",
        **experiment,
    )


def test_a_sweep_is_scored_against_one_reference_which_a_resumption_keeps(lab):
    sweep = {"axes": [{"path": "population.camera", "values": [{"jpegQuality": 50}, SMALL]}]}
    objective = {"flawless": "2s", "minAccuracy": "90%"}
    result = write(lab, accuracy={"label": NAME}, sweep=sweep, objective=objective).run()
    assert [point["accuracy"]["mean"] for point in result.summary["points"]] == [1, 0.5]
    assert [point["objectiveMet"] for point in result.summary["points"]] == [True, False]
    assert "agreement" in result.summary["answer"] and result.status == 3
    assert result.summary["scoring"]["references"][0]["selfAgreement"] == 1
    (reference,) = lab.out.rglob("reference.json")
    assert lab.record(reference)["answers"] == [[f"place {place}" for place in range(10)]]
    frames = cloudletbench.load(lab.out).frames
    wrong = frames[frames["score"] == 0]
    assert set(zip(wrong["answer"], wrong["truth"], strict=True)) == {
        (f"place {place + 1}", f"place {place}") for place in range(1, 10, 2)
    }

    (lab.out / "runs/0003/attempt-1/manifest.json").unlink()
    provenance = lab.out / "provenance.json"
    provenance.write_text(provenance.read_text().replace('"Complete"', '"Failed"'))
    again = lab.run("--resume")
    assert [point["accuracy"]["mean"] for point in again.summary["points"]] == [1, 0.5]
    assert list(lab.out.rglob("reference.json")) == [reference]


def test_boxes_are_rescaled_for_each_groups_camera_and_scored_against_annotations(lab):
    rows = [f"{place}.jpg,{20 * place},50,{20 * place + 100},150" for place in range(10)]
    (lab.folder / "boxes.csv").write_text("\n".join(["file,xmin,ymin,xmax,ymax", *rows]))
    groups = [
        {"name": "small", "camera": SMALL},
        {"name": "sparse", "sampling": {"periodic": {"interval": "250ms"}}},
    ]
    point = (
        write(
            lab,
            recording={"annotations": "boxes.csv"},
            population={"groups": groups},
            accuracy={"boxes": {"field": "found[*].box"}, "against": "labels"},
        )
        .run()
        .point
    )
    small, sparse = (group["accuracy"] for group in point["groups"])
    assert (small["mean"], sparse["mean"], point["accuracy"]["against"]) == (1, 1, "labels")
    # A box fits the next frame and not the one after. So it is 9 of 10 at most, and 1 of 5.
    assert small["streaming"] <= 0.91 and sparse["streaming"] <= 0.21 and point["valid"]
    assert len(lab.table("captures")) == 24
    assert small["streaming"] > sparse["streaming"]


def test_a_reference_that_disagrees_with_itself_says_so(lab):
    summary = write(lab, "--moody", accuracy={"label": NAME}).run().summary
    assert "agrees with itself only 0.0%" in summary["answer"]


@pytest.mark.parametrize(
    "accuracy", [{"label": {"field": "found[0].label"}}, {"reported": {"field": "score"}}]
)
def test_a_field_that_matches_no_reply_fails_before_the_load_and_shows_one(lab, accuracy):
    result = write(lab, accuracy=accuracy).run()
    assert (result.status, result.summary["reason"]) == (1, "AnswerNotFound")
    assert '"name": "place 9"' in result.summary["message"] and "found[*].name" in result.summary["message"]
    assert not list(lab.out.rglob("frames-*"))


def test_missing_labels_are_refused_before_anything_is_written(lab):
    with pytest.raises(InputError, match="has no labels"):
        write(lab, accuracy={"label": NAME, "against": "labels"}).run()
    assert not lab.out.exists()
