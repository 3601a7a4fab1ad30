"""Where annotation files are found, and how their labels travel with a trace."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import sources
from cloudletbench.traces.labels import check_labels, frame_labels
from cloudletbench.traces.stored import open_trace, write_trace
from cloudletbench.traces.stored_labels import FrameLabels, Labels
from cloudletbench.traces.trace import Trace
from tests.traces.recordings import STEPS, edgedroid_files, image_files, write_files, write_video, zipped

TABLE = b"file,label\nstep9/9.jpg,cat\nstep11/8.jpg,dog\n"
LABELS = {(0, 1): "cat", (2, 0): "dog"}
BARE = Trace(STEPS).digest
LABELLED = Trace(STEPS, labels=Labels.of({place: FrameLabels(name) for place, name in LABELS.items()}))


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture
def materialise(tmp_path):
    def run(files=None, claim_root=None, **recording):
        write_files(tmp_path, files or {})
        spec = TraceSetSpec.parse({"recording": recording}).relative_to(tmp_path)
        return sources.materialise(spec, cache=tmp_path / ".cache", claim_root=claim_root)

    return run


def labels_at(path):
    return frame_labels(open_trace(path), "label")


@pytest.mark.parametrize("name", ["shelf.csv", "shelf/Labels.CSV", "shelf/annotations/labels.csv"])
def test_a_file_of_a_plain_name_is_found_and_read_again_when_edited(materialise, name):
    files = under("shelf", image_files()) | {"shelf.json": b'{"camera": 3}', name: TABLE}
    path, info = materialise(files, path="shelf")
    assert (labels_at(path), info.digest) == (LABELS, LABELLED.digest)
    path, edited = materialise({name: TABLE.replace(b"cat", b"cow")}, path="shelf")
    assert labels_at(path)[0, 1] == "cow" and edited.digest not in (info.digest, BARE)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"labels.csv": TABLE}, "has no labels: name a CSV or COCO file in recording.annotations"),
        ({"shelf.csv": b"end\n12\n"}, "shelf.csv was not used: it has no labels"),
        ({"shelf.csv": bytes(range(256))}, "shelf.csv was not used: this is not text"),
        ({"shelf.json": b'{"images": [{"file_name'}, "shelf.json was not used: it is not COCO's"),
        ({"shelf.csv": TABLE + b"step9/9.jpg,cow\n"}, "was not used: shelf.csv:4: it gives its frame"),
        ({"shelf.csv": TABLE, "shelf/labels.csv": TABLE}, "labels.csv and shelf.csv could each be"),
    ],
)
def test_a_file_that_cannot_be_used_changes_nothing_but_is_explained(materialise, tmp_path, files, why):
    path, info = materialise(under("shelf", image_files()) | files, path="shelf")
    write_trace(Trace(STEPS), tmp_path / "bare")
    assert (info.digest, path.read_bytes()) == (BARE, (tmp_path / "bare").read_bytes())
    for described in (info, materialise(path="shelf", firstSteps=2)[1]):
        with pytest.raises(InputError, match=why):
            check_labels(described, "label", "shelf")


def test_a_video_has_its_file_beside_it_and_a_trace_file_only_its_own(materialise, tmp_path):
    write_video(tmp_path / "a.avi")
    path, _ = materialise({"a.csv": b"frame,label\n0,x\n"}, path="a.avi", stepEnds=["1s"])
    assert labels_at(path) == {(0, 0): "x"}
    write_trace(LABELLED, tmp_path / "a.trace")
    assert materialise(path="a.trace")[0] == tmp_path / "a.trace"
    assert labels_at(materialise(path="a.trace", annotations="a.csv")[0]) == {(0, 0): "x"}


def test_edgedroid_s_folder_stays_in_place_unless_it_gets_labels(materialise, tmp_path):
    assert materialise(under("e", edgedroid_files()) | {"e.csv": b"?"}, path="e")[0] == tmp_path / "e"
    assert labels_at(materialise({"e.csv": b"frame,label\n0,x\n"}, path="e")[0]) == {(0, 0): "x"}


@pytest.mark.parametrize(
    ("stored", "name"),
    [("v2/labels.csv", None), ("v2/t.csv", "t.csv"), ("v2/labels/t.csv", "v2/labels/t.csv")],
)
def test_a_download_has_its_file_inside(materialise, monkeypatch, stored, name):
    archive = zipped(under("v2", image_files()) | {stored: TABLE})
    monkeypatch.setattr(sources, "download", lambda url, sha256, file: file.write_bytes(archive))
    source = {"url": "http://localhost/a.zip", "sha256": hashlib.sha256(archive).hexdigest()}
    assert labels_at(materialise(**source, annotations=name)[0]) == LABELS
    with pytest.raises(InputError, match=r"no annotation file other\.csv inside or beside"):
        materialise(**source, annotations="other.csv")


def test_a_claim_gives_only_its_own_files(materialise, tmp_path):
    files = under("volume/v2/shelf", image_files()) | {"volume/v2/t.csv": TABLE, "outside.csv": TABLE}
    claim = {"claim": {"name": "data", "path": "v2/shelf"}, "claim_root": tmp_path / "volume"}
    assert labels_at(materialise(files, **claim, annotations="t.csv")[0]) == LABELS
    (tmp_path / "volume/v2/shelf.csv").symlink_to(tmp_path / "outside.csv")
    assert materialise(**claim)[1].labels is None
    with pytest.raises(InputError, match="there is no annotation file"):
        materialise(**claim, annotations="../../outside.csv")


def test_labels_stay_with_their_frames():
    assert frame_labels(LABELLED.converted(bytes), "label") == LABELS
    assert frame_labels(LABELLED.first_steps(2), "label") == {(0, 1): "cat"}
    frames = [frame for step in STEPS for frame in step]
    cut = Trace([frames[:1], [*frames[1:], frames[3]]]).with_labels_of(LABELLED)
    assert frame_labels(cut, "label") == {(1, 0): "cat", (1, 2): "dog", (1, 5): "dog"}
    late = replace(LABELLED, labels=Labels.of({(2, 0): FrameLabels("dog")})).first_steps(1)
    assert late.digest == Trace(STEPS[:1]).digest
    with pytest.raises(InputError, match="firstSteps"):
        frame_labels(late, "label")


def test_the_file_has_the_labels_as_specified_and_under_its_digest(tmp_path):
    write_trace(LABELLED, path := tmp_path / "a.trace")
    content, block = path.read_bytes(), b'[[0,1,{"label":"cat"}],[2,0,{"label":"dog"}]]'
    header = json.loads(content[16 : 16 + int.from_bytes(content[12:16])])
    digest = f"sha256:{hashlib.sha256(BARE.encode() + block).hexdigest()}"
    assert content.endswith(len(block).to_bytes(4) + block)
    assert (header["digest"], header["labels"]["digest"], open_trace(path).digest) == (BARE, digest, digest)
    for damaged, message in (
        (content.replace(b'"dog"', b'"dig"'), "do not match"),
        (content[:-1], "cut short"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=message):
            open_trace(path)


def test_import_takes_a_file_and_inspect_tells_of_it(cli, tmp_path):
    write_files(tmp_path, under("shelf", image_files()) | {"t.csv": TABLE})
    done = cli("trace", "import", "shelf", "--annotations", "t.csv", "--out", "a.trace")
    assert (done.out.strip(), labels_at(Path("a.trace"))) == (LABELLED.digest, LABELS)
    shown = cli("trace", "inspect", "a.trace").out
    assert "Labels  2 of 6 frames, for accuracy.label, text" in shown and "never scored: 4." in shown
    missing = cli("trace", "inspect", "shelf", "--annotations", "none.csv")
    assert missing.status == 2 and "none.csv: No such file" in missing.err


def test_validate_passes_over_coco_beside_the_manifest_and_blames_the_right_field(cli, tmp_path):
    manifest = (
        b"apiVersion: cloudletbench.dev/v1alpha1\nkind: TraceSet\nmetadata: {name: shelf}\n"
        b"spec:\n  recording:\n    path: shelf\n    annotations: t.json\n"
    )
    coco = b'{"images": [{"id": 1, "file_name": "step9/9.jpg"}], "annotations": [], "categories": []}'
    write_files(tmp_path / "study", under("shelf", image_files()) | {"t.json": coco, "a.yaml": manifest})
    assert cli("validate", "study").status == 0
    (tmp_path / "study/t.json").write_bytes(coco.replace(b"9.jpg", b"99.jpg"))
    done = cli("validate", "study")
    assert done.status == 2 and "spec.recording.annotations" in done.out + done.err
