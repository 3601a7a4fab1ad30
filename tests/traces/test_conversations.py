"""Conversations as a TraceSet: made up, cached, stored, and given to the commands."""

import functools
import hashlib
import http.server
import json
import random
import shutil
import statistics
import threading
from pathlib import Path

import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import conversation_files, sources
from cloudletbench.traces.conversations.words import WORDS
from cloudletbench.traces.labels import check_labels, frame_labels
from cloudletbench.traces.stored import open_trace
from cloudletbench_cli.cluster.uploads import Uploads, trace_set_of
from tests.traces.talks import asks, picture, says, wav, write_talks
from tests.traces.videos import film

SPEAKS = asks({"type": "audio", "path": "a.wav"})
SHOWS = asks("What is this?", {"type": "image", "path": "a.jpg"})


@pytest.fixture
def talks(tmp_path):
    greets = [says("Hello."), SPEAKS]
    path = write_talks(
        tmp_path / "data/talks.jsonl", [SPEAKS, says("one two three"), SHOWS, says("Ink")], greets
    )
    path.with_name("a.wav").write_bytes(wav(0.75))
    path.with_name("a.jpg").write_bytes(picture())
    return path


@pytest.fixture
def make(tmp_path):
    def make(claim_root=None, **written):
        spec = TraceSetSpec.parse({"conversations": written}).relative_to(tmp_path)
        path, info = sources.materialise(spec, cache=tmp_path / "cache", claim_root=claim_root)
        trace = open_trace(path)
        assert trace.info() == info
        return trace

    return make


def test_what_they_hold_is_counted(make, talks):
    info = (trace := make(path="data/talks.jsonl")).info()
    assert (info.steps, info.frames, info.size_bytes) == (2, 3, 2 * len(wav(0.75)) + len(picture()) + 13)
    assert info.conversations.model_dump(exclude={"notes"}) == {
        "count": 2,
        "replyWords": 2,
        "speechSeconds": 0.5,
        "speechTurns": 2,
        "imageTurns": 1,
        "onlySpeech": False,
        "cameraFrames": 0,
        "cameraFrameBytes": 0,
    }
    assert not trace.steps and not info.synthetic
    write_talks(talks, [SPEAKS])
    assert make(path="data").info().conversations.only_speech


def test_recorded_replies_are_the_labels_of_text(make, talks):
    trace = make(path=str(talks))
    check_labels(trace.info(), "text", "talks")
    assert frame_labels(trace, "text") == {(0, 0): "one two three", (0, 1): "Ink"}
    with pytest.raises(InputError, match=r"TraceSet talks .* not with accuracy\.boxes"):
        check_labels(trace.info(), "boxes", "talks")
    with pytest.raises(InputError, match="no recorded replies"):
        frame_labels(make(synthetic={"count": 1}), "text")


def test_they_are_read_again_only_when_one_of_their_files_changes(make, talks, monkeypatch):
    reads, read = [], conversation_files.read_conversations
    monkeypatch.setattr(
        conversation_files, "read_conversations", lambda *a, **k: reads.append(a) or read(*a, **k)
    )
    digests = [make(path=str(talks)).digest, make(path=str(talks)).digest]
    assert (len(reads), len(set(digests))) == (1, 1)
    talks.with_name("a.jpg").write_bytes(picture(shade=200))
    assert make(path=str(talks)).conversations.items[0].turns[1].parts[1].data == picture(shade=200)
    talks.with_name("a.wav").unlink()
    with pytest.raises(InputError, match="no audio file"):
        make(path=str(talks))


def test_the_digest_covers_the_prompt_and_the_camera_with_its_rate(make, talks):
    film(talks.with_name("desk.mp4"), [n / 10 for n in range(6)])
    cameras = [{"recording": {"path": "data/desk.mp4", **rate}} for rate in ({}, {"fps": 5})]
    settings = [{}, {"systemPrompt": "Be brief."}, {"first": 1}, *({"camera": each} for each in cameras)]
    traces = [make(path=str(talks), **each) for each in settings]
    assert len({trace.digest for trace in traces}) == len(traces)
    assert traces[1].conversations.system_prompt == "Be brief."
    assert [(trace.fps, trace.info().conversations.camera_frames) for trace in traces[3:]] == [
        (10, 6),
        (5, 6),
    ]
    smaller = traces[3].converted(lambda frame: b"small")
    assert (smaller.steps, smaller.conversations) == ([[b"small"] * 6], traces[3].conversations)


def test_a_damaged_file_is_refused_or_means_the_same(make, talks, tmp_path):
    digest = make(path=str(talks), camera={"recording": {"path": "data"}}).digest
    whole = (tmp_path / "cache/traces" / f"{digest[7:]}.trace").read_bytes()
    draw, refused = random.Random(1), 0
    for number in range(200):
        at = draw.choice([draw.randrange(700), draw.randrange(len(whole))])
        path = tmp_path / f"{number}.trace"
        path.write_bytes(whole[:at] + (bytes([whole[at] ^ 1]) + whole[at + 1 :]) * (number % 2))
        try:
            assert open_trace(path).digest == digest
        except InputError:
            refused += 1
    assert refused > 180


