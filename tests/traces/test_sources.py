import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces import download, sources
from cloudletbench.traces.lego import render
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.trace import Trace
from tests.manifests.study import STUDY
from tests.traces.recordings import (
    STEPS,
    edgedroid_files,
    frames_of,
    image_files,
    picture,
    wrapped,
    write_files,
    write_video,
    zipped,
)

DIGEST = Trace(STEPS).digest
ARCHIVE = zipped(wrapped(edgedroid_files()))
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


@pytest.fixture
def materialise(tmp_path):
    def run(claim_root=None, rendered=None, **recording):
        spec = TraceSetSpec.parse({"rendered": rendered} if rendered else {"recording": recording})
        return sources.materialise(spec, cache=tmp_path / "cache", claim_root=claim_root)

    return run


@pytest.fixture
def server(monkeypatch):
    """Answers with `replies` in turn: a status, or the bytes of the archive to send before it closes."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            reply = self.server.replies.pop(0)
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            self.wfile.write(b"" if isinstance(reply, int) else reply)

    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}/données.zip?token=secret"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def test_an_edgedroid_folder_is_read_in_place(materialise, tmp_path):
    folder = write_files(tmp_path / "trace", edgedroid_files())
    path, info = materialise(path=str(folder), fps=30)
    assert (path, info.digest, info.fps, info.frames) == (folder, DIGEST, 30, 6)
    assert not (tmp_path / "cache").exists()


def test_a_conversion_is_kept_until_a_file_changes(materialise, tmp_path):
    folder = write_files(tmp_path / "trace", image_files())
    path, info = materialise(path=str(folder), fps=5)
    inode = path.stat().st_ino
    assert (info.digest, info.fps) == (DIGEST, 5)
    assert materialise(path=str(folder))[1].fps == materialise(digest=DIGEST)[1].fps == 15
    assert path.stat().st_ino == inode
    (folder / "step10/8.jpg").write_bytes(picture(200, size=(64, 64)))
    assert frames_of(open_trace(materialise(path=str(folder))[0]))[1] == [picture(200, size=(64, 64))]


def test_a_damaged_cache_is_made_again(materialise, tmp_path):
    folder = write_files(tmp_path / "trace", image_files())
    path, _ = materialise(path=str(folder))
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(InputError, match="is not in this machine's cache"):
        materialise(digest=DIGEST)
    assert frames_of(open_trace(materialise(path=str(folder))[0])) == STEPS


def test_other_step_ends_give_another_trace(materialise, tmp_path):
    video = str(write_video(tmp_path / "a.mp4"))
    assert [materialise(path=video, stepEnds=ends)[1].frames for ends in (["1s"], ["1s", "2s"])] == [10, 20]


def test_rendering_is_kept_until_the_settings_or_the_renderer_change(materialise, tmp_path, monkeypatch):
    calls = []

    def draw(states, forks, **settings):
        calls.append((len(states), settings))
        return Trace(STEPS, synthetic=True)

    code = shutil.copytree(Path(render.__file__).parent, tmp_path / "code/lego")
    monkeypatch.setattr("cloudletbench.traces.__path__", [str(code.parent)])
    monkeypatch.setattr(sources, "code_digest", sources.code_digest.__wrapped__)
    monkeypatch.setattr(render, "render_trace", draw)
    first = materialise(rendered={"task": "tower"})
    assert materialise(rendered={"task": "tower", "seed": 1}) == first
    assert calls == [(3, {"seed": 1, "fps": 15, "step_seconds": 4, "mistakes": 0})]
    for change in ({"seed": 2}, {"fps": 5}, {"stepDuration": "1s"}, {"task": "boat"}):
        materialise(rendered={"task": "tower", **change})
    (code / "scene.py").write_text("changed")
    assert materialise(rendered={"task": "tower"}) == first
    assert len(calls) == 6


def test_a_download_is_tried_again_and_then_kept(materialise, server):
    server.replies = [503, ARCHIVE[:100], ARCHIVE]
    path, info = materialise(url=server.url, sha256=SHA256.upper())
    assert (frames_of(open_trace(path)), server.replies) == (STEPS, [])
    assert materialise(url=server.url, sha256=SHA256) == (path, info)


@pytest.mark.parametrize(
    ("replies", "failure", "message"),
    [
        ([404], InputError, "the server answered 404"),
        ([503] * 3, RunError, "cannot download"),
        ([ARCHIVE[::-1]], InputError, f"but the manifest expects {SHA256}"),
    ],
    ids=["not found", "server down", "checksum"],
)
def test_a_failed_download_says_why_and_keeps_secrets(replies, failure, message, materialise, server):
    server.replies = list(replies)
    with pytest.raises(failure, match=message) as caught:
        materialise(url=server.url, sha256=SHA256)
    assert "données.zip" in str(caught.value) and "secret" not in str(caught.value)


def test_a_password_in_the_address_is_refused_and_not_shown(materialise, server):
    with pytest.raises(InputError, match="password") as caught:
        materialise(url=server.url.replace("//", "//me:secret@"), sha256=SHA256)
    assert "secret" not in str(caught.value)


def test_a_download_over_the_limit_is_refused(materialise, server, monkeypatch):
    monkeypatch.setattr(download, "MAX_TRACE_BYTES", 100)
    server.replies = [ARCHIVE]
    with pytest.raises(InputError, match="over the limit"):
        materialise(url=server.url, sha256=SHA256)


def test_a_claim_is_read_under_its_root_only(materialise, tmp_path):
    root = write_files(tmp_path / "claim/lego", edgedroid_files()).parent
    (root / "link").symlink_to(write_files(tmp_path / "elsewhere", edgedroid_files()))
    assert materialise(root, claim={"name": "data", "path": "/lego"})[0] == root / "lego"
    for path, message in [("link", "outside the volume claim"), ("logo", "has no logo; .* holds lego, link")]:
        with pytest.raises(InputError, match=message):
            materialise(root, claim={"name": "data", "path": path})
    with pytest.raises(InputError, match="only on a cluster"):
        materialise(claim={"name": "data"})


def test_import_then_inspect(cli):
    write_files(Path("photos"), image_files())
    assert cli("trace", "import", "photos", "--fps", 2, "--out", "a.trace")[:2] == (0, f"{DIGEST}\n")
    described = json.loads(cli("trace", "inspect", "a.trace", "--json").out)
    assert (described["digest"], described["fps"], described["width"], described["steps"]) == (
        DIGEST,
        2,
        32,
        3,
    )
    assert [step["frames"] for step in described["byStep"]] == [2, 1, 3]
    assert "3.0 s at 2 frames a second" in cli("trace", "inspect", "a.trace").out


def test_an_existing_file_is_replaced_only_by_force(cli):
    write_video(Path("a.mp4"))
    Path("a.trace").write_text("precious")
    command = ("trace", "import", "a.mp4", "--step-ends", "0.5s, 2 s", "--out", "a.trace")
    assert (cli(*command).status, Path("a.trace").read_text()) == (2, "precious")
    assert cli(*command, "--force").status == 0
    assert [len(step) for step in open_trace(Path("a.trace")).steps] == [5, 15]


def test_render_draws_what_a_manifest_does(cli):
    done = cli("trace", "render", "--task", "tower", "--fps", 2, "--step-duration", "1s", "--out", "a.trace")
    shutil.rmtree(".cache")
    described = json.loads(cli("trace", "inspect", "-", "--json", stdin=STUDY).out)
    assert (described["digest"], described["steps"], described["synthetic"]) == (done.out.strip(), 3, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("inspect", "absent"), "absent: there is no such file or folder"),
        (("inspect", "a.mp4", "--step-ends", "1,5s"), "--step-ends: '1' needs a unit"),
        (("inspect", "a.mp4", "--fps", "nan"), "--fps: "),
        (("render", "--out", "a", "--task", "castle"), "--task: there is no task 'castle'"),
        (("render", "--out", "."), "is a folder"),
    ],
)
def test_bad_options_are_named(arguments, message, cli):
    done = cli("trace", *arguments)
    assert done.status == 2 and message in done.err
