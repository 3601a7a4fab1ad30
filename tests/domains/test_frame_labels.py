import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks._scenarios import synthetic_domains
from cloudletbench.errors import InputError
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.labels import check_labels, frame_labels
from cloudletbench.traces.stored import open_trace
from cloudletbench_vision.data import ingesting, load_scenario, materialise
from tests.domains.sets import class_folders, written

RELEASED = Path(__file__).parents[1] / "formats/v1/traces/domains.trace"


def ingest(domains, tmp_path):
    return materialise(TraceSetSpec.parse({"domains": domains}), cache=tmp_path / "cache")


def scenes(task, tmp_path):
    return ingest(synthetic_domains(task, "universal", images=24, target_images=20).written(), tmp_path)


def as_served(path):
    """What the served backend scores each frame against: it goes by the JPEG's comment."""
    scenario = load_scenario(path)
    for step, frames in enumerate(open_trace(path).steps):
        for number, frame in enumerate(frames):
            domain, place = map(int, Image.open(io.BytesIO(frame)).info["comment"].split(b":"))
            part, index = scenario.domains[domain].stream.find(place)
            yield (step, number), part.label(index), [*scenario.classes, "unknown"]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_frame_has_the_class_that_the_served_backend_scores_it_by(tmp_path, monkeypatch, in_place):
    if in_place:
        monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 0)
    path, info = scenes("classification", tmp_path)
    expected = {place: names[label] for place, label, names in as_served(path)}
    assert info.domains.in_place == in_place and "unknown" in expected.values()
    assert frame_labels(open_trace(path), "label") == expected
    assert frame_labels(open_trace(path).converted(bytes), "text") == expected
    check_labels(info, "label", "scenes")
    with pytest.raises(InputError, match=r"TraceSet scenes has the label '.*', which is no number"):
        check_labels(info, "number", "scenes")


def test_boxes_are_fractions_of_the_frame(tmp_path):
    path, info = scenes("detection", tmp_path)
    found = frame_labels(open_trace(path), "boxes")
    assert len(found) == info.frames and any(found.values())
    for place, label, names in as_served(path):
        corners = np.reshape([box[:4] for box in found[place]], (-1, 4))
        assert corners * ([info.domains.width, info.domains.height] * 2) == pytest.approx(label.corners)
        assert [box.label for box in found[place]] == [names[number] for number in label.classes]


def test_numbered_classes_serve_as_numbers(tmp_path):
    sets = class_folders(tmp_path / "a", "37"), class_folders(tmp_path / "b", "37", first=100)
    path, _ = ingest(written(*sets, shift="closeSet"), tmp_path)
    assert set(frame_labels(open_trace(path), "number").values()) == {"3", "7"}


def test_masks_are_refused(tmp_path):
    path, info = scenes("segmentation", tmp_path)
    with pytest.raises(InputError, match=r"masks.*accuracy\.reported"):
        check_labels(info, "label", "scenes")
    with pytest.raises(InputError, match=r"masks.*accuracy\.reported"):
        frame_labels(open_trace(path), "boxes")


def test_a_released_file_and_its_stored_description_serve():
    expected = {place: names[label] for place, label, names in as_served(RELEASED)}
    assert frame_labels(open_trace(RELEASED), "label") == expected and len(expected) == 12
    info = TraceInfo.from_json(RELEASED.with_suffix(".json").read_bytes())
    check_labels(info, "label", "old")
    with pytest.raises(InputError, match="and no boxes"):
        check_labels(info, "boxes", "old")
    in_place = info.model_copy(update={"domains": info.domains.model_copy(update={"in_place": True})})
    with pytest.raises(InputError, match="Build it again"):
        check_labels(in_place, "label", "old")