def test_synthetic_ones_have_the_lengths_asked_for_and_begin_apart(make):
    count = len(WORDS) + 10
    asked = {"count": count, "turns": 2, "questionTokens": 30, "replyTokens": 40, "systemPromptTokens": 20}
    talks = make(synthetic=asked).conversations
    texts = [turn.parts[0] for turn in talks.turns()]
    assert {len(text.replace(".", " .").split()) for text in texts} == {30}
    assert len(talks.system_prompt.replace(".", " .").split()) == 20
    assert {turn.reply_tokens for turn in talks.turns()} == {40}
    openings = [tuple(text.split()[:2]) for text in texts[::2]]
    assert (len({first for first, _ in openings}), len(set(openings))) == (len(WORDS), count)
    assert make(synthetic=asked | {"seed": 2}).conversations.items[0] != talks.items[0]


def test_a_spread_keeps_the_mean(make):
    def lengths(spread):
        talks = make(synthetic={"replyTokens": 50, "replySpread": spread}).conversations
        return [turn.reply_tokens for turn in talks.turns()]

    assert statistics.stdev(lengths(10)) == pytest.approx(10, rel=0.1)
    assert (min(lengths(100)), statistics.fmean(lengths(100))) == (1, pytest.approx(50, rel=0.1))


@pytest.mark.parametrize("name", ["../private.jpg", "{root}/private.jpg", "link.jpg"])
def test_a_file_on_a_claim_stays_in_its_folder(make, talks, tmp_path, name):
    claim = {"name": "data", "path": "data/talks.jsonl"}
    assert make(tmp_path, claim=claim).digest == make(path=str(talks)).digest
    (tmp_path / "private.jpg").write_bytes(picture())
    talks.with_name("link.jpg").symlink_to(tmp_path / "private.jpg")
    write_talks(talks, [asks({"type": "image", "path": name.format(root=tmp_path)})])
    assert make(path=str(talks)).info().conversations.image_turns == 1
    with pytest.raises(InputError, match="leads outside"):
        make(tmp_path, claim=claim)


def test_a_download_has_only_what_came_with_it(make, talks, tmp_path, monkeypatch):
    def fetch(path):
        url = f"http://127.0.0.1:{server.server_port}/{path.relative_to(tmp_path)}"
        return make(url=url, sha256=hashlib.sha256(path.read_bytes()).hexdigest())

    def archive():
        return Path(shutil.make_archive(tmp_path / "talks", "zip", tmp_path, "data"))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert fetch(archive()).digest == make(path=str(talks)).digest
        with pytest.raises(InputError, match=r"data/talks\.jsonl:1: .*put both in one archive"):
            fetch(talks)
        write_talks(talks, [asks({"type": "image", "path": str(talks.with_name("a.jpg"))})])
        with pytest.raises(InputError, match=r"talks\.zip/data/talks\.jsonl:1: .*leads outside"):
            fetch(archive())
        server.shutdown()


def manifest(path, **spec):
    head = {"apiVersion": "cloudletbench.dev/v1alpha1", "kind": "TraceSet", "metadata": {"name": "talks"}}
    path.write_text(yaml.safe_dump(head | {"spec": spec}))
    return path


def test_inspect_import_and_a_push_agree_on_the_digest(cli, talks, tmp_path):
    shown = cli("trace", "inspect", talks).out
    assert "in 2 questions, 0.75 s on average" in shown and "What is this? [image/jpeg" in shown
    assert "Replies to no question are left out: 1, the first at line 2." in shown
    digest = cli("trace", "import", talks, "--out", "talks.trace").out.strip()
    array = talks.with_name("talks.json")
    array.write_text(f"[{','.join(talks.read_text().splitlines())}]")
    spec = TraceSetSpec.parse({"conversations": {"path": str(talks)}})
    pinned = Uploads().pin(trace_set_of(talks, None, spec)).spec.written()
    assert pinned == {"conversations": {"digest": digest}}
    for source in (talks, array, "talks.trace", manifest(tmp_path / "pinned.yaml", **pinned)):
        assert json.loads(cli("trace", "inspect", source, "--json").out)["digest"] == digest
    wrong = cli("trace", "inspect", manifest(tmp_path / "wrong.yaml", recording={"digest": digest}))
    assert "name it under conversations" in wrong.err


@pytest.mark.parametrize(
    "arguments",
    [
        ("inspect", "--sheet", "sheet.png"),
        ("inspect", "--backend", "lego"),
        ("import", "--out", "a.trace", "--backend", "lego"),
        ("import", "--out", "a.trace", "--step-ends", "1s"),
        ("push", "--fps", "5"),
    ],
)
def test_what_is_for_a_recording_is_refused(cli, talks, arguments):
    done = cli("trace", arguments[0], talks, *arguments[1:])
    assert done.status == 2 and f"{arguments[-2]} is for a recording" in done.err


@pytest.mark.parametrize(
    ("spec", "status", "message"),
    [
        ({"conversations": {"path": "data/talks.jsonl"}}, 0, "Replies to no question are left out"),
        ({"conversations": {"path": "gone.jsonl"}}, 2, "no such file"),
        ({"recording": {"path": "data/talks.jsonl"}}, 2, "name it under conversations"),
        ({"conversations": {"synthetic": {"systemPromptTokens": 9}, "systemPrompt": "Hi"}}, 2, "at most one"),
        ({"conversations": {"claim": {"name": "a"}, "camera": {"recording": {"path": "data"}}}}, 2, "claim"),
    ],
)
def test_validate_opens_them(cli, talks, tmp_path, spec, status, message):
    done = cli("validate", manifest(tmp_path / "talks.yaml", **spec))
    assert done.status == status and message in " ".join(done.err.split())
